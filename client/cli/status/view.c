#include "client/cli/status/view.h"

#include "client/cli/status/figures.h"
#include "client/cli/status/node_table.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    SCREEN_SENTENCES_MAX = 3, /* of a list, so that the nodes keep their room */
    GRAPH_COUNT = 3,
    GRAPH_HEIGHT_MAX = 4,
    GRAPH_LABEL_WIDTH = 18,
    GRAPH_PEAK_WIDTH = 11,
    GRAPH_COLUMNS_MIN = GRAPH_LABEL_WIDTH + GRAPH_PEAK_WIDTH + 10,
};

PRINTF_LIKE(3) static void say(canvas *out, text_style style, const char *format, ...)
{
    char text[SHOAL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    canvas_paragraph(out, style, bytes_of(text), 0);
}

static void draw_sentences(canvas *out, const char *label, text_list sentences, size_t limit)
{
    size_t shown = sentences.count <= limit ? sentences.count : limit - 1;
    for (size_t i = 0; i < shown; i++) {
        canvas_write(out, STYLE_WARNING, bytes_of(label));
        canvas_skip(out, 1);
        canvas_paragraph(out, STYLE_PLAIN, sentences.items[i], strlen(label) + 1);
    }
    if (shown < sentences.count)
        say(out, STYLE_FAINT, "%*s and %zu more", (int)strlen(label), "", sentences.count - shown);
}

static void draw_verdict(canvas *out, const health_report *report, size_t limit)
{
    static const text_style styles[] = {STYLE_GOOD, STYLE_WARNING, STYLE_BAD, STYLE_BAD};
    text_style style = styles[health_level_of(report)];
    if (report->advice.data && !out->shape.redraws) {
        /* A script that passes on the first line passes on what to do. */
        canvas_write(out, style, report->summary);
        canvas_skip(out, 1);
    } else {
        canvas_paragraph(out, style, report->summary, 0);
    }
    if (report->advice.data)
        canvas_paragraph(out, STYLE_PLAIN, report->advice, 0);
    draw_sentences(out, "Also:", report->problems, limit);
    canvas_end_line(out);
}

static const char *ending(int64_t count)
{
    return count == 1 ? "" : "s";
}

static void draw_repair(canvas *out, const health_report *report)
{
    const health_repair *repair = &report->repair;
    if (repair->volumes == 0) {
        bool waiting = report->volumes.under_replicated.value + report->volumes.missing.value > 0;
        say(out, STYLE_PLAIN, "Repair: %s.",
            waiting ? "waiting for nodes to come back or be added" : "nothing to do");
        return;
    }
    char estimate[128] = "no estimate yet";
    if (repair->estimate_ms.present)
        snprintf(estimate, sizeof estimate, "about %.32s at %.32s/s",
                 text_duration((uint64_t)repair->estimate_ms.value).text,
                 text_size(repair->bytes_per_s).text);
    say(out, STYLE_STRONG, "Repair: %s volume%s (%s) left, %s.", figure_exact(repair->volumes).text,
        ending((int64_t)repair->volumes), text_size(repair->bytes).text, estimate);
}

static void draw_standbys(canvas *out, const health_report *report)
{
    size_t standbys = 0;
    int64_t lag = 0;
    for (size_t i = 0; i < report->nodes.count; i++) {
        optional_int behind = report->nodes.items[i].lag_batches;
        standbys += behind.present;
        lag = MAX(lag, behind.value);
    }
    if (standbys == 0)
        say(out, STYLE_WARNING, "Failover: no standby.");
    else if (lag == 0)
        say(out, STYLE_PLAIN, "Failover: %zu standby%s, up to date.", standbys,
            ending((int64_t)standbys));
    else
        say(out, STYLE_PLAIN, "Failover: %zu standby%s, %s%s batch%s behind.", standbys,
            ending((int64_t)standbys), standbys > 1 ? "at most " : "",
            figure_exact((uint64_t)lag).text, lag == 1 ? "" : "es");
}

static void draw_metadata(canvas *out, const health_report *report)
{
    int64_t copies = report->metadata_copies.value;
    int64_t lag_ms = report->metadata_lag_ms.value;
    if (copies == 0)
        say(out, STYLE_PLAIN, "Metadata copy: none on the DataNodes.");
    else
        say(out, STYLE_PLAIN, "Metadata copy: on %d DataNode%s, %s%s.", (int)copies, ending(copies),
            lag_ms ? figure_milliseconds(report->metadata_lag_ms).text : "up to date",
            lag_ms ? " behind" : "");
    if (report->leader.data)
        draw_standbys(out, report);
    if (report->reclaim_paused)
        say(out, STYLE_WARNING,
            "Reclaiming is paused since a recovery: run 'shoal reclaim resume'.");
}

static void draw_totals(canvas *out, const health_report *report, size_t limit)
{
    if (!report->files.present)
        return;
    canvas_end_line(out);
    say(out, STYLE_PLAIN, "Stored: %s file%s (%s) in %s volume%s.",
        figure_exact((uint64_t)report->files.value).text, ending(report->files.value),
        text_size((uint64_t)report->bytes.value).text,
        figure_exact((uint64_t)report->volumes.total.value).text,
        ending(report->volumes.total.value));
    if (report->trash_files.value > 0)
        say(out, STYLE_PLAIN, "Trash: %s file%s (%s).",
            figure_exact((uint64_t)report->trash_files.value).text,
            ending(report->trash_files.value), text_size((uint64_t)report->trash_bytes.value).text);
    draw_repair(out, report);
    draw_sentences(out, "Stuck:", report->repair.stuck, limit);
    draw_metadata(out, report);
}

void view_draw_report(canvas *out, const health_report *report)
{
    draw_verdict(out, report, SIZE_MAX);
    node_table_draw(out, report, NULL, SIZE_MAX);
    draw_totals(out, report, SIZE_MAX);
}

static void draw_graph(canvas *out, const char *label, const series *load,
                       short_text (*figure)(optional_int), size_t height)
{
    size_t width = MIN(out->shape.columns - GRAPH_LABEL_WIDTH - GRAPH_PEAK_WIDTH, SERIES_LENGTH);
    for (size_t row = 0; row < height; row++) {
        if (row + 1 == height) {
            short_text latest = figure(load->samples[SERIES_LENGTH - 1]);
            canvas_cell(out, STYLE_FAINT, bytes_of(label), GRAPH_LABEL_WIDTH - 7, false);
            canvas_cell(out, STYLE_STRONG, bytes_of(latest.text), 6, true);
        }
        canvas_skip(out, GRAPH_LABEL_WIDTH - out->column);
        series_draw(load, out, width, row, height);
        if (row == 0) {
            short_text peak = figure(series_peak(load, width));
            canvas_write(out, STYLE_FAINT, bytes_of(" peak "));
            canvas_write(out, STYLE_FAINT, bytes_of(peak.text));
        }
        canvas_end_line(out);
    }
}

static void draw_graphs(canvas *out, const load_history *history, size_t rows)
{
    if (rows <= GRAPH_COUNT || out->shape.columns < GRAPH_COLUMNS_MIN)
        return;
    size_t height = MIN((rows - 1) / GRAPH_COUNT, GRAPH_HEIGHT_MAX);
    canvas_end_line(out);
    draw_graph(out, "requests/s", &history->requests_per_s, figure_count, height);
    draw_graph(out, "bytes/s", &history->bytes_per_s, figure_size, height);
    draw_graph(out, "worst p99", &history->p99_us, figure_time, height);
}

/* The lines left, after keeping back `kept`. */
static size_t rows_left(const canvas *out, size_t kept)
{
    return out->shape.rows - MIN(out->row + kept, out->shape.rows);
}

void view_draw_screen(canvas *out, const health_report *report, const load_history *history,
                      const char *footer)
{
    enum { HEADING_ROWS = 1, FOOTER_ROWS = 1 };
    canvas trial = {.shape = out->shape};
    draw_totals(&trial, report, SCREEN_SENTENCES_MAX);
    canvas_free(&trial);

    draw_verdict(out, report, SCREEN_SENTENCES_MAX);
    node_table_draw(out, report, history, rows_left(out, HEADING_ROWS + trial.row + FOOTER_ROWS));
    draw_totals(out, report, SCREEN_SENTENCES_MAX);
    draw_graphs(out, history, rows_left(out, FOOTER_ROWS + 1));
    while (rows_left(out, FOOTER_ROWS) > 0)
        canvas_end_line(out);
    canvas_write(out, STYLE_FAINT, bytes_of(footer));
    canvas_end_line(out);
}
