#!/bin/sh
# Usage: packages.sh [--name] GROUP...
# Makes sure that what the groups need is there. On Debian and Ubuntu it installs the missing packages, saying so.
# Elsewhere, or with --name, it only names what is missing. The group `build` is for the library, the demo and the
# tests, and each other for the make targets that have its name.
set -eu

# Each row: group, Debian's package, how to find its contents on another system, and what to look for.
needs() {
    cat <<'TABLE'
build  build-essential          program  cc
build  pkg-config               program  pkg-config
build  re2c                     program  re2c
build  libshaderc-dev           header   shaderc/shaderc.h
build  glslang-dev              header   glslang/Include/glslang_c_interface.h
build  spirv-tools              header   spirv-tools/libspirv.h
build  libvulkan-dev            header   vulkan/vulkan_core.h
build  libvulkan-volk-dev       header   volk.h
build  mesa-vulkan-drivers      vulkan   icd.d/*.json
build  vulkan-validationlayers  vulkan   explicit_layer.d/*khronos_validation.json
build  libcunit1-dev            header   CUnit/Basic.h
build  libxxhash-dev            header   xxhash.h
build  libjansson-dev           header   jansson.h
build  libprotobuf-c-dev        header   protobuf-c/protobuf-c.h
build  protobuf-c-compiler      program  protoc-c
build  libpng-dev               header   png.h
build  libjpeg-dev              header   jerror.h
build  libpcre2-dev             header   pcre2posix.h
lint   clang-format             program  clang-format
lint   clang-tidy               program  clang-tidy
lint   python3-venv             module   ensurepip
python python3-venv             module   ensurepip
python python3-dev              python   Python.h
python libdlpack-dev            header   dlpack/dlpack.h
install cmake                   program  cmake
install clang                   program  clang
bench  python3-venv             module   ensurepip
models curl                     program  curl
fuzz   clang                    program  clang
fuzz   libclang-rt-dev          program  clang
fuzz   nodejs                   program  node
onnx   libonnx-testdata         folder   /usr/share/libonnx-testdata
report libegl1                  library  libEGL.so.1
report libxext6                 library  libXext.so.6
TABLE
}

has_vulkan_file() {
    for prefix in /etc /usr/share /usr/local/share ${VULKAN_SDK:+"$VULKAN_SDK/share" "$VULKAN_SDK/etc"}; do
        for file in "$prefix"/vulkan/$1; do
            [ -e "$file" ] && return 0
        done
    done
    return 1
}

has_header() {
    # shellcheck disable=SC2086 # CC and CPPFLAGS are lists of words
    echo "#include <$1>" | ${CC:-cc} ${CPPFLAGS:-} ${VULKAN_SDK:+-isystem "$VULKAN_SDK/include"} -E - >/dev/null 2>&1
}

has_python_header() {
    [ -e "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/$1" ]
}

name_what_is_missing() {
    missing=$(echo "$rows" | while read -r _ package kind subject; do
        case $kind in
        program) command -v "$subject" >/dev/null || echo "  the program $subject (Debian: $package)" ;;
        header) has_header "$subject" || echo "  the header $subject (Debian: $package)" ;;
        module) python3 -c "import $subject" 2>/dev/null || echo "  Python's module $subject (Debian: $package)" ;;
        python) has_python_header "$subject" || echo "  the header $subject (Debian: $package)" ;;
        folder) [ -d "$subject" ] || echo "  the folder $subject (Debian: $package)" ;;
        library) PATH=$PATH:/sbin ldconfig -p | grep -qF "$subject" || echo "  the library $subject (Debian: $package)" ;;
        vulkan) has_vulkan_file "$subject" || echo "  Vulkan's $subject (Debian: $package)" ;;
        esac
    done)
    [ -z "$missing" ] && return 0
    printf 'These are missing. Install them with your package manager, and try again:\n%s\n' "$missing" >&2
    return 1
}

# Asking for what packages provide too lets Ubuntu's pkgconf stand for pkg-config.
missing_packages() {
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides} \n' | grep '^installed ' | tr ',\n' '  ')
    echo "$rows" | while read -r _ package _; do
        case $installed in
        *" $package "*) ;;
        *) printf ' %s' "$package" ;;
        esac
    done
}

install_missing_packages() {
    missing=$(missing_packages)
    [ -z "$missing" ] && return 0
    as_root=
    if [ "$(id -u)" -ne 0 ]; then
        as_root=sudo
        if ! command -v sudo >/dev/null; then
            echo "Packages are missing. As root, run: apt-get install$missing" >&2
            return 1
        fi
    fi
    echo "Installing missing packages${as_root:+ with sudo}:$missing"
    # One broken source fails the update, though the others may have all that is needed.
    $as_root apt-get update -qq || true
    # shellcheck disable=SC2086 # one word for each package
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=120 $missing >/dev/null
}

may_install=yes
if [ "${1:-}" = --name ]; then
    may_install=
    shift
fi

usage() {
    echo "Usage: $0 [--name] GROUP..., where the groups are: $(needs | cut -d' ' -f1 | uniq | xargs)" >&2
    exit 2
}

[ $# -gt 0 ] || usage
for group in "$@"; do
    needs | grep -q "^$group " || usage
done
rows=$(for group in "$@"; do needs | grep "^$group "; done)

if [ -n "$may_install" ] && command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then
    install_missing_packages
else
    name_what_is_missing
fi
