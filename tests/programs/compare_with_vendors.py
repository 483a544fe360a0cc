"""Compares fatrt with cuobjdump and llvm-objdump: it must find every image that they find, with the
same bytes and the same kernels. usage: compare_with_vendors.py FILE..."""

import collections
import hashlib
import json
import os
import pathlib
import subprocess
import sys
import tempfile


def run(*command: str, directory: pathlib.Path) -> str:
    return subprocess.run(command, cwd=directory, capture_output=True, text=True).stdout


def digest(path: pathlib.Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def nvidia(directory: pathlib.Path) -> tuple[list[pathlib.Path], list[str]]:
    run(os.environ["CUOBJDUMP"], "-all", "-xelf", "all", "input", directory=directory)
    symbols = run(os.environ["CUOBJDUMP"], "-all", "-symbols", "input", directory=directory)
    rows = [line.split() for line in symbols.splitlines() if "STO_ENTRY" in line]
    return list(directory.glob("*.cubin")), [row[-1] for row in rows if row[-2] != "U"]


def amd(directory: pathlib.Path) -> tuple[list[pathlib.Path], list[str]]:
    objdump = os.environ["LLVM_OBJDUMP"]
    run(objdump, "--offloading", "input", directory=directory)
    files = [f for f in directory.glob("input.*amdhsa*") if f.read_bytes()[:4] == b"\x7fELF"]
    symbols = "".join(run(objdump, "-T", file.name, directory=directory) for file in files)
    return files, [line.split()[-1][:-3] for line in symbols.splitlines() if line.endswith(".kd")]


def compare(path: str, directory: pathlib.Path) -> bool:
    fatrt = os.environ["FATRT"]
    (directory / "input").symlink_to(os.path.abspath(path))
    listing = subprocess.run([fatrt, "list", "--kernels", "--json", path], stdout=subprocess.PIPE)
    files = json.loads(listing.stdout)["files"]
    images = [i for f in files for i in f["images"] if i["kind"] in ("cubin", "amdgpu")]
    extract = ("extract", "-o", "ours", "--kind", "cubin,amdgpu", "input")
    written = run(fatrt, *extract, directory=directory)
    hashes = [digest(directory / name) for name in written.splitlines()]
    their_files, their_kernels = (a + b for a, b in zip(nvidia(directory), amd(directory)))
    theirs = collections.Counter(digest(file) for file in their_files)
    missing = theirs - collections.Counter(hashes)
    kernels: collections.Counter[str] = collections.Counter()
    for image, image_hash in zip(images, hashes):
        if theirs[image_hash] > 0:
            theirs[image_hash] -= 1
            kernels.update(kernel["name"] for kernel in image["kernels"])
    same = listing.returncode == 0 and not missing and kernels == collections.Counter(their_kernels)
    print(
        f"{'ok' if same else 'DIFFERENT'} {os.path.basename(path)}: they find {len(their_files)} "
        f"images with {len(their_kernels)} kernels, and fatrt finds {len(images)} images",
        flush=True,
    )
    return same


def main() -> int:
    results = []
    for path in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as directory:
            results.append(compare(path, pathlib.Path(directory)))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
