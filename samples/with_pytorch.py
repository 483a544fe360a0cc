"""Launches saxpy.ptx on PyTorch's tensors and stream, with the binding of with_ctypes.py.

usage: python3 with_pytorch.py build/lib/libfatrt.so samples/saxpy/saxpy.ptx
"""

import sys
from ctypes import byref, c_void_p

import torch
import with_ctypes
from with_ctypes import Handle

BORROW = 0


class Saxpy(with_ctypes.Saxpy):
    """y += a * x, on the stream that is current in PyTorch."""

    def __call__(self, a: float, x: torch.Tensor, y: torch.Tensor) -> None:
        stream = Handle()
        native = c_void_p(torch.cuda.current_stream().cuda_stream)
        self.call("stream_adopt", self.context, native, BORROW, byref(stream))
        try:
            self.launch(x.numel(), a, x.data_ptr(), y.data_ptr(), stream.value)
        finally:
            self.call("stream_destroy", stream)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    saxpy = Saxpy(sys.argv[1], sys.argv[2], torch.cuda.current_device())
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.arange(100_000, dtype=torch.float32, device="cuda")
        y = torch.ones_like(x)
        saxpy(2.0, x, y)
        if not torch.equal(y, 2 * x + 1):
            sys.exit("wrong result")
    print("ok: fatrt and PyTorch")


if __name__ == "__main__":
    main()
