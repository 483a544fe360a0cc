"""Prints the median milliseconds of a training step of a small transformer. Its kernels are short,
so the step is bound by its launches. usage: train_step.py STEPS"""
import statistics
import sys
import time

import torch


def main(steps: int) -> None:
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(16, 128, 256, device="cuda")
    times = []
    for _ in range(steps):
        started = time.perf_counter()
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    print(f"{1000 * statistics.median(times[steps // 4:]):.3f}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
