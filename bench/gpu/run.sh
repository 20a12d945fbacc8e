#!/bin/sh
# Tests and times gpuc on this machine's GPU. It needs glibc 2.34 or later and the GPU's Vulkan driver.
# shellcheck disable=SC2317,SC2030,SC2031 # parts are called by name, and a driver is tried in a subshell first
set -u

usage() {
    cat >&2 <<'TEXT'
usage: run [OPTION]... [PART]...
The parts are kernels, pytorch, operators, models, tests and tuned, and by default all of them.
  --out FOLDER       for report.json and the logs (default: gpuc-results)
  --seconds N        the limit for the whole run (default: 540)
  --python PROGRAM   the Python that has PyTorch (default: python3)
  --pytorch-on cpu   time PyTorch on the processor, to try this without CUDA
$GPUC_DEVICE chooses among several GPUs, as in vulkan:1, and $CUDA_VISIBLE_DEVICES does so for PyTorch.
TEXT
    exit 2
}

give_up() {
    echo "$*" >&2
    exit 1
}

# ---- Finding the GPU

# Only gpuc's programs use its libraries. Python and the system's tools keep their own.
ours() {
    LD_LIBRARY_PATH=$work/lib:$work/build:$driver_libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"
}

# The system's own copy of a library is preferred, as its drivers may need a later version than ours.
add_missing_libraries() {
    for library in spare/*; do
        if [ -n "$(LD_PRELOAD=${library#spare/} env true 2>&1)" ]; then
            mv "$library" lib/
        fi
    done
}

finds_gpu() {
    ours timeout 30 build/bench-gpu device >"$out/device.json" 2>"$out/device.log"
}

finds_gpu_with() {
    [ -f "$1" ] && (export VK_DRIVER_FILES="$1" && finds_gpu) && export VK_DRIVER_FILES="$1"
}

# A container often has NVIDIA's libraries, but no manifest where the loader looks.
find_gpu() {
    finds_gpu && return
    [ -n "${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-}" ] && return 1
    for manifest in /usr/local/nvidia/share/glvnd/egl_vendor.d/*.json; do
        [ -f "$manifest" ] && export __EGL_VENDOR_LIBRARY_FILENAMES="$manifest"
    done
    for manifest in /etc/vulkan/icd.d/*.json /usr/local/nvidia/*/vulkan/icd.d/*.json; do
        finds_gpu_with "$manifest" && return
    done
    manifest_for libEGL_nvidia.so.0 >egl.json
    export __EGL_VENDOR_LIBRARY_FILENAMES="${__EGL_VENDOR_LIBRARY_FILENAMES:-$work/egl.json}"
    for library in libGLX_nvidia.so.0 libEGL_nvidia.so.0; do
        manifest_for $library >nvidia_icd.json
        finds_gpu_with "$work/nvidia_icd.json" && return
    done
    finds_gpu
}

manifest_for() {
    echo "{\"file_format_version\": \"1.0.0\", \"ICD\": {\"library_path\": \"$1\", \"api_version\": \"1.3.0\"}}"
}

explain_missing_gpu() {
    cat "$out/device.log" >&2
    echo "Vulkan finds no GPU here." >&2
    if command -v nvidia-smi >/dev/null; then
        echo "NVIDIA's containers have its Vulkan driver only with NVIDIA_DRIVER_CAPABILITIES=all." >&2
    fi
    ours env VK_LOADER_DEBUG=error,warn,driver timeout 30 build/gpuc devices >>"$out/device.log" 2>&1
    echo "The loader's account is in $out/device.log." >&2
}

# ---- The parts

# This percentage of the time that is left.
share_of_time() {
    echo $(((deadline - $(date +%s)) * $1 / 100))
}

# Usage: measure CASE VARIANT SECONDS
measure() {
    echo "  $1, $2"
    status=124
    if [ "$3" -gt 0 ]; then
        ours timeout -k 2 "$3" build/bench-gpu measure "$1" "$2" >>"$measurements"
        status=$?
    fi
    case $status in
    0) return ;;
    124 | 137) failure="no time" ;;
    *) failure=failed ;;
    esac
    printf '\n{"case": "%s", "variant": "%s", "failure": "%s"}\n' "$1" "$2" "$failure" >>"$measurements"
}

part_kernels() {
    measure copy shader "$(share_of_time 10)"
    for name in $names; do
        measure "$name" auto "$(share_of_time 10)"
    done
}

part_pytorch() {
    if [ -z "$has_gpu" ] && [ "$pytorch_on" = cuda ]; then
        echo '{"pytorch": "not run, as gpuc has no GPU to compare on"}'
    elif ! "$python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("torch"))' 2>/dev/null; then
        echo '{"pytorch": "not installed; --python names another Python"}'
    else
        timeout -k 2 "$(($(share_of_time 30) + 1))" "$python" bench/gpu/pytorch_times.py "$out/device.json" "$pytorch_on"
    fi >>"$measurements"
}

can_race() {
    "$python" -c 'import sys, numpy, torch
sys.exit(sys.version_info < (3, 11) or sys.argv[1] == "cuda" and not torch.cuda.is_available())' "$pytorch_on" 2>/dev/null
}

# Usage: race BENCHMARK ARGUMENT...
# This Python runs gpuc too, so it does get gpuc's libraries. Lacking time or PyTorch is no fault of gpuc's.
race() {
    benchmark=$1
    shift
    if [ -z "$has_gpu" ] && [ "$pytorch_on" = cuda ]; then
        echo "Not run, as gpuc has no GPU to compare on."
        return
    fi
    ours timeout -k 2 "$(($(share_of_time 35) + 1))" "$python" -m "bench.$benchmark" "$@" --device "$GPUC_DEVICE" \
        --pytorch-on "$pytorch_on" --folder "$out/$benchmark"
    case $? in
    0) ;;
    124 | 137) echo "The $benchmark ran out of time." ;;
    *)
        if can_race; then
            failed_races="$failed_races $benchmark"
        else
            echo "The $benchmark need Python 3.11 or later, with NumPy and with PyTorch on $pytorch_on."
        fi
        ;;
    esac
}

part_operators() {
    race operators --quick
}

part_models() {
    race models seeded --rounds 3 --worker build/models/worker
}

# The log has everything, and the screen only the summary. Each suite's process has its own share of the GPU's memory.
part_tests() {
    jobs=$(nproc)
    case $parts in *tuned*) seconds=$(share_of_time 65) ;; *) seconds=$(share_of_time 100) ;; esac
    ours env PATH="$work/bin:$PATH" VK_LAYER_PATH="$work/layer" GPUC_BUILD=build build/tests \
        --jobs $((jobs < 8 ? jobs : 8)) --seconds $((seconds > 1 ? seconds : 1)) --json "$out/tests.json" \
        >"$out/tests.log" 2>&1
    [ -s "$out/tests.json" ] || echo '{"failed": 1}' >"$out/tests.json"
    sed -n '/^FAILED:/,$p' "$out/tests.log" | head -40
}

part_tuned() {
    for name in $names; do
        measure "$name" tune "$(share_of_time 35)"
    done
}

# ---- The command

out=gpuc-results seconds=540 python=python3 pytorch_on=cuda parts=
while [ $# -gt 0 ]; do
    case $1 in
    kernels | pytorch | operators | models | tests | tuned) parts="$parts $1" && shift && continue ;;
    --out) out=${2:-} ;;
    --seconds) seconds=${2:-} ;;
    --python) python=${2:-} ;;
    --pytorch-on) pytorch_on=${2:-} ;;
    *) usage ;;
    esac
    [ -n "${2:-}" ] || usage
    shift 2
done
case $seconds in *[!0-9]* | 0*) usage ;; esac
case $pytorch_on in cuda | cpu) ;; *) usage ;; esac
case $python in /*) ;; */*) python=$PWD/$python ;; esac
case ${GPUC_DEVICE:-} in vulkan*) ;; *) export GPUC_DEVICE=vulkan ;; esac
parts=${parts:-kernels pytorch operators models tests tuned}
deadline=$(($(date +%s) + seconds))

mkdir -p "$out" && out=$(cd "$out" && pwd) && work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
tar -xzf "$(dirname "$0")/gpuc.tar.gz" -C "$work" && cd "$work" || exit 1
measurements=$out/measurements.jsonl
rm -f "$out/tests.json" "$out/report.json"
cp origin.json "$measurements"
export GPUC_CACHE_DIR="$work/cache"
driver_libraries=/usr/local/nvidia/lib64:/usr/local/nvidia/lib

add_missing_libraries
names=$(ours build/bench-gpu names) ||
    give_up "gpuc's programs do not start here. They need glibc 2.34 or later, and a \$TMPDIR that may hold programs."
has_gpu=yes
find_gpu || { has_gpu= && explain_missing_gpu; }
[ -s "$out/device.json" ] || exit 1
[ -n "$has_gpu" ] || echo "Going on with a software driver, at small sizes." >&2

failed_races=
for part in $parts; do
    echo "==== $part, with $(share_of_time 100) s left"
    "part_$part"
done
ours build/bench-gpu summarise "$out"
status=$?
[ -z "$failed_races" ] || { echo "Failed:$failed_races." && status=1; }
echo "Everything is in $out/report.json."
exit $status
