#include "nodes/namenode/names/reply_room.h"

enum {
    VALUE_BYTES_MAX = 9, /* a number, or the start of a string or an array */
    FRAMING_VALUES = 4,  /* of the result that holds what is measured */
};

reply_size reply_size_of_runs(run_list runs)
{
    size_t values = FRAMING_VALUES + runs.count * (1 + run_schema.field_count);
    return (reply_size){values, values * VALUE_BYTES_MAX};
}

reply_size reply_size_of_entry(bytes name, const entry_info *info, run_list runs)
{
    reply_size size = reply_size_of_runs(runs);
    size_t values = 1 + entry_info_schema.field_count + 2 * info->attributes.count;
    size.values += values;
    size.bytes += values * VALUE_BYTES_MAX + name.size + info->version.size + info->target.size;
    for (size_t i = 0; i < info->attributes.count; i++)
        size.bytes += info->attributes.items[i].name.size + info->attributes.items[i].value.size;
    return size;
}

reply_size reply_size_of_listed(const list_entry *item)
{
    reply_size size = reply_size_of_entry(item->name, &item->info, (run_list){0});
    size_t values = 1 + list_entry_schema.field_count - FRAMING_VALUES;
    return (reply_size){size.values + values,
                        size.bytes + values * VALUE_BYTES_MAX + item->id.size};
}

bool reply_room_take(reply_size *room, reply_size size)
{
    if (size.values > room->values || size.bytes > room->bytes)
        return false;
    room->values -= size.values;
    room->bytes -= size.bytes;
    return true;
}

shoal_status reply_is_full(shoal_error *error)
{
    return error_set(error, SHOAL_BUSY, "the NameNode has no room for this answer now: ask again");
}
