#!/usr/bin/env bash
# Usage: tests/support/each_device.sh [DEVICE...]
# Runs the device tests on each device that is named, or else on the first of each driver.
set -euo pipefail

listing=$(build/lockstep devices)
echo "$listing"
if (($# == 0)); then
    set -- opencl:0
    if grep -q '^cuda:0' <<<"$listing"; then set -- cuda:0 "$@"; else echo "CUDA has no GPU here, so it is left out"; fi
fi

status=0
for device in "$@"; do
    echo "== $device"
    export LS_TEST_DEVICE=$device
    ctest --test-dir build --label-regex '^device$' --output-on-failure --no-tests=error || status=1
    build/tests/unit/potential/test_potential_device 'slow_*' || status=1
    build/tests/unit/potential/test_potential_dynamics 'slow_*' || status=1
    .tools/venv/bin/python -m pytest -m device tests/cli/test_*.py tests/cli/slow_devices.py tests/python || status=1
done
exit $status
