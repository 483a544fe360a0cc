"""Launches saxpy.ptx on PyTorch's tensors and stream, through libfatrt.so and ctypes.

usage: python3 with_pytorch.py build/lib/libfatrt.so samples/saxpy/saxpy.ptx
"""

import ctypes
import os
import sys
from ctypes import POINTER, byref, c_float, c_size_t, c_uint32, c_uint64, c_void_p

import torch

BACKEND_CUDA = 1
BORROW = 0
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
    """y += a * x, on the stream that is current in PyTorch."""

    def __init__(self, library: str, ptx: str) -> None:
        self.fatrt = ctypes.CDLL(os.path.abspath(library))
        self.fatrt.fatrt_error_message.restype = ctypes.c_char_p
        self.context, self.module, self.kernel = Handle(), Handle(), Handle()
        self.call("context_primary", BACKEND_CUDA, torch.cuda.current_device(), byref(self.context))
        self.call("module_load_file", self.context, os.fsencode(ptx), None, byref(self.module))
        self.call("module_kernel", self.module, self.context, b"saxpy", byref(self.kernel))

    def call(self, name: str, *args: object) -> None:
        if getattr(self.fatrt, "fatrt_" + name)(*args) != 0:
            raise RuntimeError(self.fatrt.fatrt_error_message().decode(errors="replace"))

    def __call__(self, a: float, x: torch.Tensor, y: torch.Tensor) -> None:
        stream = Handle()
        native = c_void_p(torch.cuda.current_stream().cuda_stream)
        self.call("stream_adopt", self.context, native, BORROW, byref(stream))
        values = [c_uint32(x.numel()), c_float(a), c_void_p(x.data_ptr()), c_void_p(y.data_ptr())]
        launch = Launch(
            struct_size=ctypes.sizeof(Launch),
            grid=((x.numel() + 255) // 256, 1, 1),
            block=(256, 1, 1),
            stream=stream,
            args=(c_void_p * 4)(*map(ctypes.addressof, values)),
            arg_count=4,
            arg_sizes=(c_size_t * 4)(*map(ctypes.sizeof, values)),
        )
        try:
            self.call("kernel_launch", self.kernel, self.context, byref(launch))
        finally:
            self.call("stream_destroy", stream)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    saxpy = Saxpy(sys.argv[1], sys.argv[2])
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.arange(100_000, dtype=torch.float32, device="cuda")
        y = torch.ones_like(x)
        saxpy(2.0, x, y)
        if not torch.equal(y, 2 * x + 1):
            sys.exit("wrong result")
    print("ok: fatrt and PyTorch")


if __name__ == "__main__":
    main()
