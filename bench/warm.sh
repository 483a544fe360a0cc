#!/bin/sh
# What `fatrt warm` costs. docs/performance.md has the methods.
# usage: warm.sh DIRECTORY FATRT [PYTHON_WITH_TORCH]
set -eu
sources=$(cd "$(dirname "$0")" && pwd)
. "$sources/compare.sh"
cd "$1"
fatrt=$2 python=${3:-}
export CUDA_MODULE_LOADING=LAZY
rm -f launch.warm model.warm

if "$fatrt" warm --record launch.warm -- ./launch_many 1 ./launch_alone.so >/dev/null 2>&1; then
    for _ in $(seq "${ROUNDS:-15}"); do
        alone=$(./launch_many 101 ./launch_alone.so)
        warmed=$("$fatrt" warm launch.warm -- ./launch_many 101 ./launch_alone.so 2>said)
        echo "${alone% *} ${warmed% *}"
    done | compare "<<<>>>, static cudart" warmed ns
else
    echo "  a launch: skipped, it needs an NVIDIA GPU and nvcc"
fi

# Prints the milliseconds to the end of the first pass, the MiB and the results.
first_pass() {
    start=$(date +%s%3N)
    "$@" "$python" -W ignore "$sources/first_pass.py" | { read -r end rest && echo "$((end - start)) $rest"; }
}

has_torch "$python" || exit 0
first_pass "$fatrt" warm --record model.warm -- >/dev/null 2>said
for _ in 1 2 3; do
    echo "$(first_pass env) $(first_pass "$fatrt" warm model.warm -- 2>said)"
done >rounds
eager=$(first_pass env CUDA_MODULE_LOADING=EAGER)
cut -d' ' -f1,4 rounds | compare "start and a first pass" warmed ms
awk -v eager="$eager" '{ print $1, eager + 0 }' rounds | compare "" eager ms
{ tr '\n' ' ' <rounds && echo "$eager"; } | awk '{
    printf "  extra GPU memory: warmed %d MiB  eager %d MiB  %.3f\n", $5 - $2, $20 - $2, ($5 - $2) / ($20 - $2)
    for (i = 6; i <= NF; i += 3) differ += $i != $3
    print "  the results are " (differ ? "NOT the same" : "the same") }'
sed 's/^[^:]*: /  /' said
