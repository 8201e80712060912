#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh SECONDS TARGET...
# Runs targets of the `fuzz` preset. Each carries on from its corpus in build/fuzz/corpus, and leaves an input
# that breaks it in build/fuzz. Once that is fixed, keep the input as a test in tests/fuzz/cases/TARGET.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/../.."

# Prints the files that follow, from the folder $1, as members.c takes them. Names lose the prefix $2 for "run".
members() {
    local file
    for file in "${@:3}"; do
        [[ -f $1/$file ]] && echo "--member--${file/#$2-/run-}" && cat "$1/$file"
    done
    true
}

seed_dft() {
    local folder=tests/fixtures/dft file name
    for file in "$folder"/vasp/* "$folder"/pw/*; do
        gzip -cdf "$file" >"$1/${file##*/}"
    done
    for name in npt nve fixed cell; do
        cat "$folder/cp2k/$name-pos-1.xyz" >"$1/$name"
        members "$folder/cp2k" "$name" "$name"-{frc-1.xyz,1.cell,1.restart} >>"$1/$name"
    done
}

seed_containers() {
    local folder=tests/fixtures/dft file name
    for file in "$folder"/ase/* "$folder"/nequip/*; do
        gzip -cdf "$file" >"$1/${file##*/}"
    done
    for name in raw npy mixed; do
        members "$folder/deepmd/$name" "" {type,type_map,coord,box,energy,force,virial}.raw \
            set.000/{coord,box,energy,force,virial,real_atom_types}.npy >"$1/$name"
    done
}

for target in "${@:2}"; do
    case $target in
    xyz) seeds=(tests/fixtures/inputs/*.xyz*) ;;
    npz) seeds=(tests/fixtures/inputs/*.npz) ;;
    dump) seeds=(tests/fixtures/dumps/*.lammpstrj) ;;
    config) seeds=(tests/cli/*.yaml examples/*/*.yaml tests/fixtures/*/*/config.yaml) ;;
    model) seeds=(tests/fixtures/formats/*.safetensors) ;;
    nequip) seeds=(tests/fixtures/exchange/{nequip_plain.ckpt,allegro_spline.nequip.zip}) ;;
    foundation) seeds=(tests/fixtures/sevennet/oldest.pth) ;;
    *) seeds=() ;;
    esac
    corpus=build/fuzz/corpus/$target
    mkdir -p "$corpus"
    case $target in dft | containers) "seed_$target" "$corpus" ;; esac
    for seed in "${seeds[@]}" tests/fuzz/cases/"$target"/*; do
        cp "$seed" "$corpus/${seed//\//_}"
    done
    echo "fuzz: $target for $1 seconds"
    "build/fuzz/tests/fuzz/fuzz_$target" "$corpus" -max_total_time="$1" -timeout=25 -verbosity=0 \
        -print_final_stats=1 -artifact_prefix="build/fuzz/$target-"
done
