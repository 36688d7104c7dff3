#include "src/net/keys.h"

#include "src/base/text.h"

#include <strings.h>

shoal_status access_parse(bytes name, access_level *out, shoal_error *error)
{
    for (*out = ACCESS_READER; *out <= ACCESS_NODE; ++*out) {
        const char *known = access_name(*out);
        if (name.size == strlen(known) &&
            strncasecmp((const char *)name.data, known, name.size) == 0)
            return SHOAL_OK;
    }
    return error_set(error, SHOAL_INVALID, "expected reader, writer, admin or node, but found %s",
                     text_quote(bytes_slice(name, 0, name.size < 16 ? name.size : 16)).text);
}
