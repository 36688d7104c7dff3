#include "tests/support/disk_image.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* From the kernel's ext4.h, which Debian 12 does not install. */
#define EXT4_IOC_SHUTDOWN _IOR('X', 125, uint32_t)
enum { EXT4_GOING_FLAGS_NOLOGFLUSH = 2 };

enum { BLOCK_BYTES = 4096 };

struct disk_image {
    scratch_path file;
    scratch_path root;
    scratch_path filler;
};

static void enter_private_mounts(void)
{
    static bool entered;
    if (entered)
        return;
    if (geteuid() != 0)
        test_skip("mounting a disk image needs root");
    if (access("/dev/loop-control", W_OK) != 0 || unshare(CLONE_NEWNS) != 0)
        test_skip("this system does not allow loop mounts");
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        FAIL("make the mounts private: %m");
    entered = true;
}

static void attach(const disk_image *self)
{
    subprocess_require(
        WORDS("mount", "-t", "ext4", "-o", "loop", self->file.text, self->root.text));
}

static void destroy(void *context)
{
    disk_image *self = context;
    umount2(self->root.text, MNT_DETACH);
    free(self);
}

disk_image *disk_image_new(testbed *bed, uint64_t size_bytes)
{
    enter_private_mounts();
    scratch_path folder = scratch_at(bed->folder, "disk-XXXXXX");
    assert_non_null(mkdtemp(folder.text));
    disk_image *self = memory_new(sizeof *self);
    self->file = scratch_at(folder.text, "image");
    self->root = scratch_at(folder.text, "mounted");
    self->filler = scratch_at(self->root.text, "filler");
    testbed_defer(bed, destroy, self);

    scratch_write(self->file.text, bytes_of(""));
    assert_int_equal(truncate(self->file.text, (off_t)size_bytes), 0);
    assert_int_equal(mkdir(self->root.text, S_IRWXU), 0);
    /* With no blocks kept for root, which the servers run as. */
    subprocess_require(WORDS("mkfs.ext4", "-q", "-m", "0", "-b", "4096", self->file.text));
    attach(self);
    return self;
}

scratch_path disk_image_folder(const disk_image *self)
{
    return scratch_at(self->root.text, "data");
}

disk_image *disk_image_for(testbed_node *node, uint64_t size_bytes)
{
    disk_image *self = disk_image_new(node->bed, size_bytes);
    node->data_dir = disk_image_folder(self);
    testbed_configure(node, "data_dir = %s", node->data_dir.text);
    return self;
}

/* Stops the file system at once, writing neither its data nor its journal. */
void disk_image_fail(disk_image *self)
{
    int root = open(self->root.text, O_RDONLY | O_CLOEXEC);
    uint32_t how = EXT4_GOING_FLAGS_NOLOGFLUSH;
    if (root < 0 || ioctl(root, EXT4_IOC_SHUTDOWN, &how) != 0)
        FAIL("shut down %s: %m", self->root.text);
    close(root);
}

void disk_image_cut_power(disk_image *self)
{
    scratch_path witness = scratch_at(self->root.text, "never-synced");
    scratch_write(witness.text, bytes_of("lost with the power"));
    disk_image_fail(self);
    /* A program that is being started holds the test's descriptors for a moment. */
    WAIT_UNTIL(umount(self->root.text) == 0);
    attach(self);

    struct stat found;
    if (stat(witness.text, &found) == 0 && found.st_size > 0)
        FAIL("the power cut kept bytes that were never synced");
    scratch_remove(witness.text);
}

uint64_t disk_image_free_bytes(const disk_image *self)
{
    struct statvfs space;
    assert_int_equal(statvfs(self->root.text, &space), 0);
    return (uint64_t)space.f_bavail * space.f_frsize;
}

void disk_image_fill(disk_image *self, uint64_t spare_bytes)
{
    int filler = open(self->filler.text, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (filler < 0)
        FAIL("open %s: %m", self->filler.text);
    /* Blocks that were freed lately can be had only once the journal has been written. */
    assert_int_equal(syncfs(filler), 0);
    for (uint64_t left; (left = disk_image_free_bytes(self)) >= spare_bytes + BLOCK_BYTES;) {
        uint64_t step = MAX((left - spare_bytes) / 2, BLOCK_BYTES);
        if (fallocate(filler, 0, lseek(filler, 0, SEEK_END), (off_t)step) != 0) {
            assert_int_equal(errno, ENOSPC);
            break;
        }
    }
    close(filler);
}

void disk_image_unfill(disk_image *self)
{
    assert_int_equal(unlink(self->filler.text), 0);
}
