#include "tests/support/memory_cap.h"

#include <inttypes.h>
#include <stdlib.h>

enum { CAP_MIB = 1024 };

void memory_cap_prepare(void)
{
    setenv("ASAN_OPTIONS", "quarantine_size_mb=8", true);
}

void assert_under_memory_cap(const testbed_node *node)
{
    uint64_t peak_mib = subprocess_figure(&node->process, "status", "VmHWM:") >> 10;
    print_message("%s peaked at %" PRIu64 " MiB\n", node->name, peak_mib);
    assert_in_range(peak_mib, 1, CAP_MIB - 1);
}
