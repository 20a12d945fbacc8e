#!/bin/sh
# Usage: matrix.sh BUILD [RUN...]
# Runs the Vulkan suites, or those in $TESTS, on each driver and with each set of forced paths below. It fails if a test
# fails or a run cannot be made. Each run's log is in BUILD/matrix.
set -u

# Each row: name, driver, the bits in lavapipe's vectors (32 for each lane of a subgroup), and GPUC_VULKAN.
# Small limits rule subgroups out, so they have a run to themselves.
runs() {
    cat <<'TABLE'
subgroup-4   system       128  gpu-schedules,staging
subgroup-8   system       256
subgroup-16  system       512  gpu-schedules,non-coherent
smallest     system       256  gpu-schedules,non-coherent,small-limits
current      current      256
current-gpu  current      256  gpu-schedules,staging
swiftshader  swiftshader  256
TABLE
}

build=$1
shift
make=${MAKE:-make}
logs=$build/matrix

# Sets `built` and the loader's variables, and builds the tests. Its last line on stderr says why if it fails.
prepare() {
    built=$build sdk=${VULKAN_SDK:-}
    case $1 in
    system) VK_DRIVER_FILES=$(echo /usr/share/vulkan/icd.d/lvp_icd*.json | tr ' ' :) ;;
    swiftshader)
        folder=$(tools/fetch.sh "$build" swiftshader) || return
        VK_DRIVER_FILES=$folder/usr/lib/chromium/vk_swiftshader_icd.json
        ;;
    current)
        folder=$(tools/fetch.sh "$build" lavapipe) && sdk=$(tools/fetch.sh "$build" sdk) || return
        VK_DRIVER_FILES=$(echo "$folder"/share/vulkan/icd.d/lvp_icd*.json)
        built=$build/current
        export VK_LAYER_PATH="$sdk/share/vulkan/explicit_layer.d" PATH="$sdk/bin:$PATH"
        ;;
    esac
    export VK_DRIVER_FILES
    [ -e "${VK_DRIVER_FILES%%:*}" ] || { echo "there is no driver at $VK_DRIVER_FILES" >&2 && return 1; }
    $make BUILD="$built" VULKAN_SDK="$sdk" all examples "$built/tests" >&2
}

# Usage: run NAME DRIVER BITS SETTINGS
# Writes the run's row of the table. Mesa's cache does not tell one width of vector from another, so it is off.
run() (
    log=$logs/$1.log
    echo "==== $1, logged in $log"
    if ! prepare "$2" 2>"$log"; then
        printf '%-12s NOT RUN: %s\n' "$1" "$(tail -1 "$log")" >>"$logs/table"
        exit 1
    fi
    export LP_NATIVE_VECTOR_WIDTH="$3" MESA_SHADER_CACHE_DISABLE=true GPUC_VULKAN="$4" GPUC_DEVICE=vulkan
    device=$("$built/gpuc" devices | sed -n 's/^vulkan:0 *\(.*\): .*/\1/p')
    start=$(date +%s)
    # shellcheck disable=SC2086 # one word for each suite
    GPUC_BUILD=$built "$built/tests" ${TESTS:-} >"$log" 2>&1
    status=$?
    sed -n '/^FAILED:/,$p' "$log"
    printf '%-12s %-6s %4d s  %-34s %s%s\n' "$1" "$([ $status -eq 0 ] && echo ok || echo FAILED)" \
        $(($(date +%s) - start)) "$(tail -1 "$log" | sed 's/^In all: *//')" "$device" "${4:+; $4}" >>"$logs/table"
    exit $status
)

names=$(runs | cut -d' ' -f1)
for name in "$@"; do
    echo "$names" | grep -qxF -e "$name" || { printf "There is no run '%s'. They are:\n%s\n" "$name" "$names" >&2 && exit 2; }
done
mkdir -p "$logs"
: >"$logs/table"
failed=0
# shellcheck disable=SC2086 # one word for each run
[ $# -gt 0 ] || set -- $names
for name in "$@"; do
    # shellcheck disable=SC2046 # one word for each column
    run $(runs | grep "^$name ") "" || failed=1
done
echo
cat "$logs/table"
exit $failed
