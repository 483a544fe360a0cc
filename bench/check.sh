#!/bin/sh
# Times `fatrt check` of a Python environment beside reading its files once, on two cores. The two take
# turns, and each figure is the median of five. usage: check.sh FATRT PYTHON
set -eu
fatrt=$1
if ! packages=$("$2" -c 'import importlib.util as u, os
print(os.path.dirname(u.find_spec("torch").submodule_search_locations[0]))' 2>/dev/null); then
    echo "  skipped: it needs PyTorch"
    exit 0
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cores=$("$2" -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2], sep=",")')

# Appends the milliseconds of a command to the file named first.
measure() {
    log=$work/$1
    shift
    start=$(date +%s%N)
    taskset -c "$cores" "$@" >/dev/null
    echo "$((($(date +%s%N) - start) / 1000000))" >>"$log"
}

measure first find "$packages" -type f -exec cat {} +
for _ in $(seq 5); do
    measure read find "$packages" -type f -exec cat {} +
    measure check "$fatrt" check --gpu sm_90 "$packages"
done
echo "$(du -sb "$packages" | cut -f1) $(sort -n "$work/check" | sed -n 3p) $(sort -n "$work/read" | sed -n 3p)" |
    awk '{ printf "  %.1f GB   check %d ms   cat %d ms   %.2f\n", $1 / 1e9, $2, $3, $2 / $3 }'
