#include "broker/dashboard/assets.h"

#include "src/base/memory.h"

/* Has the assembler put in a file's text, and a terminator, under a name local to this file. */
#define EMBED(symbol, file)                                                             \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"broker/dashboard/page/" file \
            "\"\n.byte 0\n.popsection");                                                \
    __attribute__((                                                                     \
        visibility("hidden"))) extern const char symbol[] /* NOLINT(bugprone-macro-parentheses) */

#define SCRIPT "text/javascript; charset=utf-8"

EMBED(asset_index_html, "index.html");
EMBED(asset_page_css, "page.css");
EMBED(asset_icon_svg, "icon.svg");
EMBED(asset_broker_js, "broker.js");
EMBED(asset_cluster_js, "cluster.js");
EMBED(asset_dom_js, "dom.js");
EMBED(asset_files_js, "files.js");
EMBED(asset_format_js, "format.js");
EMBED(asset_graphs_js, "graphs.js");
EMBED(asset_main_js, "main.js");
EMBED(asset_nodes_js, "nodes.js");

static const struct {
    const char *name;
    const char *content_type;
    const char *text;
} assets[] = {
    {"", "text/html; charset=utf-8", asset_index_html},
    {"page.css", "text/css; charset=utf-8", asset_page_css},
    {"icon.svg", "image/svg+xml", asset_icon_svg},
    {"broker.js", SCRIPT, asset_broker_js},
    {"cluster.js", SCRIPT, asset_cluster_js},
    {"dom.js", SCRIPT, asset_dom_js},
    {"files.js", SCRIPT, asset_files_js},
    {"format.js", SCRIPT, asset_format_js},
    {"graphs.js", SCRIPT, asset_graphs_js},
    {"main.js", SCRIPT, asset_main_js},
    {"nodes.js", SCRIPT, asset_nodes_js},
};

bool assets_find(const char *name, const char **content_type, bytes *contents)
{
    for (size_t i = 0; i < COUNT_OF(assets); i++) {
        if (strcmp(name, assets[i].name) == 0) {
            *content_type = assets[i].content_type;
            *contents = bytes_of(assets[i].text);
            return true;
        }
    }
    return false;
}
