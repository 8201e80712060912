#!/usr/bin/env bash
# Runs the Makefile's own recipes of `demo` and `install` on the build that is there. Other targets build,
# fetch or measure for minutes, so they only have to exist.
target=build
for word in "$@"; do
    [[ $word == *=* || $word == -* ]] && continue
    target=$word
    grep -q "^$target:" Makefile || { echo "make has no target $target" >&2 && exit 2; }
done
if [[ $target == install && " $* " != *" PREFIX=$HOME/"* ]]; then
    echo "the tests install only below their own folder: give PREFIX=\$HOME/..." >&2
    exit 2
fi
if [[ $target == demo || $target == install ]]; then
    exec "$REAL_MAKE" --old-file build SETUP=: MAKE=: TOOLS= "$@"
fi
