"""Short programs that must give the same output traced as untraced. usage: frameworks.py NAME"""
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


if __name__ == "__main__":
    globals()[sys.argv[1]]()
