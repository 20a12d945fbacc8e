#!/bin/sh
# Usage: coverage.sh BUILD MINIMUM FOLDER...
# Reports the lines that have run in a build with --coverage, and fails if a folder has less than MINIMUM percent.
# BUILD/unreached.txt gets each line that has not run.
set -eu

build=$1
minimum=$2
shift 2

# gcov prints "count:line:text", with ##### for none. A header's line has run if it has in any file that includes it.
annotated() {
    find "$build/objects" "$build/generated" -name '*.o' -exec "${GCOV:-gcov}" --stdout {} + 2>/dev/null
}

# Gives "file, line, whether it ran, text" for each line of code in the folders.
merged() {
    awk -F: -v folders="^($(echo "$*" | tr ' ' '|'))/" '
        $2 == 0 && $3 == "Source" { file = $4; sub(/^\.\//, "", file) }
        file ~ folders && $1 ~ /^ *([0-9]+\*?|#####)$/ {
            place = file "\t" ($2 + 0)
            ran[place] = ran[place] || $1 !~ /#/
            sub(/^[^:]*:[^:]*:/, "")
            text[place] = $0
        }
        END { for (place in ran) print place "\t" ran[place] "\t" text[place] }'
}

annotated | merged "$@" | sort -k1,1 -k2,2n | awk -F'\t' -v folders="$*" -v minimum="$minimum" -v unreached="$build/unreached.txt" '
    function count(name) { lines[name]++; run[name] += $3 }
    function row(name) {
        return sprintf("%6.1f%%  %6d of %6d  %s", lines[name] ? int(1000 * run[name] / lines[name]) / 10 : 0, run[name], lines[name], name)
    }
    BEGIN { printf "" > unreached }
    { files[$1]; count($1); count(substr($1, 1, index($1, "/"))); count("together") }
    !$3 { print $1 ":" $2 ":" $4 > unreached }
    END {
        print "The least covered files:"
        fflush()
        least = "LC_ALL=C sort -n | head -n 15"
        for (file in files) print row(file) | least
        close(least)
        print "Lines that ran (the others are in " unreached "):"
        total = split(folders, names, " ")
        for (i = 1; i <= total; i++) {
            folder = names[i] "/"
            is_short = !lines[folder] || 100 * run[folder] < minimum * lines[folder]
            failed = failed || is_short
            print row(folder) (is_short ? ", which is under " minimum "%" : "")
        }
        print row("together")
        exit failed
    }'
