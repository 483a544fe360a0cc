#!/bin/sh
# What `fatrt trace` costs. docs/performance.md has the methods.
# usage: trace.sh DIRECTORY FATRT [PYTHON_WITH_TORCH]
set -eu
sources=$(cd "$(dirname "$0")" && pwd)
. "$sources/compare.sh"
cd "$1"
fatrt=$2 python=${3:-}

alone() { "$@"; }
traced() { "$fatrt" trace --error-exitcode 1 ${blame:-} -- "$@" 2>said || { cat said >&2; return 1; }; }
blamed() { (blame=--blame && traced "$@"); }
blocking() { CUDA_LAUNCH_BLOCKING=1 "$@"; }
sanitized() { compute-sanitizer --log-file said --error-exitcode 1 "$@"; }

# Runs a command that prints a time first: in rounds of alone, traced and blamed, and then once in each
# of the peers' ways, which are far slower.
# usage: measure TITLE UNIT ROUNDS COUNT PEERS_COUNT COMMAND..., where the word COUNT stands for a count
measure() {
    title=$1 unit=$2 rounds=$3 count=$4 peers_count=$5
    shift 5
    time_of() {
        way=$1 n=$2
        shift 2
        for word; do
            shift
            [ "$word" = COUNT ] && set -- "$@" "$n" || set -- "$@" "$word"
        done
        "$way" "$@" | cut -d' ' -f1
    }
    for _ in $(seq "$rounds"); do
        echo "$(time_of alone "$count" "$@") $(time_of traced "$count" "$@") $(time_of blamed "$count" "$@")"
    done >rounds
    cut -d' ' -f1,2 rounds | compare "$title" traced "$unit"
    cut -d' ' -f1,3 rounds | compare "" --blame "$unit"
    [ "$peers_count" != 0 ] || return 0
    base=$(cut -d' ' -f1 rounds | sort -g | sed -n "$(((rounds + 1) / 2))p")
    echo "$base $(time_of blocking "$peers_count" "$@")" | compare "" CUDA_LAUNCH_BLOCKING=1 "$unit"
    slowest=$(time_of sanitized "$peers_count" "$@" 2>/dev/null)
    if [ -n "$slowest" ]; then
        echo "$base $slowest" | compare "" compute-sanitizer "$unit"
    else
        echo "  compute-sanitizer: skipped, it is missing or does not run on this GPU"
    fi
}

# A title, the peers' count, and the library to launch through.
launches() {
    if ./launch_many 1 ${3:-} >/dev/null 2>&1; then
        measure "$1" ns "${ROUNDS:-15}" 101 "$2" ./launch_many COUNT ${3:-}
    else
        echo "  $1: skipped, it needs an NVIDIA GPU${3:+ and nvcc}"
    fi
}

launches cuLaunchKernel 0
launches "<<<>>>, static cudart" 21 ./launch_alone.so
launches "<<<>>>, shared cudart" 0 ./launch_shared.so
if ./launch_many 1 >/dev/null; then
    result=$(blamed ./launch_many 5000)
    echo "  2 million launches with --blame: it grew by ${result#* } KiB after the first tenth"
fi

has_torch "$python" || exit 0
measure "a training step" ms 3 200 8 "$python" -W ignore "$sources/train_step.py" COUNT
