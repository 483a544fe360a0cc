"""Short programs for `fatrt trace`. Those before the faulty ones must give the same output traced
as untraced. usage: frameworks.py NAME"""
import sys


def loader():
    import torch
    weights = torch.arange(64.0, device="cuda").reshape(8, 8)
    rows = torch.utils.data.TensorDataset(torch.arange(256.0).reshape(32, 8))
    batches = torch.utils.data.DataLoader(rows, batch_size=4, num_workers=2, pin_memory=True)
    print(sum((batch.cuda() @ weights).sum().item() for batch, in batches))


def profiler():
    import torch
    ones = torch.ones(64, 64, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        print((ones @ ones).sum().item())
    assert any(event.device_time_total > 0 for event in profile.key_averages())


def rank():
    import torch
    torch.distributed.init_process_group("gloo")
    total = torch.ones(4, device="cuda")
    torch.distributed.all_reduce(total)
    if torch.distributed.get_rank() == 0:
        print(total.tolist())
    torch.distributed.destroy_process_group()


def torchrun():
    import subprocess
    subprocess.run([sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2",
                    "--master-addr=127.0.0.1", __file__, "rank"], check=True)


def model_and_batch():
    import torch
    torch.manual_seed(0)
    layers = [torch.nn.Linear(16, 32), torch.nn.GELU(), torch.nn.Linear(32, 4)]
    return torch.nn.Sequential(*layers).cuda(), torch.randn(8, 16, device="cuda")


def train(model, batch):
    import torch
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(4):
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        print(loss.item())


def ddp():
    import torch
    torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0,
                                         world_size=1)
    model, batch = model_and_batch()
    train(torch.nn.parallel.DistributedDataParallel(model), batch)
    torch.distributed.destroy_process_group()


def compiled():
    import torch
    model, batch = model_and_batch()
    train(torch.compile(model, mode="reduce-overhead"), batch)


def graphed():
    import torch
    model, batch = model_and_batch()
    train(torch.cuda.make_graphed_callables(model, (batch,)), batch)


def triton_kernel():
    global language
    import torch
    import triton
    import triton.language as language

    @triton.jit
    def square(values):
        at = values + language.arange(0, 8)
        language.store(at, language.load(at) * language.load(at))

    values = torch.arange(8.0, device="cuda")
    square[(1,)](values)
    print(values.tolist())


def cupy_array():
    import cupy
    with cupy.cuda.Stream():
        values = cupy.arange(64.0).reshape(8, 8)
        print(float((values @ values + 1).sum()))


def jax_array():
    import jax
    values = jax.numpy.arange(64.0).reshape(8, 8)
    print(jax.default_backend(), float(jax.jit(lambda x: (x * x).sum())(values)))


def numba_kernel():
    global cuda
    import numpy
    numpy.row_stack = numpy.vstack  # which numba-cuda needs, and NumPy 2.5 has dropped
    from numba import cuda

    @cuda.jit
    def double(values):
        values[cuda.grid(1)] *= 2

    values = cuda.to_device(numpy.arange(8.0))
    double[1, 8](values)
    print(values.copy_to_host().tolist())


def bad_pytorch():
    import torch
    table = torch.ones(100, 8, device="cuda")
    good, bad = torch.tensor([[1, 2], [1, 100000]], device="cuda")
    for _ in range(20):
        table[good].tanh()
    rows = table[bad]  # bad_pytorch
    for _ in range(20):
        rows = rows.tanh()
    torch.cuda.synchronize()


def bad_triton():
    global language
    import torch
    import triton
    import triton.language as language

    @triton.jit
    def put_at(values, indexes):
        language.store(values + language.load(indexes), 1.0)

    values = torch.zeros(8, device="cuda")
    good, bad = torch.tensor([[1, 1], [1 << 40, 1]], device="cuda")
    for _ in range(20):
        put_at[(1,)](values, good)
    put_at[(1,)](values, bad)  # bad_triton
    for _ in range(20):
        put_at[(1,)](values, good)
    torch.cuda.synchronize()


def bad_cupy():
    import cupy
    put_at = cupy.ElementwiseKernel("int64 at", "raw float64 values", "values[at] = 1", "put_at")
    values = cupy.zeros(8)
    good, bad = cupy.array([[1], [1 << 40]])
    for _ in range(20):
        put_at(good, values)
    put_at(bad, values)  # bad_cupy
    for _ in range(20):
        put_at(good, values)
    cupy.cuda.Device().synchronize()


def forked_cupy():
    import os

    import cupy
    cupy.zeros(8)
    if os.fork() == 0:
        try:
            cupy.zeros(8)
        finally:
            os._exit(0)
    os.wait()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
