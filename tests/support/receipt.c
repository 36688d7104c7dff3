#include "tests/support/receipt.h"

#include "src/base/crc32c.h"

void receipt_fill(void *context, const shoal_result *result)
{
    receipt *self = context;
    error_format(&self->outcome, result->status, "%s", result->message);
    self->size = result->size;
    self->crc32c = crc32c_extend(0, bytes_at(result->data, result->size));
    self->completions++;
}

void receipt_submit(receipt *self, shoal *client, shoal_request request)
{
    *self = (receipt){0};
    request.callback = receipt_fill;
    request.context = self;
    shoal_error error;
    ASSERT_OK(shoal_submit(client, &request, &self->id, &error), &error);
}

shoal_status receipt_wait(receipt *self)
{
    WAIT_UNTIL(self->completions > 0);
    assert_int_equal(self->completions, 1);
    return self->outcome.status;
}
