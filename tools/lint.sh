#!/bin/sh
# Usage: lint.sh BUILD COMPILE_FLAGS...
# Runs clang-format and clang-tidy over the C, and ruff and mypy over the Python. It runs them all, and fails if any
# does. The Python tools are installed once, in a virtual environment of their own under BUILD.
set -eu

python_tools="ruff==0.17.8 mypy==2.5.0 $(grep '^numpy==\|^ml_dtypes==' python/requirements.txt | xargs)"

build=$1
shift
venv=$build/lint-venv
failed=

# Every file with this ending, but for hidden folders and what was built.
sources() {
    find . \( -name '.?*' -o -path ./build -o -path "./$build" \) -prune -o -name "*.$1" -print | cut -c3- | sort
}

check() {
    name=$1
    shift
    echo "  lint  $name"
    "$@" || failed="$failed $name"
}

c_format() {
    { sources c && sources h; } | xargs clang-format --dry-run --Werror
}

# One process for each file, as clang-tidy's analyser carries state from one file to the next. A file's output is held
# back until it ends, so that two do not mingle, and is shown only if it failed.
c_tidy() {
    # shellcheck disable=SC2016 # the inner shell expands these
    sources c | xargs -P "$(nproc)" -I {} sh -c \
        'output=$(clang-tidy --quiet "$0" -- "$@" 2>&1) || { printf "%s\n" "$output" && exit 1; }' {} "$@"
}

python_style() {
    sources py | xargs "$venv/bin/ruff" format --check --quiet --no-cache &&
        sources py | xargs "$venv/bin/ruff" check --quiet --no-cache
}

# The packages that the scripts import are large and are not installed here, so their types are unknown.
script_types() {
    sources py | grep -v '^tests/\|^python/tests/\|^python/gpuc/' | xargs grep -L '^import gpuc' |
        xargs "$venv/bin/mypy" --strict --no-site-packages --ignore-missing-imports --allow-subclassing-any \
            --no-error-summary --cache-dir "$build/mypy-cache"
}

# The package and its clients are checked with NumPy's types, and with the stub that is made from the C headers.
package_types() {
    make --no-print-directory -s BUILD="$build" python-stub &&
        sources py | grep -v '^tests/\|^python/' | xargs grep -l '^import gpuc' |
        xargs "$venv/bin/mypy" --strict --ignore-missing-imports --no-error-summary \
            --cache-dir "$build/mypy-package-cache" "$build/python/gpuc"
}

if [ "$(cat "$venv/installed" 2>/dev/null)" != "$python_tools" ]; then
    echo "Installing $python_tools in $venv"
    python3 -m venv --clear "$venv"
    # shellcheck disable=SC2086 # one word for each tool
    "$venv/bin/pip" install --quiet --disable-pip-version-check $python_tools
    echo "$python_tools" >"$venv/installed"
fi

check clang-format c_format
check ruff python_style
check mypy script_types
check mypy-package package_types
check clang-tidy c_tidy "$@" -isystem "$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')"

if [ -n "$failed" ]; then
    echo "Failed:$failed" >&2
    exit 1
fi
