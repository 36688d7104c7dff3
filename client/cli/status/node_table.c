#include "client/cli/status/node_table.h"

#include "client/cli/status/figures.h"
#include "client/lib/health/judge.h"

#include <stdio.h>

typedef enum {
    COLUMN_NODE,
    COLUMN_STATE,
    COLUMN_ADDRESS,
    COLUMN_RACK,
    COLUMN_USED,
    COLUMN_FREE,
    COLUMN_VOLUMES,
    COLUMN_REQUESTS,
    COLUMN_BYTES,
    COLUMN_P50,
    COLUMN_P99,
    COLUMN_QUEUE,
    COLUMN_VERSION,
    COLUMN_SEEN,
    COLUMN_GRAPH,
    COLUMN_COUNT,
} column;

enum { GRAPH_WIDTH_MIN = 8, GRAPH_WIDTH_MAX = 40 };

static const struct {
    const char *heading;
    bool is_number;
    size_t steady_width; /* kept while watching, so that changing figures do not shift columns */
    size_t tight_width;  /* what long text is cut to when room is short */
} columns[COLUMN_COUNT] = {
    [COLUMN_NODE] = {"NODE", .tight_width = 16},
    [COLUMN_STATE] = {"STATE", .steady_width = 6},
    [COLUMN_ADDRESS] = {"ADDRESS"},
    [COLUMN_RACK] = {"RACK", .tight_width = 6},
    [COLUMN_USED] = {"USED", true},
    [COLUMN_FREE] = {"FREE", true},
    [COLUMN_VOLUMES] = {"VOLS", true},
    [COLUMN_REQUESTS] = {"REQ/S", true},
    [COLUMN_BYTES] = {"B/S", true, 4},
    [COLUMN_P50] = {"P50", true, 5},
    [COLUMN_P99] = {"P99", true, 5},
    [COLUMN_QUEUE] = {"QUEUE", true},
    [COLUMN_VERSION] = {"VER", .tight_width = 8},
    [COLUMN_SEEN] = {"SEEN", true},
    [COLUMN_GRAPH] = {"REQUESTS", .steady_width = GRAPH_WIDTH_MIN},
};

/* What goes as the terminal narrows, in this order. */
static const column expendable[] = {
    COLUMN_VERSION, COLUMN_RACK, COLUMN_GRAPH, COLUMN_P50,  COLUMN_QUEUE,    COLUMN_VOLUMES,
    COLUMN_BYTES,   COLUMN_FREE, COLUMN_P99,   COLUMN_USED, COLUMN_REQUESTS, COLUMN_SEEN,
};

typedef struct {
    size_t widths[COLUMN_COUNT]; /* 0: left out */
    size_t gap;
} layout;

static short_text space_figure(const health_node *node, uint64_t size_bytes)
{
    return figure_size(node->total_bytes > 0 ? health_known(size_bytes) : (optional_int){0});
}

/* An idle node has measured no latency. */
static short_text latency_figure(optional_int time_us)
{
    return figure_time(time_us.value > 0 ? time_us : (optional_int){0});
}

static short_text contact_figure(optional_int ago_ms)
{
    if (ago_ms.present && ago_ms.value < 1000)
        return (short_text){"now"};
    return figure_milliseconds(ago_ms);
}

static short_text figure_of(const health_node *node, column which)
{
    bool has_volumes = bytes_equal(node->role, bytes_of("datanode"));
    switch (which) {
    case COLUMN_USED:
        return has_volumes ? space_figure(node, node->used_bytes) : (short_text){"-"};
    case COLUMN_FREE:
        return space_figure(node, node->free_bytes);
    case COLUMN_VOLUMES:
        return figure_count(has_volumes ? health_known(node->volumes) : (optional_int){0});
    case COLUMN_REQUESTS:
        return figure_count(node->requests_per_s);
    case COLUMN_BYTES:
        return figure_size(node->bytes_per_s);
    case COLUMN_P50:
        return latency_figure(node->p50_us);
    case COLUMN_P99:
        return latency_figure(node->p99_us);
    case COLUMN_QUEUE:
        return figure_count(node->queue_depth);
    case COLUMN_SEEN:
        return contact_figure(node->last_contact_ms);
    default:
        return (short_text){"-"};
    }
}

/* It may point into `room`. */
static bytes text_of(const health_node *node, column which, short_text *room)
{
    bytes state = node->duty.data ? node->duty : node->state;
    const bytes words[COLUMN_COUNT] = {
        [COLUMN_NODE] = node->name,       [COLUMN_STATE] = state,
        [COLUMN_ADDRESS] = node->address, [COLUMN_RACK] = node->rack,
        [COLUMN_VERSION] = node->version,
    };
    if (words[which].size > 0)
        return words[which];
    *room = figure_of(node, which);
    return bytes_of(room->text);
}

static bool is_troubled(const health_node *node)
{
    return health_node_is_out(node) || node->problems.count > 0 ||
           node->fullest_disk_percent > DISK_WARNING_PERCENT;
}

static text_style style_of(const health_node *node, column which)
{
    if (health_node_is_out(node))
        return which == COLUMN_NODE ? STYLE_PLAIN : which == COLUMN_STATE ? STYLE_BAD : STYLE_FAINT;
    if (which == COLUMN_STATE)
        return bytes_equal(node->state, bytes_of("up")) && !is_troubled(node) ? STYLE_GOOD
                                                                              : STYLE_WARNING;
    if (which == COLUMN_FREE && node->fullest_disk_percent > DISK_WARNING_PERCENT)
        return STYLE_WARNING;
    return STYLE_PLAIN;
}

static size_t layout_width(const layout *self)
{
    size_t total = 0;
    for (column each = 0; each < COLUMN_COUNT; each++)
        total += self->widths[each] ? self->widths[each] + self->gap : 0;
    return total - self->gap;
}

static layout layout_in_full(const health_report *report, bool watching)
{
    layout self = {.gap = 2};
    for (column each = 0; each < (watching ? COLUMN_COUNT : COLUMN_GRAPH); each++) {
        size_t width =
            MAX(strlen(columns[each].heading), watching ? columns[each].steady_width : 0);
        for (size_t i = 0; i < report->nodes.count; i++) {
            short_text room;
            size_t needed = canvas_width_of(text_of(&report->nodes.items[i], each, &room));
            width = MAX(width, needed);
        }
        self.widths[each] = width;
    }
    return self;
}

static void layout_fit(layout *self, size_t room)
{
    if (layout_width(self) > room)
        self->widths[COLUMN_ADDRESS] = 0;
    if (layout_width(self) > room)
        self->gap = 1;
    bool tight = layout_width(self) > room;
    for (column each = 0; tight && each < COLUMN_COUNT; each++)
        if (columns[each].tight_width)
            self->widths[each] = MIN(self->widths[each], columns[each].tight_width);
    for (size_t i = 0; i < COUNT_OF(expendable) && layout_width(self) > room; i++)
        self->widths[expendable[i]] = 0;

    size_t *graph = &self->widths[COLUMN_GRAPH];
    if (*graph)
        *graph = MIN(*graph + (room - layout_width(self)), GRAPH_WIDTH_MAX);
}

/* The headings if `node` is NULL. */
static void draw_row(canvas *out, const layout *plan, const health_node *node, const series *load)
{
    for (column each = 0; each < COLUMN_COUNT; each++) {
        size_t width = plan->widths[each];
        short_text room;
        if (width == 0)
            continue;
        if (!node)
            canvas_cell(out, STYLE_FAINT, bytes_of(columns[each].heading), width,
                        columns[each].is_number);
        else if (each != COLUMN_GRAPH)
            canvas_cell(out, style_of(node, each), text_of(node, each, &room), width,
                        columns[each].is_number);
        else if (load)
            series_draw(load, out, width, 0, 1);
        canvas_skip(out, plan->gap);
    }
    canvas_end_line(out);
}

void node_table_draw(canvas *out, const health_report *report, const load_history *history,
                     size_t rows)
{
    layout plan = layout_in_full(report, history != NULL);
    layout_fit(&plan, out->shape.columns);
    draw_row(out, &plan, NULL, NULL);

    size_t count = report->nodes.count;
    size_t shown = count <= rows ? count : MAX(rows, 1) - 1;
    size_t troubled = 0;
    for (size_t i = 0; i < count; i++)
        troubled += is_troubled(&report->nodes.items[i]);
    troubled = MIN(troubled, shown);
    size_t sound = shown - troubled;

    for (size_t i = 0; i < count; i++) {
        const health_node *node = &report->nodes.items[i];
        size_t *places = is_troubled(node) ? &troubled : &sound;
        if (*places == 0)
            continue;
        --*places;
        draw_row(out, &plan, node, history ? load_history_of(history, node) : NULL);
    }
    if (shown < count) {
        char note[80];
        snprintf(note, sizeof note, "and %zu more; 'shoal status' lists them all", count - shown);
        canvas_write(out, STYLE_FAINT, bytes_of(note));
        canvas_end_line(out);
    }
}
