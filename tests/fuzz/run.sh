#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh SECONDS TARGET...
# Runs targets of the `fuzz` preset. Each carries on from its corpus in build/fuzz/corpus, and leaves an input
# that breaks it in build/fuzz. Once that is fixed, keep the input as a test in tests/fuzz/cases/TARGET.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/../.."

for target in "${@:2}"; do
    case $target in
    xyz) seeds=(tests/fixtures/inputs/*.xyz*) ;;
    npz) seeds=(tests/fixtures/inputs/*.npz) ;;
    config) seeds=(tests/cli/*.yaml examples/*/*.yaml tests/fixtures/*/*/config.yaml) ;;
    model) seeds=(tests/fixtures/formats/*.safetensors) ;;
    nequip) seeds=(tests/fixtures/exchange/{nequip_plain.ckpt,allegro_spline.nequip.zip}) ;;
    *) seeds=() ;;
    esac
    corpus=build/fuzz/corpus/$target
    mkdir -p "$corpus"
    for seed in "${seeds[@]}" tests/fuzz/cases/"$target"/*; do
        cp "$seed" "$corpus/${seed//\//_}"
    done
    echo "fuzz: $target for $1 seconds"
    "build/fuzz/tests/fuzz/fuzz_$target" "$corpus" -max_total_time="$1" -timeout=25 -verbosity=0 \
        -print_final_stats=1 -artifact_prefix="build/fuzz/$target-"
done
