/* The NameNode's store: what survives, what is refused, and how the writer fills batches. */
#include "nodes/namenode/store_private.h"
#include "nodes/namenode/writer.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

typedef struct {
    char *scratch;
    scratch_path folder;
    store *store;
    shoal_error error;
} fixture;

static shoal_status reopen(fixture *f)
{
    store_close(&f->store);
    return store_open(f->folder.text, 8 << 20, &f->store, &f->error);
}

static int setup(void **state)
{
    fixture *f = *state = memory_new(sizeof *f);
    f->scratch = scratch_new();
    f->folder = scratch_at(f->scratch, "missing/parent");
    ASSERT_OK(reopen(f), &f->error);
    return 0;
}

static int teardown(void **state)
{
    fixture *f = *state;
    store_close(&f->store);
    scratch_destroy(&f->scratch);
    free(f);
    return 0;
}

static shoal_status commit(fixture *f, const char *key, bytes value)
{
    batch *changes = batch_new(f->store);
    batch_put(changes, bytes_of(key), value);
    shoal_status status = store_commit(f->store, changes, &f->error);
    batch_destroy(&changes);
    return status;
}

static bool has(fixture *f, const char *key)
{
    view *state = store_view(f->store);
    bool found = view_read(state, bytes_of(key)).data != NULL;
    assert_null(view_failure(state));
    view_release(&state);
    return found;
}

static void write_tables(fixture *f)
{
    char *message = NULL;
    rocksdb_flushoptions_t *options = rocksdb_flushoptions_create();
    rocksdb_flush(store_database(f->store), options, &message);
    rocksdb_flushoptions_destroy(options);
    assert_null(message);
}

static buffer read_file(fixture *f, const char *name)
{
    return scratch_read(scratch_at(f->folder.text, name).text);
}

static void write_file(fixture *f, const char *name, const buffer *content)
{
    scratch_write(scratch_at(f->folder.text, name).text, buffer_bytes(content));
}

static size_t offset_of(const buffer *content, const char *text)
{
    const uint8_t *found = memmem(content->data, content->size, text, strlen(text));
    assert_non_null(found);
    return (size_t)(found - content->data);
}

static bool note_key(void *seen, bytes key, bytes value)
{
    buffer_append(seen, bytes_slice(key, 1, key.size - 1));
    buffer_append(seen, value);
    return true;
}

static void batch_sees_its_own_changes_and_nobody_else_does(void **state)
{
    fixture *f = *state;
    for (const char *const *key = (const char *[]){"J", "Ka", "Kb", "Kd", "Kf", "L", 0}; *key;
         key++)
        ASSERT_OK(commit(f, *key, bytes_of("-")), &f->error);
    batch *changes = batch_new(f->store);
    batch_put(changes, bytes_of("Kg"), bytes_of("+"));
    batch_put(changes, bytes_of("Kc"), bytes_of("+"));
    batch_put(changes, bytes_of("Kd"), bytes_of("+"));
    batch_delete(changes, bytes_of("Kf"));

    buffer seen = {0};
    ASSERT_OK(view_scan(batch_view(changes), bytes_of("K"), bytes_of("Kb"), note_key, &seen, NULL),
              NULL);
    assert_true(bytes_equal(buffer_bytes(&seen), bytes_of("b-c+d+g+")));
    assert_true(has(f, "Kf") && !has(f, "Kg"));
    buffer_free(&seen);
    batch_destroy(&changes);
}

static void journal_is_reused_and_every_batch_survives(void **state)
{
    fixture *f = *state;
    static const uint8_t value[200 << 10];
    char key[32];
    enum { BATCHES = 100 };
    for (uint64_t i = 1; i <= BATCHES; i++) {
        snprintf(key, sizeof key, "K%" PRIu64, i);
        ASSERT_OK(commit(f, key, bytes_at(value, sizeof value - i * 77)), &f->error);
        if (i % 8 == 0)
            write_tables(f);
        if (i % 13 == 0)
            ASSERT_OK(reopen(f), &f->error);
        assert_int_equal(store_batch_number(f->store), i);
    }
    for (int i = 1; i <= BATCHES; i++) {
        snprintf(key, sizeof key, "K%d", i);
        assert_true(has(f, key));
    }
    for (const char *const *name = (const char *[]){"journal.0", "journal.1", 0}; *name; name++) {
        buffer content = read_file(f, *name);
        assert_in_range(content.size, 1 << 20, 5 << 20);
        buffer_free(&content);
    }
}

static void torn_tail_opens_unaided(void **state)
{
    fixture *f = *state;
    ASSERT_OK(commit(f, "Kfirst", bytes_of("acknowledged")), &f->error);
    buffer mark = read_file(f, "store");
    buffer before = read_file(f, "journal.0");
    ASSERT_OK(commit(f, "Ksecond", bytes_of("interrupted")), &f->error);
    buffer after = read_file(f, "journal.0");

    /* Each part of the second record in turn fails to reach the disk. */
    size_t tears = 0;
    for (size_t at = 0; at < after.size; at += 8) {
        if (memcmp(after.data + at, before.data + at, 8) == 0)
            continue;
        store_close(&f->store);
        uint8_t kept[8];
        memcpy(kept, after.data + at, 8);
        memcpy(after.data + at, before.data + at, 8);
        write_file(f, "journal.0", &after);
        write_file(f, "store", &mark);
        memcpy(after.data + at, kept, 8);

        ASSERT_OK(reopen(f), &f->error);
        assert_true(has(f, "Kfirst") && !has(f, "Ksecond"));
        ASSERT_OK(commit(f, "Kthird", bytes_of("later")), &f->error);
        tears++;
    }
    assert_true(tears > 4);
    ASSERT_OK(reopen(f), &f->error);
    assert_true(has(f, "Kthird"));
    buffer_free(&mark);
    buffer_free(&before);
    buffer_free(&after);
}

/* Opens the store with one bit of a file flipped, and then puts it right. */
static shoal_status open_flipped(fixture *f, const char *name, const char *text, size_t past)
{
    store_close(&f->store);
    buffer content = read_file(f, name);
    size_t at = offset_of(&content, text) + past;
    content.data[at] ^= 2;
    write_file(f, name, &content);
    shoal_status status = reopen(f);
    content.data[at] ^= 2;
    write_file(f, name, &content);
    buffer_free(&content);
    return status;
}

static void damage_is_refused_and_destroys_nothing(void **state)
{
    fixture *f = *state;
    buffer early_mark = read_file(f, "store");
    ASSERT_OK(commit(f, "Kfirst", bytes_of("1")), &f->error);
    write_tables(f);
    ASSERT_OK(commit(f, "Ksecond", bytes_of("2")), &f->error);
    ASSERT_OK(commit(f, "Kthird", bytes_of("3")), &f->error);

    ASSERT_STATUS(open_flipped(f, "journal.0", "Kthird", 0), SHOAL_CORRUPT, &f->error);
    ASSERT_CONTAINS(f->error.message, "batch 3 was durable");
    ASSERT_STATUS(open_flipped(f, "store", "SHOAL", 16), SHOAL_CORRUPT, &f->error);
    write_file(f, "store", &early_mark); /* as a power cut may leave it */
    ASSERT_STATUS(open_flipped(f, "journal.0", "Ksecond", 0), SHOAL_CORRUPT, &f->error);

    static const char *const names[] = {"store", "journal.0", "journal.1", "db", "db/CURRENT"};
    scratch_path aside = scratch_at(f->scratch, "aside");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        scratch_path path = scratch_at(f->folder.text, names[i]);
        assert_int_equal(rename(path.text, aside.text), 0);
        ASSERT_STATUS(reopen(f), SHOAL_CORRUPT, &f->error);
        scratch_remove(path.text);
        assert_int_equal(rename(aside.text, path.text), 0);
    }
    ASSERT_OK(reopen(f), &f->error);
    assert_true(has(f, "Kfirst") && has(f, "Ksecond") && has(f, "Kthird"));
    buffer_free(&early_mark);
}

static void newer_format_is_refused_by_name(void **state)
{
    fixture *f = *state;
    ASSERT_STATUS(open_flipped(f, "store", "SHOAL", 8), SHOAL_INVALID, &f->error);
    ASSERT_CONTAINS(f->error.message, "format version 3");
}

static void folder_is_private_and_has_one_user(void **state)
{
    fixture *f = *state;
    struct stat folder;
    assert_int_equal(stat(f->folder.text, &folder), 0);
    assert_int_equal(folder.st_mode & 0777, 0700);
    store *second = NULL;
    ASSERT_STATUS(store_open(f->folder.text, 8 << 20, &second, &f->error), SHOAL_BUSY, &f->error);
}

static shoal_status commit_with_files_limited(fixture *f, rlim_t limit, bytes value)
{
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, usual.rlim_max}), 0);
    shoal_status status = commit(f, "Kfailed", value);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    return status;
}

static void batch_that_cannot_be_logged_is_not_applied(void **state)
{
    fixture *f = *state;
    static const uint8_t value[1 << 20];
    ASSERT_OK(commit(f, "Kfirst", bytes_of("1")), &f->error);
    bytes small = bytes_at(value, 8192);
    assert_int_equal(commit_with_files_limited(f, 1, small), SHOAL_UNKNOWN_OUTCOME);
    shoal_status torn = commit_with_files_limited(f, 4096, small);
    shoal_status ungrown = commit_with_files_limited(f, 512 << 10, bytes_at(value, sizeof value));
    assert_true(torn != SHOAL_OK && torn != SHOAL_UNKNOWN_OUTCOME && ungrown == torn);
    assert_false(has(f, "Kfailed"));

    ASSERT_OK(commit(f, "Klater", bytes_of("2")), &f->error);
    ASSERT_OK(reopen(f), &f->error);
    assert_true(has(f, "Kfirst") && has(f, "Klater") && !has(f, "Kfailed"));
}

static void cached_view_never_takes_a_cold_key_for_an_absent_one(void **state)
{
    fixture *f = *state;
    static const uint8_t whole_block[8192]; /* so that opening the store does not read it in */
    ASSERT_OK(commit(f, "Kcold", bytes_at(whole_block, sizeof whole_block)), &f->error);
    write_tables(f);
    ASSERT_OK(reopen(f), &f->error);
    for (int warm = 0; warm < 2; warm++) {
        view *cached = store_cached_view(f->store);
        bytes value;
        ASSERT_STATUS(view_get(cached, bytes_of("Kcold"), view_memory(cached), &value, &f->error),
                      warm ? SHOAL_OK : SHOAL_BUSY, &f->error);
        assert_int_equal(value.size, warm ? sizeof whole_block : 0);
        view_release(&cached);
        assert_true(has(f, "Kcold"));
    }
}

typedef struct {
    writer_job job;
    int pieces_left;
    atomic_int batches;
    atomic_int *order;
    atomic_int finished_as;
} large_job;

static shoal_status apply_pieces(writer_job *job, batch *changes, shoal_error *error)
{
    (void)error;
    static const uint8_t piece[1 << 20];
    large_job *self = CONTAINER_OF(job, large_job, job);
    for (; self->pieces_left > 0 && !batch_is_full(changes); self->pieces_left--)
        batch_put(changes, bytes_of("Kpiece"), bytes_at(piece, sizeof piece));
    job->unfinished = self->pieces_left > 0;
    return SHOAL_OK;
}

static void count_batch(writer_job *job, const shoal_error *failure)
{
    large_job *self = CONTAINER_OF(job, large_job, job);
    self->batches += !failure;
    if (!job->unfinished)
        self->finished_as = ++*self->order;
}

static shoal_status put_and_fail(void *context, batch *changes, shoal_error *error)
{
    batch_put(changes, bytes_of(context), bytes_of("1"));
    return error_set(error, SHOAL_IO, "a job has failed on purpose");
}

static void writer_splits_a_large_job_and_drops_a_failed_batch(void **state)
{
    fixture *f = *state;
    writer *changes = writer_new(f->store);
    atomic_int order = 0;
    large_job jobs[] = {{{.apply = apply_pieces, .done = count_batch}, 5, .order = &order},
                        {{.apply = apply_pieces, .done = count_batch}, 0, .order = &order}};
    writer_submit(changes, &jobs[0].job);
    writer_submit(changes, &jobs[1].job);
    WAIT_UNTIL(jobs[1].finished_as);
    assert_int_equal(jobs[0].finished_as, 1);
    assert_int_equal(jobs[0].batches, 3);

    assert_int_equal(writer_run(changes, put_and_fail, "Kfailed", &f->error), SHOAL_IO);
    assert_true(writer_is_failing(changes, NULL));
    assert_false(has(f, "Kfailed"));
    assert_int_equal(writer_batch_number(changes), 3);
    writer_destroy(&changes);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(batch_sees_its_own_changes_and_nobody_else_does),
        TEST(journal_is_reused_and_every_batch_survives),
        TEST(torn_tail_opens_unaided),
        TEST(damage_is_refused_and_destroys_nothing),
        TEST(newer_format_is_refused_by_name),
        TEST(folder_is_private_and_has_one_user),
        TEST(batch_that_cannot_be_logged_is_not_applied),
        TEST(cached_view_never_takes_a_cold_key_for_an_absent_one),
        TEST(writer_splits_a_large_job_and_drops_a_failed_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
