#!/bin/sh
# What `fatrt trace` costs. docs/performance.md has the methods.
# usage: trace.sh DIRECTORY FATRT [PYTHON_WITH_TORCH]
set -eu
. "$(dirname "$0")/compare.sh"
cd "$1"
fatrt=$2 python=${3:-}

traced() {
    "$fatrt" trace --error-exitcode 1 -- "$@" 2>said || { cat said >&2; return 1; }
}

# A title, and the library to launch through.
launches() {
    title=$1
    shift
    ./launch_many 1 "$@" >/dev/null 2>&1 || { echo "  $title: skipped, it needs an NVIDIA GPU${1:+ and nvcc}"; return; }
    for _ in $(seq 21); do
        alone=$(./launch_many 201 "$@") watched=$(traced ./launch_many 201 "$@")
        echo "${alone% *} ${watched% *}"
    done >pairs
    compare "$title" traced ns <pairs
}

launches cuLaunchKernel
launches "<<<>>>, static cudart" ./launch_alone.so
launches "<<<>>>, shared cudart" ./launch_shared.so
if ./launch_many 1 >/dev/null; then
    result=$(traced ./launch_many 25000)
    echo "  10 million launches: it grew by ${result#* } KiB after the first million"
fi

milliseconds() {
    start=$(date +%s%N)
    "$@" -W ignore -c "import torch; a = torch.ones(512, 512, device='$device'); (a @ a).sum().item()"
    echo $((($(date +%s%N) - start) / 1000000))
}

[ -n "$python" ] || { echo "  PyTorch: skipped, it is not installed"; exit; }
device=$("$python" -W ignore -c 'import torch; print("cuda" if torch.cuda.is_available() else "cpu")')
for _ in $(seq 9); do
    alone=$(milliseconds "$python") watched=$(milliseconds traced "$python")
    echo "$alone $watched"
done >pairs
compare "PyTorch on $device" traced ms <pairs
