#!/bin/sh
# Times fatrt beside cuobjdump on two cores. The commands take turns, and each figure is the median
# of five. Each OTHER is a library whose cubins cuobjdump finds all of, as it does not in the first.
# usage: inspect.sh FATRT CUOBJDUMP LIBRARY [OTHER...]
set -eu
fatrt=$1 cuobjdump=$2 library=$3
shift 3
if [ ! -x "$cuobjdump" ] || [ ! -f "$library" ] || [ ! -x /usr/bin/time ]; then
    echo "  skipped: it needs cuobjdump, libcublasLt and GNU time"
    exit 0
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cores=$(taskset -cp $$ | sed 's/.*: //' | awk -F '[,-]' '{ print $1 "," ($0 ~ /^[0-9]+-/ ? $1 + 1 : $NF) }')

# Appends the milliseconds and the peak KiB of a command to the file named first.
measure() {
    log=$work/$1
    shift
    start=$(date +%s%N)
    taskset -c "$cores" /usr/bin/time -f %M -o "$work/peak" "$@" >/dev/null
    echo "$((($(date +%s%N) - start) / 1000000)) $(cat "$work/peak")" >>"$log"
}

median() {
    sort -n "$work/$1" | sed -n 3p
}

mkdir "$work/ten"
for copy in $(seq 10); do cp "$library" "$work/ten/$copy.so"; done
sync
for _ in $(seq 5); do
    measure list "$fatrt" list "$library"
    measure lelf "$cuobjdump" -lelf "$library"
    measure kernels "$fatrt" list --kernels --json "$library"
    measure symbols "$cuobjdump" -symbols "$library"
    measure directory "$fatrt" list "$work/ten"
done
row='{ printf "  %-23s %5d ms %5d MB   %-18s %5d ms %5d MB   %.1f\n", a, $1, $2 * 1024 / 1e6, b, $3, $4 * 1024 / 1e6, $3 / $1 }'
echo "$(median list) $(median lelf)" | awk -v a=list -v b='cuobjdump -lelf' "$row"
echo "$(median kernels) $(median symbols)" | awk -v a='list --kernels --json' -v b='cuobjdump -symbols' "$row"
echo "$(median list) $(median directory)" | awk -v a=list -v b='list of ten copies' "$row"
for other; do
    rm "$work/kernels" "$work/symbols"
    for _ in $(seq 5); do
        measure kernels "$fatrt" list --kernels --json "$other"
        measure symbols "$cuobjdump" -symbols "$other"
    done
    echo "$(median kernels) $(median symbols)" |
        awk -v a="--kernels $(basename "${other%%.so*}")" -v b='cuobjdump -symbols' "$row"
done
