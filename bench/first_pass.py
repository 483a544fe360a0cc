"""Runs one training step of a small model with convolutions and attention. It prints the wall clock
in milliseconds at its end, the MiB of GPU memory that PyTorch's allocator does not hold, and the
results."""
import time

import torch


def main() -> None:
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    stem = torch.nn.Sequential(torch.nn.Conv2d(3, 64, 7, 4), torch.nn.BatchNorm2d(64),
                               torch.nn.ReLU(), torch.nn.MaxPool2d(2)).cuda()
    layer = torch.nn.TransformerEncoderLayer(64, 4, 256, batch_first=True)
    encoder = torch.nn.TransformerEncoder(layer, 2).cuda()
    optimizer = torch.optim.AdamW([*stem.parameters(), *encoder.parameters()])
    with torch.autocast("cuda", torch.bfloat16):
        tokens = stem(torch.randn(8, 3, 64, 64, device="cuda")).flatten(2).transpose(1, 2)
        scores = encoder(tokens).mean(1)
        loss = torch.nn.functional.cross_entropy(scores, torch.arange(8, device="cuda"))
    loss.backward()
    optimizer.step()
    results = f"{loss.item()!r},{scores.float().sort().values.cumsum(1).sum().item()!r}"
    ended = time.time()
    free, total = torch.cuda.mem_get_info()
    print(round(1000 * ended), (total - free - torch.cuda.memory_reserved()) >> 20, results)


if __name__ == "__main__":
    main()
