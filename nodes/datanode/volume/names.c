#include "nodes/datanode/volume/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const suffixes[FILE_KINDS] = {"volume", "index", "draft"};

replica_file_name replica_name(replica_id id, replica_file_kind kind)
{
    replica_file_name name;
    (void)snprintf(name.text, sizeof name.text, "%016" PRIx64 "-%016" PRIx64 "-%" PRIx32 ".%s",
                   id.volume, id.replica, id.generation, suffixes[kind]);
    return name;
}

static uint64_t take_number(const char **text)
{
    char *end = NULL;
    uint64_t number = strtoull(*text, &end, 16);
    *text = *end ? end + 1 : end;
    return number;
}

bool replica_parse_name(const char *name, replica_id *id, replica_file_kind *kind)
{
    const char *rest = name;
    id->volume = take_number(&rest);
    id->replica = take_number(&rest);
    id->generation = (uint32_t)take_number(&rest);
    for (*kind = 0; *kind < FILE_KINDS; ++*kind) {
        if (strcmp(rest, suffixes[*kind]) == 0)
            return strcmp(name, replica_name(*id, *kind).text) == 0;
    }
    return false;
}

stamp replica_stamp(replica_id id, replica_file_kind kind)
{
    stamp made = {.fields = {id.volume, id.replica, id.generation}};
    memcpy(made.magic, kind == FILE_INDEX ? "SHOALIDX" : "SHOALVOL", sizeof made.magic);
    return made;
}
