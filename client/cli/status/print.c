#include "client/cli/status/print.h"

#include "client/cli/output.h"
#include "client/cli/status/screen.h"
#include "client/cli/status/view.h"

void status_print(const poller_news *news, bool json)
{
    if (json) {
        output_json(json_from_msgpack(&news->map));
        return;
    }
    canvas page = screen_canvas();
    page.shape.rows = SIZE_MAX;
    view_draw_report(&page, &news->report);
    output_write(buffer_bytes(&page.text));
    canvas_free(&page);
}
