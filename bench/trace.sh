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

# usage: time_of WAY BATCHES [LIBRARY]
time_of() {
    "$1" ./launch_many "$2" ${3:-} | cut -d' ' -f1
}

# Times launches in rounds of alone, traced and blamed. usage: launches TITLE [LIBRARY]
launches() {
    if ! ./launch_many 1 ${2:-} >/dev/null 2>&1; then
        echo "  $1: skipped, it needs an NVIDIA GPU${2:+ and nvcc}"
        return 1
    fi
    for _ in $(seq "${ROUNDS:-15}"); do
        echo "$(time_of alone 101 ${2:-}) $(time_of traced 101 ${2:-}) $(time_of blamed 101 ${2:-})"
    done >rounds
    cut -d' ' -f1,2 rounds | compare "$1" traced ns
    cut -d' ' -f1,3 rounds | compare "" --blame ns
}

# The peers are far slower, so each runs once, beside the median of the last rounds.
peers() {
    base=$(cut -d' ' -f1 rounds | sort -g | sed -n "$(((${ROUNDS:-15} + 1) / 2))p")
    echo "$base $(time_of blocking 21 "$1")" | compare "" CUDA_LAUNCH_BLOCKING=1 ns
    slowest=$(time_of sanitized 21 "$1" 2>/dev/null)
    if [ -n "$slowest" ]; then
        echo "$base $slowest" | compare "" compute-sanitizer ns
    else
        echo "  compute-sanitizer: skipped, it is missing or does not run on this GPU"
    fi
}

launches "<<<>>>, static cudart" ./launch_alone.so && peers ./launch_alone.so
launches "<<<>>>, shared cudart" ./launch_shared.so || true
if launches cuLaunchKernel; then
    result=$(blamed ./launch_many 5000)
    echo "  2 million launches with --blame: it grew by ${result#* } KiB after the first tenth"
fi

has_torch "$python" || exit 0
"$python" "$sources/take_turns.py" "$fatrt"
