#!/usr/bin/env bash
# Usage: tests/support/oclgrind.sh PROGRAM [ARGUMENT...]
# Runs a test with Oclgrind as its only device, and fails if that reports a race or a bad address.
set -euo pipefail

if ! wrapper=$(command -v oclgrind); then
    echo "Oclgrind is not installed: run scripts/setup.sh test-c" >&2
    if [[ ${CI:-} ]]; then exit 1; else exit 77; fi # which ctest takes for a skip
fi

# Its own wrapper does not work with a driver that is opened by dlopen.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for library in "${wrapper%/bin/*}"/lib{/oclgrind,,64}/liboclgrind-rt-icd.so; do
    if [[ -e $library ]]; then echo "$library" >"$scratch/oclgrind.icd"; fi
done

export OMP_THREAD_LIMIT=1 # Oclgrind loses work if two threads run kernels at once, even on two devices

# With its heap on huge pages, it takes an eighth less time.
export GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=$((64 << 20))

# Inlining a function that returns a struct leaves a marker of LLVM's that Oclgrind does not know.
export OCLGRIND_BUILD_OPTIONS=-Dalways_inline=noinline

# The log is a pipe, since Oclgrind empties a file each time that a device is opened.
status=0
{ OCL_ICD_VENDORS=$scratch LS_TEST_DEVICE=opencl:0 XDG_CACHE_HOME=$scratch OCLGRIND_DATA_RACES=1 OCLGRIND_MAX_ERRORS=5 \
    OCLGRIND_NUM_THREADS=1 OCLGRIND_LOG=/dev/fd/3 "$@" 3>&1 >&4 | cat >"$scratch/reports"; } 4>&1 || status=$?
if [[ -s $scratch/reports ]]; then
    cat "$scratch/reports" >&2
    echo "Oclgrind has found faults in $1" >&2
    exit 1
fi
exit $status
