#!/bin/sh
# Lowers a program, and runs it linked ahead of time and then, unless WITHOUT_LIBMLIR is set,
# under mlir-runner, each RUNS times. Each run must print the program's PRINTS lines and nothing else.
# usage: run.sh PROGRAM.mlir PIPELINE FORMAT [RUNS], with $MLIR_BIN, $BUILD and $CUDA_HOME set
set -eu
program=$1 format=$3 runs=${4:-1}
PATH=$MLIR_BIN:$PATH
export CUDA_ROOT="$CUDA_HOME"

rest="gpu-to-llvm,reconcile-unrealized-casts,gpu-module-to-binary{format=$format}"
rest="$rest,async-to-async-runtime,async-runtime-ref-counting,convert-async-to-llvm,convert-vector-to-llvm"
rest="$rest,convert-func-to-llvm,convert-arith-to-llvm,convert-cf-to-llvm,reconcile-unrealized-casts"
vendor=cuda
case $2 in
plain) passes="-gpu-lower-to-nvvm-pipeline=cubin-chip=sm_90 cubin-features=+ptx80 cubin-format=$format" ;;
async)
    passes="gpu.module(convert-gpu-to-nvvm),nvvm-attach-target{chip=sm_90 features=+ptx80}"
    passes="-pass-pipeline=builtin.module($passes,func.func(gpu-async-region),$rest)"
    ;;
sparse)
    passes="-sparsifier=enable-runtime-library=true enable-gpu-libgen gpu-triple=nvptx64-nvidia-cuda"
    passes="$passes gpu-chip=sm_90 gpu-features=+ptx80 gpu-format=$format"
    ;;
rocm)
    passes="-pass-pipeline=builtin.module(gpu.module(convert-gpu-to-rocdl),rocdl-attach-target{chip=gfx90a abi=400},$rest)"
    vendor=rocm
    mkdir -p llvm/bin
    ln -sf "$LLD" llvm/bin/ld.lld
    export ROCM_PATH="$PWD"
    ;;
esac
mlir-opt "$program" "$passes" -o lowered.mlir

support=$(cd "$MLIR_BIN/../lib" && pwd)
set -- "$BUILD/lib/libfatrt-mlir-$vendor.so" "$support"/libmlir_c_runner_utils.so.* "$support"/libmlir_async_runtime.so.*
mlir-translate --mlir-to-llvmir lowered.mlir | opt -passes='default<O0>' | llc -relocation-model=pic -filetype=obj -o program.o
objcopy --redefine-sym main=mlir_main program.o # since it returns nothing
echo 'void mlir_main(void); int main(void) { mlir_main(); }' >main.c
if [ -n "${WITHOUT_LIBMLIR:-}" ]; then # which the support libraries need
    set -- "$1"
    cat >>main.c <<'END'
#include <stdio.h>
void printI64(long value) { printf("%ld", value); }
void printU64(unsigned long value) { printf("%lu", value); }
void printNewline(void) { puts(""); }
END
fi
cc main.c program.o "$@" -Wl,-rpath,"$BUILD/lib:$support" -o program

sed -n 's|^// PRINTS: ||p' "$program" >wanted
test -s wanted
for _ in $(seq "$runs"); do
    ./program >got 2>&1 || echo "status $?" >>got
    diff wanted got
    [ -z "${WITHOUT_LIBMLIR:-}" ] || continue
    mlir-runner -O0 lowered.mlir --entry-point-result=void --shared-libs="$1,$2,$3" >got 2>&1 || echo "status $?" >>got
    diff wanted got
done
