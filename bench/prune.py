"""Measures `fatrt prune` on a PyTorch environment, beside `cp -a`, and on static archives, beside
nvprune. docs/performance.md has the method.

usage: prune.py FATRT NVCC NVPRUNE [ARCHIVE...], where NVCC and NVPRUNE may be empty"""

import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROUNDS = int(os.environ.get("ROUNDS", "3"))


class Run(NamedTuple):
    seconds: float
    megabytes: float


def run(command: list[str], output: Path) -> Run:
    subprocess.run(["rm", "-rf", output], check=True)
    os.sync()
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return Run(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def take_turns(peer: list[str], theirs: Path, fatrt: list[str], ours: Path) -> tuple[Run, Run]:
    """The medians of both, after a round that fills the page cache."""
    rounds = [(run(peer, theirs), run(fatrt, ours)) for _ in range(ROUNDS + 1)][1:]
    first, second = (Run(*map(statistics.median, zip(*runs))) for runs in zip(*rounds))
    return first, second


def size_of(directory: Path) -> int:
    return sum(path.lstat().st_size for path in directory.rglob("*") if not path.is_dir())


def measure_environment(fatrt: str, work: Path) -> None:
    torch = importlib.util.find_spec("torch")
    if not torch or not torch.origin:
        print("  PyTorch: skipped, it is not installed")
        return
    packages = Path(torch.origin).parent.parent
    copied, pruned = work / "copied", work / "pruned"
    copy, prune = take_turns(
        ["cp", "-a", str(packages), str(copied)],
        copied,
        [fatrt, "prune", "--gpu", "sm_90", "--vendor", "-o", str(pruned), str(packages)],
        pruned,
    )
    listed = subprocess.run([fatrt, "list", "--json", packages], capture_output=True, check=True)
    paths = [Path(file["path"]) for file in json.loads(listed.stdout)["files"]]
    with_code = sum(path.stat().st_size for path in paths if path.is_file())
    whole = size_of(copied)
    saved = whole - size_of(pruned)
    print(
        f"  saved {saved / 1e6:.0f} MB: {saved / with_code:.1%} of the {with_code / 1e6:.0f} MB of"
        f" files with GPU code, {saved / whole:.1%} of all {whole / 1e6:.0f} MB"
    )
    print(
        f"  prune {prune.seconds:.1f} s   cp -a {copy.seconds:.1f} s  "
        f" {prune.seconds / copy.seconds:.2f}   {prune.megabytes:.0f} MB of memory"
    )


def measure_archive(fatrt: str, nvprune: str, archive: str, work: Path) -> None:
    """nvprune keeps only the targets that it is given, and an H100 loads those two."""
    theirs, ours = work / "theirs.a", work / "ours.a"
    targets = [f"-gencode=arch=compute_{target},code=sm_{target}" for target in ("90", "90a")]
    peer, prune = take_turns(
        [nvprune, *targets, "-o", str(theirs), archive],
        theirs,
        [fatrt, "prune", "--gpu", "sm_90", "--vendor", "-o", str(ours), archive],
        ours,
    )
    size, peer_size = ours.stat().st_size, theirs.stat().st_size
    print(
        f"  {Path(archive).name:22} {size / 1e6:.2f} MB in {prune.seconds:.2f} s   nvprune"
        f" {peer_size / 1e6:.2f} MB in {peer.seconds:.2f} s   size {size / peer_size:.4f}"
        f"   time {prune.seconds / peer.seconds:.2f}"
    )


def measure_compiled_ptx(fatrt: str, nvcc: str, work: Path) -> None:
    """Times a program's first start, when the driver has nothing in its cache."""
    source = Path(__file__).parent.parent / "tests/data/prune/sum.cu"
    main, jit, compiled = work / "main.c", work / "jit", work / "compiled"
    main.write_text("int print_sum(void); int main(void) { return print_sum(); }")
    build = [nvcc, "-DSLOW_TO_COMPILE", "-arch=compute_75", str(source), str(main), "-o", str(jit)]
    prune = [fatrt, "prune", "--gpu", "native", "--compile-ptx", "-o", str(compiled), str(jit)]
    if not nvcc or any(subprocess.run(c, capture_output=True).returncode for c in (build, prune)):
        print("  --compile-ptx: skipped, it needs nvcc and an NVIDIA GPU")
        return
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    before, after = take_turns([str(jit)], work / "none", [str(compiled)], work / "none")
    print(
        f"  first start with --compile-ptx {after.seconds:.2f} s   with the JIT"
        f" {before.seconds:.2f} s   {after.seconds / before.seconds:.2f}"
    )


def main() -> None:
    fatrt, nvcc, nvprune, *archives = sys.argv[1:]
    with tempfile.TemporaryDirectory() as work:
        measure_environment(fatrt, Path(work))
        measure_compiled_ptx(fatrt, nvcc, Path(work))
        for archive in archives if nvprune else []:
            measure_archive(fatrt, nvprune, archive, Path(work))
    if not nvprune or not archives:
        print("  static archives: skipped, they need nvprune and the toolkit's static libraries")


if __name__ == "__main__":
    main()
