#include "client/cli/status/history.h"

#include <math.h>
#include <stdlib.h>

enum { LEVELS = 8 }; /* in one line of a graph */

typedef struct {
    table_entry entry;
    char *address;
    uint64_t last_report;
    series requests_per_s;
} node_history;

static void series_add(series *self, optional_int sample)
{
    memmove(self->samples, self->samples + 1, sizeof self->samples - sizeof sample);
    self->samples[SERIES_LENGTH - 1] = sample;
}

static optional_int sum_of(optional_int a, optional_int b)
{
    return (optional_int){a.present || b.present, a.value + MIN(b.value, INT64_MAX - a.value)};
}

static optional_int larger_of(optional_int a, optional_int b)
{
    return (optional_int){a.present || b.present, MAX(a.value, b.value)};
}

static node_history *find_node(const load_history *self, const health_node *node)
{
    table_entry *entry = table_find(&self->nodes, node->address);
    return entry ? CONTAINER_OF(entry, node_history, entry) : NULL;
}

static void add_node_sample(load_history *self, const health_node *node)
{
    node_history *kept = find_node(self, node);
    if (!kept) {
        kept = memory_new(sizeof *kept);
        kept->address = memory_text(node->address);
        table_add(&self->nodes, &kept->entry, bytes_at(kept->address, node->address.size));
    }
    kept->last_report = self->reports;
    series_add(&kept->requests_per_s, node->requests_per_s);
}

static void drop_nodes_before(load_history *self, uint64_t report)
{
    for (table_entry *entry = table_first(&self->nodes), *next; entry; entry = next) {
        next = table_next(entry);
        node_history *kept = CONTAINER_OF(entry, node_history, entry);
        if (kept->last_report >= report)
            continue;
        table_remove(&self->nodes, entry);
        free(kept->address);
        free(kept);
    }
}

void load_history_add(load_history *self, const health_report *report)
{
    optional_int requests = {0};
    optional_int traffic = {0};
    optional_int slowest = {0};
    self->reports++;
    for (size_t i = 0; i < report->nodes.count; i++) {
        const health_node *node = &report->nodes.items[i];
        add_node_sample(self, node);
        requests = sum_of(requests, node->requests_per_s);
        traffic = sum_of(traffic, node->bytes_per_s);
        slowest = larger_of(slowest, node->p99_us);
    }
    series_add(&self->requests_per_s, requests);
    series_add(&self->bytes_per_s, traffic);
    series_add(&self->p99_us, slowest);
    drop_nodes_before(self, self->reports);
}

void load_history_free(load_history *self)
{
    drop_nodes_before(self, UINT64_MAX);
}

const series *load_history_of(const load_history *self, const health_node *node)
{
    const node_history *kept = find_node(self, node);
    return kept ? &kept->requests_per_s : NULL;
}

optional_int series_peak(const series *self, size_t width)
{
    optional_int peak = {0};
    for (size_t i = SERIES_LENGTH - MIN(width, SERIES_LENGTH); i < SERIES_LENGTH; i++)
        peak = larger_of(peak, self->samples[i]);
    return peak;
}

/* Zero still gets the lowest mark, so that idle looks different from gone. */
static size_t level_of(optional_int sample, int64_t peak, size_t height)
{
    if (!sample.present)
        return 0;
    double share = sample.value > 0 ? (double)sample.value / (double)peak : 0;
    return 1 + (size_t)ceil(share * (double)(height * LEVELS - 1));
}

void series_draw(const series *self, canvas *out, size_t width, size_t row, size_t height)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[] = {" ", "_", ".", ":", "-", "=", "+", "*", "#"};
    int64_t peak = series_peak(self, width).value;
    size_t below = (height - 1 - row) * LEVELS;

    buffer line = {0};
    for (size_t i = SERIES_LENGTH - MIN(width, SERIES_LENGTH); i < SERIES_LENGTH; i++) {
        size_t level = level_of(self->samples[i], peak, height);
        size_t mark = MIN(level - MIN(level, below), LEVELS);
        buffer_append(&line, bytes_of(out->unicode ? blocks[mark] : ascii[mark]));
    }
    canvas_cell(out, STYLE_GRAPH, buffer_bytes(&line), width, true);
    buffer_free(&line);
}
