#!/bin/sh
# Usage: spills.sh BUILD
# Has Mesa's RADV compile every benchmark kernel for an AMD GPU that need not be here, and fails if one spills registers.
set -eu

log=$1/spills.log
failed=0

VK_DRIVER_FILES=$(echo /usr/share/vulkan/icd.d/radeon_icd*.json | tr ' ' :) \
    RADV_FORCE_FAMILY=${RADV_FORCE_FAMILY:-navi21} MESA_SHADER_CACHE_DISABLE=true \
    GPUC_DEVICE=vulkan GPUC_VULKAN=statistics,compile-only GPUC_CACHE_DIR=$1/spills-cache \
    "$1/bench-gpu" compile 2>"$log" || failed=1

find bench/kernels -name '*.gpuc' | sed 's|^bench/kernels/||; s|\.gpuc$||' | awk '
    function statistic(name) {
        if (match($0, "; " name " = [0-9]+"))
            return substr($0, RSTART + length(name) + 5, RLENGTH - length(name) - 5) + 0
        faults[++fault_count] = "the driver did not report " name " for " subject
    }
    function end_case() {
        if (subject && !launches) faults[++fault_count] = subject " was not compiled"
    }
    BEGIN {
        row = "%-36s %-14s %7s %5s %7s %7s %7s\n"
        printf row, "Kernel", "First input", "Threads", "VGPRs", "Shared", "Spilled", "Scratch"
    }
    FILENAME == "-" { is_missing[$0] = 1; next }
    $1 == "case:" { end_case(); kernel = $2; sizes = $3; subject = $2 " " $3; launches = 0; delete is_missing[$2]; next }
    $2 == "statistics:" {
        launches++
        total++
        spilled = statistic("Spilled VGPRs") + statistic("Spilled SGPRs")
        scratch = statistic("Scratch size")
        printf row, kernel, sizes, statistic("Threads"), statistic("VGPRs"), statistic("LDS size"), spilled, scratch
        if (spilled + scratch > 0) faults[++fault_count] = subject " spills"
        next
    }
    { print }
    END {
        end_case()
        for (kernel in is_missing) faults[++fault_count] = kernel " is in no table of bench/vulkan or bench/gpu"
        for (i = 1; i <= fault_count; i++) print "FAILED: " faults[i]
        if (!fault_count) print "None of the " total " launches spills."
        exit (fault_count > 0)
    }' - "$log" || failed=1
exit $failed
