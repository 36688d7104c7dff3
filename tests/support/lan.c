#include "tests/support/lan.h"

#include "tests/support/script.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { TAP_BUFFER_BYTES = 256 << 20, PACKET_MAX = 1 << 18 };

struct lan {
    int namespaces[LAN_MACHINES_MAX + 1]; /* the switch's first */
    unsigned machines;
    int tap;
    buffer captured;
};

static void lan_destroy(void *context)
{
    lan *self = context;
    for (unsigned i = 0; i <= self->machines; i++)
        close(self->namespaces[i]);
    if (self->tap >= 0)
        close(self->tap);
    buffer_free(&self->captured);
    free(self);
}

static int enter_new_namespace(void)
{
    if (unshare(CLONE_NEWNET) != 0)
        test_skip("network namespaces need root, and a system that allows them");
    int handle = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    assert_true(handle >= 0);
    return handle;
}

static void run_script(testbed *bed, char *script)
{
    subprocess_result result = script_run(bed, script);
    free(script);
    EXPECT_RESULT(result, 0, "");
}

lan *lan_new(testbed *bed, unsigned machines)
{
    assert_true(machines <= LAN_MACHINES_MAX);
    int hub = enter_new_namespace();
    lan *self = memory_new(sizeof *self);
    *self = (lan){.namespaces = {hub}, .tap = -1};
    testbed_defer(bed, lan_destroy, self);
    SCRIPT_SUCCEEDS(bed, "ip link add switch up type bridge mcast_snooping 0");
    for (unsigned n = 1; n <= machines; n++) {
        self->namespaces[n] = enter_new_namespace();
        self->machines = n;
        run_script(bed,
                   memory_format("ip link add eth0 type veth peer port%u netns /proc/%d/fd/%d\n"
                                 "ip address add 10.0.0.%u/24 dev eth0\n"
                                 "ip address add fd00::%u/64 dev eth0 nodad\n"
                                 "ip link set eth0 up; ip link set lo up",
                                 n, getpid(), hub, n, n));
        lan_enter(self, 0);
        run_script(bed, memory_format("ip link set port%u master switch up", n));
    }
    return self;
}

void lan_enter(lan *self, unsigned machine)
{
    assert_true(machine <= self->machines);
    assert_int_equal(setns(self->namespaces[machine], CLONE_NEWNET), 0);
}

void lan_tap(lan *self, unsigned machine)
{
    lan_enter(self, machine);
    self->tap = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, htons(ETH_P_ALL));
    if (self->tap < 0 || setsockopt(self->tap, SOL_SOCKET, SO_RCVBUFFORCE, &(int){TAP_BUFFER_BYTES},
                                    sizeof(int)) != 0)
        test_skip("this system does not allow packets to be captured");
}

bytes lan_captured(lan *self)
{
    for (ssize_t size;
         (size = recv(self->tap, buffer_reserve(&self->captured, PACKET_MAX), PACKET_MAX, 0)) > 0;)
        self->captured.size += (size_t)size;
    struct tpacket_stats counts;
    assert_int_equal(
        getsockopt(self->tap, SOL_PACKET, PACKET_STATISTICS, &counts, &(socklen_t){sizeof counts}),
        0);
    assert_int_equal(counts.tp_drops, 0);
    return buffer_bytes(&self->captured);
}
