/* Drafts, on this file system and on ones that can do less, as NFS can. */
#include "client/cli/copy/draft.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool lacks_unnamed_files;
static bool lacks_rename_flags;
static unsigned refusals;

static int refuse(int cause)
{
    refusals++;
    errno = cause;
    return -1;
}

/* The linker gives the code under test these two in place of the C library's. */
int limited_openat(int directory, const char *name, int flags, mode_t mode) __asm__("openat");
int limited_openat(int directory, const char *name, int flags, mode_t mode)
{
    if (lacks_unnamed_files && (flags & O_TMPFILE) == O_TMPFILE)
        return refuse(EOPNOTSUPP);
    return (int)syscall(SYS_openat, directory, name, flags, mode);
}

int renameat2(int from, const char *old_name, int to, const char *new_name, unsigned flags)
{
    if (lacks_rename_flags && flags)
        return refuse(EINVAL);
    return (int)syscall(SYS_renameat2, from, old_name, to, new_name, flags);
}

static void count_file(void *context, const char *path, uint64_t size, uint64_t disk_bytes)
{
    (void)path, (void)size, (void)disk_bytes;
    ++*(unsigned *)context;
}

static void expect_only_file(const char *folder, const char *text)
{
    unsigned files = 0;
    scratch_each_file(folder, count_file, &files);
    assert_int_equal(files, 1);
    buffer found = scratch_read(scratch_at(folder, "f").text);
    assert_string_equal((const char *)found.data, text);
    buffer_free(&found);
}

static draft draft_of(int directory, const char *text)
{
    draft file = {0};
    assert_int_equal(draft_open(&file, directory, 0600), 0);
    assert_int_equal(draft_write(&file, bytes_of(text)), 0);
    return file;
}

static void name_is_taken_whole_and_replaced_only_on_request(void **state)
{
    (void)state;
    for (unsigned limits = 0; limits < 3; limits++) {
        lacks_unnamed_files = limits >= 1;
        lacks_rename_flags = limits >= 2;
        refusals = 0;
        char *folder = scratch_new();
        int directory = open(folder, O_PATH | O_CLOEXEC);
        assert_true(directory >= 0);

        draft first = draft_of(directory, "first");
        draft rival = draft_of(directory, "rival");
        assert_int_equal(faccessat(directory, "f", F_OK, 0), -1);
        assert_int_equal(draft_publish(&first, "f", 0, false), 0);
        assert_int_equal(draft_publish(&rival, "f", 0, false), EEXIST);
        expect_only_file(folder, "first");

        draft abandoned = draft_of(directory, "abandoned");
        draft_discard(&abandoned);
        draft forced = draft_of(directory, "forced");
        assert_int_equal(draft_publish(&forced, "f", 0, true), 0);
        expect_only_file(folder, "forced");

        assert_int_equal(refusals, 4 * lacks_unnamed_files + 2 * lacks_rename_flags);
        close(directory);
        scratch_destroy(&folder);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(name_is_taken_whole_and_replaced_only_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
