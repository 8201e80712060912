#!/usr/bin/env bash
# Runs every check, even after one has failed, or with --fix lays the sources out. See `make lint`.
set -euo pipefail
shopt -s globstar nullglob
cd "$(dirname "$0")/.."

# One LLVM release for everyone: releases differ in how they lay out code and in what they report.
CLANG_FORMAT=${CLANG_FORMAT:-clang-format-14}
venv=.tools/venv/bin
sources=({src,tests,examples,bench}/**/*.c)
headers=({include,src,tests,examples,bench}/**/*.h lammps/**/*.{h,cpp})
kernels=({src,tests}/**/*.cl)

if [[ ${1:-} == --fix ]]; then
    "$CLANG_FORMAT" -i "${sources[@]}" "${headers[@]}" "${kernels[@]}"
    $venv/ruff check --quiet --select I --fix
    $venv/ruff format --quiet
    exit
fi

# With their heaps on huge pages, the linters take an eighth less time.
export GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=$((64 << 20))

failed=()
check() {
    echo "lint: $1"
    "${@:2}" || failed+=("$1")
}

# shellcheck disable=SC2317 # called through check
public_headers_stand_alone() {
    local flags=(-fsyntax-only -Iinclude -Wall -Wextra -Wpedantic -Werror) header status=0
    for header in include/lockstep/*.h; do
        "${CC:-cc}" -x c -std=c11 "${flags[@]}" - <<<"#include \"$header\"" || status=1
        "${CXX:-c++}" -x c++ -std=c++11 "${flags[@]}" - <<<"#include \"$header\"" || status=1
    done
    return $status
}

check clang-format "$CLANG_FORMAT" --dry-run --Werror "${sources[@]}" "${headers[@]}" "${kernels[@]}"
check "ruff check" $venv/ruff check --quiet
check "ruff format" $venv/ruff format --quiet --diff
check mypy $venv/mypy --no-error-summary .
check shellcheck shellcheck .ci/run {.ci,scripts,tests,examples,bench}/**/*.sh examples/slurm/*.sbatch
check layers $venv/python scripts/check_layers.py
check "public headers" public_headers_stand_alone
check clang-tidy $venv/python scripts/tidy.py "${sources[@]}"

if ((${#failed[@]})); then
    printf 'lint failed: %s\n' "${failed[@]}" >&2
    exit 1
fi
