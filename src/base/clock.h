/* Time. Logic that tests need to drive takes `now` as an argument rather than calling these. */
#pragma once

#include <stdint.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define US_PER_MS INT64_C(1000)
#define US_PER_S INT64_C(1000000)

int64_t clock_now_us(void);  /* monotonic */
int64_t clock_wall_ns(void); /* since 1970 */

static inline int64_t clock_wall_ms(void)
{
    return clock_wall_ns() / NS_PER_MS;
}
