#include "tests/support/content.h"

#include "src/base/random.h"

buffer content_bytes(content self)
{
    buffer made = {0};
    prng_fill(&(prng){self.seed}, buffer_reserve(&made, self.size + 1), self.size);
    made.size = self.size;
    return made;
}

bool content_matches(content self, bytes found)
{
    if (found.size != self.size)
        return false;
    buffer expected = content_bytes(self);
    bool same = bytes_equal(buffer_bytes(&expected), found);
    buffer_free(&expected);
    return same;
}
