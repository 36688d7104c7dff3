#!/bin/bash
# `package.sh BUILD PORT` packages the programs that are built already, unpacks that into a scratch
# folder, and uses it from there. It installs nothing on the machine.
set -eEuo pipefail
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
command -v dpkg-deb >/dev/null || exit 77
build=$(realpath "$1")
port=$2

# Not under $TMPDIR, which the other user may be unable to enter.
work=$(mktemp -d -p /tmp)
usr=$work/unpacked/usr
as_user() {
    local become=()
    ((EUID != 0)) || become=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    "${become[@]}" env -C "$work/home" -u XDG_CONFIG_HOME HOME="$work/home" TMPDIR="$work/home" \
        PATH="$usr/bin:/usr/bin:/bin" SHOAL_CONFIG="$work/home/cluster/client.conf" \
        PKG_CONFIG_LIBDIR="$usr/lib/pkgconfig" LD_LIBRARY_PATH="$usr/lib" "$@"
}
trap 'as_user shoal down cluster &>/dev/null || true; rm -rf "$work"' EXIT
chmod 755 "$work"
mkdir -m 777 "$work/home"

make_as_built() { make --silent --old-file=all BUILD="$build" INSTALL_PACKAGES=true "$@"; }

package_names_what_it_needs() {
    DPKG_DEB_COMPRESSOR_TYPE=none make_as_built deb DEB_FOLDER="$work"
    dpkg-deb --extract "$work"/shoal_*.deb "$work/unpacked"
    local depends version library
    depends=$(dpkg-deb --field "$work"/shoal_*.deb Depends)
    for library in libc6 libzmq5 libczmq librocksdb libisal libsodium libjansson; do
        [[ $depends == *"$library"* ]]
    done
    version=$(dpkg-deb --field "$work"/shoal_*.deb Version)
    [[ $(as_user shoal --version) == "shoal $version" ]]
    [[ $(as_user shoald --version) == "shoald $version" ]]
    [[ $(as_user pkg-config --modversion shoal) == "$version" ]]
}

files_go_in_and_come_out() {
    as_user shoal up cluster --detach --port "$port"
    as_user shoal put "$usr/include/shoal.h" /stored
    as_user shoal get /stored fetched
    cmp include/shoal.h "$work/home/fetched"
}

examples_build_with_pkg_config_alone() {
    local flags sanitizers=()
    read -ra flags < <(as_user pkg-config --define-prefix --cflags --libs shoal)
    [[ $(ldd "$build/bin/shoal") != *libasan* ]] || sanitizers=("-fsanitize=address,undefined")
    as_user cc "${sanitizers[@]}" "$usr/share/doc/shoal/examples/blocking.c" "${flags[@]}" -o in_c
    [[ $(as_user ./in_c) == "Hello from C" ]]
    [[ $(readelf --dynamic "$work/home/in_c") == *"[libshoal.so.0]"* ]]

    as_user c++ "${sanitizers[@]}" -Wall -Wextra -pedantic -Werror -x c++ - "${flags[@]}" \
        -o in_cxx <<<'#include <shoal.h>
        int main() { shoal *client; shoal_request request{}; request.op = SHOAL_STAT;
                     request.path = "/stored";
                     return shoal_open(&client, nullptr, nullptr) ||
                            shoal_call(client, &request, nullptr, nullptr) ||
                            shoal_close(&client, 0, nullptr); }'
    as_user ./in_cxx
}

# page_has PAGE: every word on standard input is in it, and roff has no complaint.
page_has() {
    local page word count=0
    page=$(zcat "$usr/share/man/man${1##*.}/$1.gz" |
        groff -man -ww -Tascii -P-cbou -rHY=0 2>"$work/complaints")
    diff /dev/null "$work/complaints"
    while read -r word; do
        [[ $page == *"$word"* ]] || { echo "$1 lacks $word" >&2 && false; }
        count=$((count + 1))
    done
    ((count > 0))
}

manual_pages_leave_nothing_out() {
    as_user shoal --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/shoal \1/p' | page_has shoal.1
    as_user shoald --help | grep -o -- '--[a-z-]*' | page_has shoald.8
    nm --dynamic --defined-only "$usr/lib/libshoal.so" | grep -o 'shoal_.*' | page_has libshoal.3
    for role in namenode datanode1 broker; do
        as_user shoald --check "$usr/share/doc/shoal/examples/$role.conf"
    done | grep -o '^[a-z0-9_]* =' | page_has shoal.conf.5
}

unit_is_valid_and_hardened() {
    local unit=$work/staged/lib/systemd/system/shoald@.service
    make_as_built install PREFIX="$work/staged"
    [[ -z $(systemd-analyze verify --man=no "$unit" 2>&1) ]]
    systemd-analyze security --offline=true --threshold=20 "$unit" >/dev/null
}

uninstall_removes_just_what_was_installed() {
    touch "$work/staged/bin/bystander"
    make_as_built uninstall PREFIX="$work/staged"
    [[ $(find "$work/staged" ! -type d) == "$work/staged/bin/bystander" ]]
}

package_names_what_it_needs
files_go_in_and_come_out
examples_build_with_pkg_config_alone
manual_pages_leave_nothing_out
unit_is_valid_and_hardened
uninstall_removes_just_what_was_installed
