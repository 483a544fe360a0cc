#!/bin/sh
# What `fatrt cc` costs. docs/performance.md has the methods.
# usage: cc.sh FOLDER FATRT CUDA_LIBDIR, after run.sh
set -eu
cd "$1"
fatrt=$2 libdir=$3

# Reads pairs of figures, and prints the median of each and of their ratios.
compare() {
    awk '{ print $1, $2, $2 / $1 }' >runs
    for column in 1 2 3; do
        cut -d' ' -f"$column" runs | sort -g | sed -n "$((($(wc -l <runs) + 1) / 2))p"
    done | xargs printf "  %-22s alone %7.1f ms  with fatrt cc %7.1f ms  %.3f\n" "$1"
}

registration() {
    "$1" <module.fatbin | awk '{ print ($1 + $2) / 1e6 }'
}

for _ in $(seq 41); do
    echo "$(registration ./register_cudart) $(registration ./register_cc)"
done | compare registration
./launch_cc ./launch_alone.so ./launch_ours.so

# 500,000 functions of 352 bytes, and a table of their addresses that needs relocating.
awk 'BEGIN {
    for (i = 0; i < 500000; i++)
        printf ".text\n.globl f%d\n.type f%d, %%function\nf%d: .fill 352, 1, %d\n.data\n.quad f%d\n", i, i, i, i % 251, i
    print ".section .note.GNU-stack, \"\", %progbits"
}' | as -o large.o
echo 'int main(void) { return 0; }' | cc -x c -c - -o large_main.o

link_time() {
    start=$(date +%s%N)
    "$@" large_main.o large.o launch_compiled.o -L"$libdir" -lcudart_static -ldl -lrt -lpthread -o large
    echo $((($(date +%s%N) - start) / 1000000))
}

for linker in bfd lld; do
    command -v "ld.$linker" >/dev/null || continue
    for _ in $(seq "$([ $linker = bfd ] && echo 3 || echo 21)"); do
        echo "$(link_time c++ -fuse-ld=$linker) $(link_time "$fatrt" cc c++ -fuse-ld=$linker)"
    done >links
    compare "link of $(($(wc -c <large) / 1000000)) MB, $linker" <links
done
rm -f large*
