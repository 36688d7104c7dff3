/* Inside the codec: any ARRAY_OF, whatever it holds. It is copied, never cast, to keep to C's
 * rules on aliasing. */
#pragma once

#include "src/wire/wire.h"

typedef ARRAY_OF(uint8_t) any_list;

static inline any_list list_load(const void *member)
{
    any_list list;
    memcpy(&list, member, sizeof list);
    return list;
}

static inline void list_store(void *member, any_list list)
{
    memcpy(member, &list, sizeof list);
}
