/* A broker's client reading a DataNode's file itself, against servers that the test plays. */
#include "client/lib/internal.h"
#include "src/base/crc32c.h"
#include "src/protocol/chunks.h"
#include "src/protocol/placement.h"
#include "tests/support/content.h"
#include "tests/support/puppet.h"
#include "tests/support/receipt.h"
#include "tests/support/scratch.h"

#include <stdlib.h>
#include <unistd.h>

enum { VOLUME = 0xab, CHUNK_BYTES = 200000, OFFSET = 100 };

static const char VOLUME_NAME[] = "00000000000000ab-0000000000000001-0.volume";

typedef struct {
    puppet namenode;
    puppet datanode;
    shoal *client;
    char *folder;
    buffer file; /* with the chunk at OFFSET */
    read_result chunk;
    bool located;
    receipt got;
} stage;

static int set_up(void **state)
{
    stage *self = *state = memory_new(sizeof *self);
    puppet_start(&self->namenode);
    puppet_start(&self->datanode);
    self->folder = scratch_new();
    self->file = content_bytes((content){1, OFFSET + CHUNK_BYTES});
    self->chunk.data = bytes_slice(buffer_bytes(&self->file), OFFSET, CHUNK_BYTES);
    self->chunk.crc32c = crc32c_extend(0, self->chunk.data);
    client_settings settings = {.namenode.address = self->namenode.address,
                                .timeout_ms = TEST_PATIENCE_MS,
                                .reads_local_volumes = true};
    return client_open(&self->client, &settings, NULL, NULL);
}

static int tear_down(void **state)
{
    stage *self = *state;
    shoal_close(&self->client, 0, NULL);
    puppet_stop(&self->namenode);
    puppet_stop(&self->datanode);
    scratch_destroy(&self->folder);
    buffer_free(&self->file);
    free(self);
    return 0;
}

static void start_get(stage *self)
{
    static uint8_t room[CHUNK_BYTES];
    memset(room, 0, sizeof room);
    self->got = (receipt){0};
    receipt_submit(
        &self->got, self->client,
        (shoal_request){.op = SHOAL_GET, .path = "/a", .buffer = room, .length = sizeof room});
    entry_info info = {.size = CHUNK_BYTES, .crc32c = self->chunk.crc32c};
    run only = {VOLUME, 3, CHUNK_BYTES, CHUNK_MAX};
    puppet_answer(puppet_expect(&self->namenode, &op_lookup), &(lookup_result){info, {&only, 1}});
    peer holder = puppet_peer(&self->datanode);
    if (!self->located)
        puppet_answer(puppet_expect(&self->namenode, &op_locate),
                      &(locate_result){{&holder, 1}, 1});
    self->located = true;
}

static void point_to(stage *self, const char *name)
{
    scratch_path path = scratch_at(self->folder, name);
    puppet_answer(
        puppet_expect(&self->datanode, &op_chunk_file),
        &(chunk_file_result){bytes_of(path.text), OFFSET, CHUNK_BYTES, self->chunk.crc32c});
}

static void require_right_bytes(stage *self)
{
    ASSERT_RECEIPT(&self->got, SHOAL_OK);
    assert_int_equal(self->got.crc32c, self->chunk.crc32c);
}

static void require_ordinary_read(stage *self)
{
    puppet_answer(puppet_expect(&self->datanode, &op_read), &self->chunk);
    require_right_bytes(self);
}

static void damaged_file_is_never_shown(void **state)
{
    stage *self = *state;
    scratch_path path = scratch_at(self->folder, VOLUME_NAME);
    self->file.data[OFFSET + CHUNK_BYTES / 2] ^= 1;
    scratch_write(path.text, buffer_bytes(&self->file));
    self->file.data[OFFSET + CHUNK_BYTES / 2] ^= 1;
    start_get(self);
    point_to(self, VOLUME_NAME);
    require_ordinary_read(self);
}

static void node_on_another_machine_is_asked_for_its_files_only_once(void **state)
{
    stage *self = *state;
    start_get(self);
    point_to(self, VOLUME_NAME);
    require_ordinary_read(self);
    start_get(self);
    require_ordinary_read(self);
}

static void node_on_another_machine_is_known_though_its_disk_is_cold(void **state)
{
    stage *self = *state;
    scratch_path path = scratch_at(self->folder, VOLUME_NAME);
    start_get(self);
    puppet_answer(puppet_expect(&self->datanode, &op_chunk_file),
                  &(chunk_file_result){.path = bytes_of(path.text)});
    require_ordinary_read(self);
    start_get(self);
    require_ordinary_read(self);
}

static void file_that_is_not_the_volume_is_never_read(void **state)
{
    stage *self = *state;
    scratch_write(scratch_at(self->folder, "s3-keys").text, buffer_bytes(&self->file));
    start_get(self);
    point_to(self, "s3-keys");
    require_ordinary_read(self);
}

static void link_with_the_volumes_name_is_never_followed(void **state)
{
    stage *self = *state;
    scratch_write(scratch_at(self->folder, "s3-keys").text, buffer_bytes(&self->file));
    assert_int_equal(symlink("s3-keys", scratch_at(self->folder, VOLUME_NAME).text), 0);
    start_get(self);
    point_to(self, VOLUME_NAME);
    require_ordinary_read(self);
}

static void refusal_to_name_the_file_fails_nothing(void **state)
{
    stage *self = *state;
    start_get(self);
    puppet_refuse(puppet_expect(&self->datanode, &op_chunk_file), SHOAL_BUSY, "it would wait");
    require_ordinary_read(self);
}

#define STAGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(damaged_file_is_never_shown),
        STAGED(node_on_another_machine_is_asked_for_its_files_only_once),
        STAGED(node_on_another_machine_is_known_though_its_disk_is_cold),
        STAGED(file_that_is_not_the_volume_is_never_read),
        STAGED(link_with_the_volumes_name_is_never_followed),
        STAGED(refusal_to_name_the_file_fails_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
