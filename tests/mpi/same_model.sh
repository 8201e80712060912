#!/usr/bin/env bash
# Usage: same_model.sh LOCKSTEP OPTIONS [LAUNCHER ...], from the project's root.
# A few steps of the example must give the same model on the ranks that OPTIONS or the launcher start as on one.
set -euo pipefail

lockstep=$1
read -ra options <<<"$2"
launcher=("${@:3}")
runs=$(mktemp -d)
trap 'rm -rf "$runs"' EXIT

train=("$lockstep" train examples/aspirin/config.yaml ++trainer.max_steps=10 --threads 1)
"${train[@]}" --out "$runs/one" >/dev/null
"${launcher[@]}" "${train[@]}" "${options[@]}" --out "$runs/many" >/dev/null
grep -Eq '"ranks": [2-9]' "$runs/many/summary.json" || { echo "the second run had one rank too" >&2 && exit 1; }
cmp "$runs/one/model.safetensors" "$runs/many/model.safetensors"
echo "The model is the same as on one rank."
