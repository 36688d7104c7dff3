#include "client/cli/names/pages.h"

bool pages_next(pages *self, shoal_error *error)
{
    shoal_result *previous = self->page;
    self->page = NULL;
    if (!previous || previous->next) {
        shoal_request request = {
            .op = self->in_trash ? SHOAL_TRASH_LIST : SHOAL_LIST,
            .path = self->path,
            .id = self->id,
            .recursive = self->recursive,
            .after = previous ? previous->next : NULL,
        };
        self->status = shoal_call(self->client, &request, &self->page, error);
    }
    shoal_result_free(&previous);
    return self->page != NULL;
}

void pages_close(pages *self)
{
    shoal_result_free(&self->page);
}
