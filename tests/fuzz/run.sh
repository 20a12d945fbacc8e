#!/bin/sh
# Usage: run.sh PROGRAM FOLDER SECONDS FUZZER
# Runs one fuzzer for so many seconds of the processor's time, and prints a line about it. The folder keeps its corpus,
# its log and any input that it fails on.
set -eu

program=$1 folder=$2 seconds=$3 name=$4
log=$folder/$name.log
mkdir -p "$folder/$name" "$folder/$name.scratch"
trap 'rm -rf "$folder/$name.scratch"' EXIT

TMPDIR=$(realpath "$folder/$name.scratch")
export TMPDIR GPUC_FUZZER="$name" GPUC_FUZZ_CORPUS="$folder/$name" GPUC_FUZZ_SECONDS="$seconds"

# The program has its own time-out, and its own checks for leaks.
if ! "$program" -timeout=0 -report_slow_units=100000 -detect_leaks=0 -malloc_limit_mb=512 -max_len=8192 \
    -print_final_stats=1 -artifact_prefix="$folder/$name-" "$folder/$name" >"$log" 2>&1; then
    grep -v '^#[0-9]*	' "$log" | tail -n 60
    echo "$name: FAILED; to see it again, run GPUC_FUZZER=$name $program FILE"
    exit 1
fi
awk -v name="$name" -v seconds="$seconds" '
    $3 == "cov:" { edges = $4; if ($2 == "INITED") first = $4 }
    /^stat::number_of_executed_units/ { inputs = $2 }
    END { printf "%s: clean for %d s; %d inputs, and from %d edges to %d\n", name, seconds, inputs, first, edges }' "$log"
