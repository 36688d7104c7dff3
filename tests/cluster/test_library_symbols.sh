#!/bin/sh
# Both forms of libshoal export just the functions that shoal.h declares, and neither needs czmq,
# which would take over the program's signals.
set -eu

declared=$(grep -v '^typedef\|^ *\*\|^ */\*' include/shoal.h | grep -o 'shoal_[a-z_]*(' | tr -d '(' |
    sort -u)

check() {
    exported=$(nm --defined-only "$@" | awk 'NF == 3 && $3 !~ /^__odr_asan/ { print $3 }' | sort)
    if [ "$exported" != "$declared" ]; then
        printf '%s exports:\n%s\nbut shoal.h declares:\n%s\n' "$2" "$exported" "$declared"
        exit 1
    fi
}

check --dynamic "$SHOAL_BUILD/lib/libshoal.so"
check --extern-only "$SHOAL_BUILD/lib/libshoal.a"

if readelf --dynamic "$SHOAL_BUILD/lib/libshoal.so" | grep czmq; then
    exit 1
fi
