#include "nodes/namenode/cluster/credentials.h"

#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/nonmembers.h"
#include "src/base/text.h"
#include "src/config/key_file.h"

shoal_status credentials_check(cluster_map *map, const heartbeat_item *beat, const request *sender,
                               shoal_error *error)
{
    const node *claimed =
        beat->node ? members_find(map, beat->node) : members_named(map, beat->name);
    if (!claimed || public_key_equal(&claimed->key, &sender->key) ||
        reactor_access_of(request_reactor(sender), &claimed->key) < ACCESS_NODE)
        return SHOAL_OK;

    node_label label = {.name = beat->name, .address = beat->address};
    shoal_status status = nonmembers_check_label(&label, error);
    if (status != SHOAL_OK)
        return status;
    error_format(error, SHOAL_DENIED,
                 "DataNode %s has another key. If this one replaces it, delete the line with %s "
                 "from the keys file",
                 text_quote(bytes_of(claimed->name)).text, key_to_text(claimed->key.bytes).text);
    nonmembers_refuse(map, &label, error);
    return SHOAL_DENIED;
}
