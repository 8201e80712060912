#!/usr/bin/env bash
# The real command, but that training with no config gets four steps, whatever time the page gives it.
if [[ $1 == train && $2 =~ \.(xyz|extxyz|npz)(\.[a-z0-9]+)?$ ]]; then
    set -- "$@" trainer.max_steps=4
fi
exec -a lockstep "$LOCKSTEP" "$@"
