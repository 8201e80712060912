# shellcheck shell=bash
# Named steps, in the foreground or the background. `conclude` waits for all, and fails if any has failed.

logs=$(mktemp -d)
declare -A running=()
results=()
failures=0

end_steps() {
    local group
    for group in "${running[@]}"; do kill -- "-$group" 2>/dev/null || true; done
    rm -rf "$logs"
}
trap end_steps EXIT

timed() {
    local status=0 TIMEFORMAT="from ${SECONDS}s for %0Rs, with %0U+%0Ss of CPU"
    # Only the line of `time` goes to the file. The subshell keeps other steps, which end meanwhile, out of the count.
    (time "${@:2}" 2>&3 3>&-) 3>&2 2>"$logs/$1.time" || status=$?
    return $status
}

record() {
    local verdict=passed
    if (($2 != 0)); then verdict=FAILED failures=$((failures + 1)); fi
    results+=("$(printf '%-16s %s %s' "$1" $verdict "$(cat "$logs/$1.time" 2>/dev/null)")")
    return "$2"
}

# step NAME COMMAND...
step() {
    local status=0
    echo "ci: $1"
    timed "$@" || status=$?
    record "$1" $status
}

# start NAME COMMAND... runs it in a process group of its own. `finish NAME` waits, and shows its output.
start() {
    set -m
    timed "$@" &>"$logs/$1" </dev/null &
    running[$1]=$!
    set +m
}

finish() {
    local status=0
    echo "ci: $1"
    wait "${running[$1]}" || status=$?
    unset "running[$1]"
    cat "$logs/$1"
    record "$1" $status
}

conclude() {
    local name
    for name in "${!running[@]}"; do finish "$name" || true; done
    printf 'ci: %s\n' "${results[@]}"
    ((failures == 0))
}
