"""Trains a small transformer. Its kernels are short, so a step is bound by its launches. For each
line of input, which is a number of steps, it prints the median milliseconds of those."""
import os
import statistics
import sys
import time

import torch


def main() -> None:
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(16, 128, 256, device="cuda")

    def step() -> float:
        started = time.perf_counter()
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()
        return time.perf_counter() - started

    # Backward runs in a thread of its own, and the cost of waking it depends on its core.
    cores = sorted(os.sched_getaffinity(0))[-2:]
    step()
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), cores)
    for line in sys.stdin:
        print(1000 * statistics.median(step() for _ in range(int(line))), flush=True)


if __name__ == "__main__":
    main()
