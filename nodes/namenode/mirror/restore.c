#include "nodes/namenode/mirror/restore.h"

#include "nodes/namenode/cluster/history.h"
#include "nodes/namenode/mirror/sources.h"
#include "nodes/namenode/store_copy.h"

static shoal_status restore_from(sources *all, const source *from, const char *folder,
                                 shoal_error *error)
{
    store *target;
    shoal_status status = sources_load(all, from, folder, &target, error);
    if (status == SHOAL_OK)
        status = store_finish_restore(target, from->last.state.through.batch, NULL, error);
    store_close(&target);
    /* A live leader replaces files, and the folder is no longer untouched. */
    return status == SHOAL_NOT_FOUND ? error_wrap(error, SHOAL_CHANGED, "the copy has moved")
                                     : status;
}

shoal_status restore_latest(const restore_options *options, shoal_error *error)
{
    sources *all;
    shoal_status status = sources_new(options->keys, options->stopping, &all, error);
    if (status != SHOAL_OK)
        return status;
    source_list found = sources_survey(all, options->nodes, NULL);
    status = error_set(error, SHOAL_NOT_FOUND,
                       "no DataNode that answers has a recent enough copy of the metadata");
    const source *first = NULL;
    for (size_t i = 0; i < found.count && status != SHOAL_OK && status != SHOAL_CANCELLED; i++) {
        history_mark through = found.items[i].last.state.through;
        if (options->cluster && through.cluster != options->cluster)
            continue;
        first = first ? first : &found.items[i];
        if (through.batch >= options->least_batch &&
            epoch_recoveries(through.epoch) == epoch_recoveries(first->last.state.through.epoch))
            status = restore_from(all, &found.items[i], options->folder, error);
    }
    sources_destroy(&all);
    return status;
}
