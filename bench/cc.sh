#!/bin/sh
# What `fatrt cc` costs. docs/performance.md has the methods.
# usage: cc.sh DIRECTORY FATRT CUDA_LIBDIR, after run.sh
set -eu
. "$(dirname "$0")/compare.sh"
cd "$1"
fatrt=$2 libdir=$3

registration() {
    "$1" <module.fatbin | awk '{ print ($1 + $2) / 1e6 }'
}

for _ in $(seq 41); do
    echo "$(registration ./register_cudart) $(registration ./register_cc)"
done | compare registration "with fatrt cc" ms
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
    compare "link of $(($(wc -c <large) / 1000000)) MB, $linker" "with fatrt cc" ms <links
done
rm -f large*
