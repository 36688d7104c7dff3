#include "tests/support/mirror.h"

#include "src/protocol/mirror.h"
#include "tests/support/cli_run.h"

#include <stdio.h>
#include <stdlib.h>

/* The status speaks for only `min_replicas` of the copies, so the nodes are asked too. */
static bool is_copied(testbed *bed, unsigned copies)
{
    cluster_status status = testbed_status(bed);
    if (status.metadata_copies != copies || status.metadata_lag_ms > 0)
        return false;
    if (bed->plan.secure) /* where they answer only the NameNode */
        return true;
    unsigned holders = 0;
    uint64_t batch = 0;
    for (size_t i = 0; i < bed->datanode_count; i++) {
        mirror_listing listing;
        if (!testbed_active(bed->datanodes[i]))
            continue;
        if (testbed_call(bed->datanodes[i], &op_mirror_list, &listing, &listing, NULL) != SHOAL_OK)
            return false;
        if (listing.files.count == 0)
            continue;
        const mirror_state *state = &listing.files.items[0].state;
        if (listing.files.count > 1 || !mirror_is_complete(state) ||
            (batch && batch != state->through.batch))
            return false;
        batch = state->through.batch;
        holders++;
    }
    return holders == copies;
}

void mirror_wait(testbed *bed, unsigned copies)
{
    WAIT_UNTIL(is_copied(bed, copies));
}

static void note_file(void *context, const char *path, uint64_t size, uint64_t disk_bytes)
{
    (void)disk_bytes;
    mirror_survey *found = context;
    const char *suffix = strrchr(path, '.');
    if (!suffix || strcmp(suffix, ".mirror") != 0)
        return;
    if (size > found->size_bytes)
        (void)snprintf(found->largest.text, sizeof found->largest.text, "%s", path);
    found->count++;
    found->size_bytes += size;
}

mirror_survey mirror_files_of(const testbed_node *node)
{
    mirror_survey found = {0};
    scratch_each_file(node->data_dir.text, note_file, &found);
    return found;
}

void mirror_lose_namenode(testbed *bed)
{
    if (bed->namenode->process.pid)
        testbed_kill(bed->namenode);
    scratch_remove(bed->namenode->data_dir.text);
}

subprocess mirror_start_recovery(testbed *bed, const char *option)
{
    char *shoald = test_build_path("bin/shoald");
    subprocess started = subprocess_start(&(subprocess_plan){
        .arguments = WORDS(shoald, "--recover", bed->namenode->config.text, option)});
    free(shoald);
    return started;
}

const subprocess_result *mirror_recover(testbed *bed, int status, const char *option)
{
    subprocess recovery = mirror_start_recovery(bed, option);
    return cli_finish(bed, status, &recovery);
}
