#!/bin/bash
# Usage: MAKE=make run.sh
# Installs gpuc in a temporary prefix, uses it from another folder in each way that docs/install.md gives, and removes it.
set -euo pipefail

root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/prefix
failures=0

# expect WHAT PATTERN COMMAND...: all that the command prints must match the pattern.
expect() {
    local output
    output=$("${@:3}" 2>&1) || output="failed: $output"
    # shellcheck disable=SC2053 # it is a pattern
    if [[ $output == $2 ]]; then
        echo "  ok    $1"
    else
        printf '  FAIL  %s: expected "%s", and got:\n%s\n' "$1" "$2" "$output"
        failures=$((failures + 1))
    fi
}

foreign_names() {
    nm --defined-only --extern-only --format=posix "$@" | awk 'NF > 1 && $1 !~ /^gpuc_/ { print $1 }'
}

$MAKE install PREFIX="$prefix" DESTDIR="$scratch/staged files" >/dev/null
mv "$scratch/staged files$prefix" "$prefix"
cp -r tests/install "$scratch/client"
cd "$scratch/client"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig GPUC_CACHE_DIR=
unset GPUC_DEVICE

expect "the shared library's names" "" foreign_names --dynamic "$prefix/lib/libgpuc.so"
expect "the static library's names" "" foreign_names "$prefix/lib/libgpuc.a"
expect "the version" "gpuc $(pkg-config --modversion gpuc)" "$prefix/bin/gpuc" --version
expect "the man page" "*.SH SYNOPSIS*.SH OPTIONS*.B ?-?-device DEVICE*.SH EXIT STATUS*" cat "$prefix/share/man/man1/gpuc.1"

strict=(-Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$prefix/include")
for compiler in gcc clang; do
    expect "the headers as C11 under $compiler" "" $compiler -std=c11 "${strict[@]}" average.c
    expect "the headers as C++17 under $compiler" "" $compiler -std=c++17 "${strict[@]}" average.cpp
done

# shellcheck disable=SC2046 # pkg-config gives several words
{
    cc average.c $(pkg-config --cflags --libs gpuc) -Wl,-rpath,"$prefix/lib" -o shared
    cc average.c $(pkg-config --cflags --libs --static gpuc | sed 's/-lgpuc/-l:libgpuc.a/') -o static
}
cmake -B cmake -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
MAKEFLAGS='' cmake --build cmake >/dev/null
expect "a program needs the versioned name" "*libgpuc.so.0 => $prefix/*" ldd shared
for device in cpu vulkan; do
    for kind in shared static; do
        expect "pkg-config, $kind, on $device" "23 $device* 1" env GPUC_DEVICE=$device ./$kind
        expect "CMake, $kind, on $device" 23 env GPUC_DEVICE=$device cmake/with_$kind
    done
    expect "the command on $device" '*\[23\]' \
        "$prefix/bin/gpuc" run -e 'sum(v * w) / sum(w)' '[10,20,30]' '[2,3,5]' --device $device
done

cc -shared -fPIC no_loader.c -ldl -o no_loader.so
expect "no loader: Vulkan is refused" "failed: *loader*" env LD_PRELOAD=./no_loader.so GPUC_DEVICE=vulkan ./shared
expect "no loader: cpu is the default" "23 cpu 1" env LD_PRELOAD=./no_loader.so ./shared

expect "no compiler, no cache" "failed: *needs a C compiler*" env PATH= GPUC_DEVICE=cpu ./shared
expect "warming a cache" "23 cpu 1" env GPUC_DEVICE=cpu GPUC_CACHE_DIR=warm ./shared
cp -r warm shipped
expect "no compiler, a shipped cache" "23 cpu 0" env PATH= GPUC_DEVICE=cpu GPUC_CACHE_DIR=shipped ./shared
if [ "$(id -u)" = 0 ] && command -v setpriv >/dev/null; then
    chmod -R a+rX "$scratch"
    expect "root's cache, another user" "23 cpu 0" setpriv --reuid 65534 --regid 65534 --clear-groups \
        env PATH= GPUC_DEVICE=cpu GPUC_CACHE_DIR=shipped ./shared
else
    echo "  skip  root's cache, another user: it needs root and setpriv"
fi

cd "$root"
$MAKE uninstall PREFIX="$prefix"
expect "nothing is left" "" find "$prefix" -mindepth 1 '(' ! -type d -o -name '*gpuc*' ')'
exit $((failures > 0))
