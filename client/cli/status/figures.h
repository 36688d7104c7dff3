/* Numbers in at most five columns, for a table. One that is not known is "-". */
#pragma once

#include "client/lib/health/report.h"
#include "src/base/text.h"

short_text figure_count(optional_int count);     /* "950", "1.2k", "150k" */
short_text figure_size(optional_int size_bytes); /* "512B", "1.5G", "120G" */
short_text figure_milliseconds(optional_int time_ms);
short_text figure_time(optional_int time_us); /* "85us", "1.2ms", "3.0s", "12min" */

/* With no limit on its width: "1,234,567". */
short_text figure_exact(uint64_t count);
