#!/usr/bin/env bash
# The real command, but that training with no config gets one second, whatever time the page gives it.
arguments=()
while (($#)); do
    case $1 in
    --time) shift ;;
    --time=*) ;;
    *) arguments+=("$1") ;;
    esac
    shift
done
if [[ ${arguments[0]} == train && ${arguments[1]} =~ \.(xyz|extxyz|npz)(\.[a-z0-9]+)?$ ]]; then
    arguments+=(--time 1s)
fi
exec -a lockstep "$LOCKSTEP" "${arguments[@]}"
