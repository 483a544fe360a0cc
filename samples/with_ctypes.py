"""Loads a kernel and launches it from Python, through libfatrt.so and ctypes.

usage: python3 with_ctypes.py LIBRARY IMAGE
LIBRARY is libfatrt.so.0, or its path. IMAGE is saxpy.ptx, saxpy.hipfb or saxpy_host.so.
"""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import POINTER, byref, c_float, c_size_t, c_uint32, c_uint64, c_void_p

BACKEND_DEFAULT = 0
MEMORY_DEVICE = 0
Handle = c_uint64


class Launch(ctypes.Structure):
    """fatrt_launch, from fatrt/kernel.h."""

    _fields_ = [
        ("struct_size", c_size_t),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("cluster", c_uint32 * 3),
        ("shared_bytes", c_uint32),
        ("flags", c_uint64),
        ("stream", Handle),
        ("args", POINTER(c_void_p)),
        ("arg_count", c_size_t),
        ("arg_sizes", POINTER(c_size_t)),
    ]


class Saxpy:
    """The kernel y += a * x, on one device."""

    def __init__(self, library: str, image: str, device: int = 0) -> None:
        self.fatrt = ctypes.CDLL(library)
        self.fatrt.fatrt_error_message.restype = ctypes.c_char_p
        self.context, self.module, self.kernel = Handle(), Handle(), Handle()
        self.call("context_primary", BACKEND_DEFAULT, device, byref(self.context))
        self.call("module_load_file", self.context, os.fsencode(image), None, byref(self.module))
        self.call("module_kernel", self.module, self.context, b"saxpy", byref(self.kernel))

    def call(self, name: str, *args: object) -> None:
        if getattr(self.fatrt, "fatrt_" + name)(*args) != 0:
            raise RuntimeError(self.fatrt.fatrt_error_message().decode(errors="replace"))

    def launch(self, count: int, a: float, x: int, y: int, stream: int = 0) -> None:
        """x and y are addresses on the device, and stream is a handle's id."""
        values = (c_uint32(count), c_float(a), c_void_p(x), c_void_p(y))
        launch = Launch(
            struct_size=ctypes.sizeof(Launch),
            grid=((count + 255) // 256, 1, 1),
            block=(256, 1, 1),
            stream=stream,
            args=(c_void_p * 4)(*(ctypes.addressof(value) for value in values)),
            arg_count=4,
            arg_sizes=(c_size_t * 4)(*(ctypes.sizeof(value) for value in values)),
        )
        self.call("kernel_launch", self.kernel, self.context, byref(launch))


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    saxpy = Saxpy(sys.argv[1], sys.argv[2])
    data = (c_float * 8)(1, 2, 3, 4, 10, 20, 30, 40)
    start, size = c_size_t(0), c_size_t(ctypes.sizeof(data))
    buffer, address = Handle(), c_uint64()
    saxpy.call("buffer_alloc", saxpy.context, MEMORY_DEVICE, size, byref(buffer))
    saxpy.call("buffer_address", buffer, byref(address))
    saxpy.call("buffer_write", buffer, start, data, size)
    saxpy.launch(4, 2.0, address.value, address.value + 4 * ctypes.sizeof(c_float))
    saxpy.call("buffer_read", buffer, start, data, size)
    saxpy.call("buffer_free", buffer)
    print(*(f"{value:g}" for value in data[4:]))


if __name__ == "__main__":
    main()
