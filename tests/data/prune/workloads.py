"""Runs work of each kind that PyTorch and CuPy give to the GPU, and prints a hash of each result.
It fails if a CUDA library comes from another environment than PyTorch does."""

import hashlib
import importlib.util
import os
import re
from pathlib import Path

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.nn.attention import SDPBackend, sdpa_kernel  # noqa: E402

FLOATS = (torch.float32, torch.float16, torch.bfloat16)


def random(*shape, dtype=torch.float32):
    return torch.randn(*shape, device="cuda").to(dtype)


def products():
    for dtype in (*FLOATS, torch.float64, torch.complex64):
        for m, k, n in (1024, 1024, 1024), (33, 517, 129), (1, 4096, 4096):
            yield random(m, k, dtype=dtype) @ random(k, n, dtype=dtype)
        yield torch.bmm(random(8, 64, 96, dtype=dtype), random(8, 96, 32, dtype=dtype))
    for dtype in FLOATS:
        yield functional.linear(*(random(*shape, dtype=dtype) for shape in [(256, 512)] * 2))
    yield torch._int_mm(random(64, 64, dtype=torch.int8), random(64, 64, dtype=torch.int8))


def convolutions():
    for dtype in FLOATS:
        for dimensions in 1, 2, 3:
            x = random(4, 16, *[24] * dimensions, dtype=dtype).requires_grad_()
            w = random(32, 16, *[3] * dimensions, dtype=dtype).requires_grad_()
            y = getattr(functional, f"conv{dimensions}d")(x, w, padding=1)
            yield from (y, *torch.autograd.grad(y.square().sum(), (x, w)))
    yield torch.nn.LSTM(32, 64, 2).cuda()(random(10, 4, 32))[0]


def attention():
    inputs = [random(2, 8, 256, 64, dtype=torch.float16) for _ in range(3)]
    for name in "FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION", "MATH":
        with sdpa_kernel(getattr(SDPBackend, name)):
            yield functional.scaled_dot_product_attention(*inputs, is_causal=True)


def fft():
    for size in 1024, 1000, 1009, 3 * 7 * 11:
        yield torch.fft.fft(random(16, size, dtype=torch.complex64))
        yield torch.fft.rfft(random(16, size, dtype=torch.float64))
    yield torch.fft.fftn(random(32, 48, 20))


def linear_algebra():
    for dtype in torch.float32, torch.float64:
        a = random(200, 200, dtype=dtype)
        positive = a @ a.T + torch.eye(200, device="cuda")
        yield from (torch.linalg.cholesky(positive), torch.linalg.solve(positive, a), a.inverse())
        yield from (*torch.linalg.qr(a), *torch.linalg.svd(a), *torch.linalg.eigh(positive))


def random_numbers():
    yield from (torch.rand(10**5, device="cuda"), torch.randperm(10**5, device="cuda"))
    yield from (functional.dropout(random(1000)), random(10**5).sort()[0])


def training():
    model = torch.nn.Sequential(
        torch.nn.Conv1d(16, 16, 3, padding=1),
        torch.nn.BatchNorm1d(16),
        torch.nn.TransformerEncoderLayer(64, 4, 128, batch_first=True),
    ).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(3):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            model(random(8, 16, 64)).square().mean().backward()
        optimizer.step()
    yield from model.parameters()


def cupy_arrays():
    import cupy

    a = cupy.random.RandomState(1).standard_normal((200, 200))
    results = [a @ a, cupy.fft.fft2(a), cupy.linalg.inv(a), cupy.sort(a.ravel()), a.sum()]
    results.append(cupy.random.default_rng(1).standard_normal(1000))
    yield from (torch.from_dlpack(cupy.ascontiguousarray(result)) for result in results)


torch.use_deterministic_algorithms(True, warn_only=True)  # or cuDNN's attention is refused
works = [products, convolutions, attention, fft, linear_algebra, random_numbers, training]
for work in works + [cupy_arrays] * bool(importlib.util.find_spec("cupy")):
    torch.manual_seed(0)
    digest = hashlib.sha256()
    for result in work():
        digest.update(result.detach().resolve_conj().flatten().view(torch.uint8).cpu().numpy())
    print(work.__name__, digest.hexdigest())

packages = str(Path(torch.__file__).resolve().parent.parent)
maps = Path("/proc/self/maps").read_text()
loaded = set(re.findall(r"/\S*/lib(?:cublas|cudnn|cufft|curand|cusolver|torch_cuda)\S*", maps))
assert loaded and all(path.startswith(packages) for path in loaded), loaded
