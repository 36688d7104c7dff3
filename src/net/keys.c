#include "src/net/keys.h"

#include "src/base/text.h"

#include <strings.h>

enum { MISSPELT_ROLE_MAX = 16 };

shoal_status access_parse(bytes name, access_level *out, shoal_error *error)
{
    for (*out = ACCESS_READER; *out <= ACCESS_NODE; ++*out) {
        const char *known = access_name(*out);
        if (name.size == strlen(known) &&
            strncasecmp((const char *)name.data, known, name.size) == 0)
            return SHOAL_OK;
    }
    /* What is longer than a slip of the finger could be a secret in the wrong place. */
    return error_set(error, SHOAL_INVALID, "expected reader, writer, admin or node, but found %s",
                     name.size <= MISSPELT_ROLE_MAX ? text_quote(name).text : "something else");
}
