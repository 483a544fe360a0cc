"""Wraps standard input in a container that the compilers in images.mk do not write.

usage: wrap.py bundle-v1-zlib|fatbin-no-nul <INPUT >OUTPUT
"""

import hashlib
import struct
import sys
import zlib


def bundle_v1_zlib(bundle: bytes) -> bytes:
    """Compresses an offload bundle with zlib, under version 1 of the header."""
    version, method_zlib = 1, 0
    header = struct.pack("<4sHHI", b"CCOB", version, method_zlib, len(bundle))
    return header + hashlib.md5(bundle).digest()[:8] + zlib.compress(bundle)


def fatbin_no_nul(ptx: bytes) -> bytes:
    """Makes a fatbin of PTX 9.0 for sm_90a, whose text fills its entry and has no NUL."""
    text = b" " * (-len(ptx) % 8) + ptx
    fields = (
        ("H", 1),  # the kind is PTX
        ("H", 0x101),  # the entry's version
        ("I", 80),  # the size of these fields
        ("Q", len(text)),
        ("I", 0),  # the compressed size
        ("I", 64),  # the offset of the two fields that locate the options
        ("H", 0),  # the minor PTX version
        ("H", 9),  # the major PTX version
        ("I", 90),  # the architecture
        ("I", 0),  # the name's offset
        ("I", 0),  # the name's size
        ("Q", 0x100011),  # the flags for 64 bits, Linux and the suffix "a"
        ("Q", 0),  # unused
        ("Q", 0),  # the uncompressed size
        ("I", 72),  # the options' offset
        ("I", 0),  # the options' size
        ("Q", 0),  # padding
    )
    entry = b"".join(struct.pack("<" + code, value) for code, value in fields) + text
    magic, version, header_size = 0xBA55ED50, 1, 16
    return struct.pack("<IHHQ", magic, version, header_size, len(entry)) + entry


if __name__ == "__main__":
    wrappers = {"bundle-v1-zlib": bundle_v1_zlib, "fatbin-no-nul": fatbin_no_nul}
    sys.stdout.buffer.write(wrappers[sys.argv[1]](sys.stdin.buffer.read()))
