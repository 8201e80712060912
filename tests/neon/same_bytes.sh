#!/usr/bin/env bash
# Trains and predicts with this machine's build, and with an Arm build under qemu. Their files must be equal.
#
#     tests/neon/same_bytes.sh NATIVE_PROGRAM ARM_PROGRAM
set -euo pipefail
native=$(realpath "$1")
arm=$(realpath "$2")
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# run_on SIDE ARGUMENT...
run_on() {
    local program=(env -u LS_ISA "$native")
    if [[ $1 == arm ]]; then program=(env LS_ISA=neon qemu-aarch64 "$arm"); fi
    "${program[@]}" "${@:2}" &>"$work/log" && return
    cat "$work/log" >&2
    return 1
}

# compare CONFIG FRAMES [OVERRIDE ...]
compare() {
    local dtype side file
    for dtype in float32 float64; do
        for side in native arm; do
            run_on $side train "$1" "training_module.model.model_dtype=$dtype" "${@:3}" \
                ++trainer.max_epochs=-1 ++trainer.max_steps=3 ++trainer.log_every_n_steps=1 \
                --out "$work/$side" --fresh
            run_on $side predict "$work/$side/model.safetensors" "$2" -o "$work/$side.xyz"
        done
        grep -q '"isa": "neon"' "$work/arm/summary.json"
        grep -q '"steps": 3,' "$work/arm/summary.json"
        for file in /model.safetensors /metrics.csv .xyz; do cmp "$work/native$file" "$work/arm$file"; done
        rm "$work"/{native,arm}.xyz
        echo "same bytes: $1 in $dtype"
    done
}

for case in tests/fixtures/nequip/*/config.yaml; do
    compare "$case" "${case%/*}/frames.xyz"
done

# The benchmark's models are wide enough to fill every kernel's largest tiles.
head -n $((6 * 23)) examples/aspirin/train.xyz >"$work/aspirin.xyz"
for workload in medium allegro; do
    compare bench/workloads/$workload.yaml "$work/aspirin.xyz" "types=[H,C,O]" \
        "data.split_dataset={file_path:'$work/aspirin.xyz',train:4,val:2}" data.train_dataloader.batch_size=2
done
