"""Compiles a Triton kernel ahead of time, which needs no GPU.

python3 compile.py sm_90 .
fatrt embed --name rows -o rows.c row_sums.cubin row_sums.ptx
cc -I. main.c rows.c $(pkg-config --cflags --libs fatrt) -o rows
"""

import argparse
import re
import shutil
from pathlib import Path

import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, compile
from triton.runtime.jit import jit


def row_sums(
    sums: tl.tensor, matrix: tl.tensor, columns: tl.tensor, scale: tl.tensor, WIDTH: tl.constexpr
) -> None:
    """Each program sums one row. Its warps add up their parts in shared memory."""
    row = tl.program_id(0)
    column = tl.arange(0, WIDTH)
    values = tl.load(matrix + row * columns + column, mask=column < columns, other=0.0)
    tl.store(sums + row, scale * tl.sum(values))


def gpu_target(name: str) -> GPUTarget:
    match = re.fullmatch(r"sm_(\d+)", name)
    if not match:
        raise argparse.ArgumentTypeError(f"{name} is not a target such as sm_90")
    return GPUTarget("cuda", int(match[1]), 32)


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes row_sums.cubin, .ptx and .json.")
    parser.add_argument("target", type=gpu_target, help="such as sm_90")
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()

    types = {"sums": "*fp32", "matrix": "*fp32", "columns": "i32", "scale": "fp32"}
    source = ASTSource(jit(row_sums), {**types, "WIDTH": "constexpr"}, {"WIDTH": 1024})
    kernel = compile(source, target=arguments.target, options={"num_warps": 8})

    # The JSON has the block and the shared memory. The PTX has the parameters' types.
    arguments.directory.mkdir(parents=True, exist_ok=True)
    for name in ("row_sums.cubin", "row_sums.ptx", "row_sums.json"):
        shutil.copyfile(kernel.metadata_group[name], arguments.directory / name)


if __name__ == "__main__":
    main()
