"""PyTorch at its best on Stoker's workloads.

For each line of input, which names a mode, it prints the samples a second. So a mode is compiled
once for all rounds.
"""

import argparse
import gzip
import math
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from pytorch_models import small_model
from torch import Tensor, nn

BATCH = 128
MEAN, DEVIATION = 0.286, 0.353


def read_idx(path: Path, header_bytes: int) -> Tensor:
    content = bytearray(gzip.decompress(path.read_bytes()))
    return torch.frombuffer(content, dtype=torch.uint8, offset=header_bytes).clone()


def normalize(images: Tensor) -> Tensor:
    return images.float().mul_(1 / (255 * DEVIATION)).sub_(MEAN / DEVIATION)


def time_batches(step: Callable[[Tensor], object], labels: Tensor, seconds: float) -> float:
    """Feeds `step` shuffled batches of indices, all of full size, after a warm-up."""

    def run(duration: float) -> float:
        start, samples = time.perf_counter(), 0
        while time.perf_counter() - start < duration:
            order = torch.randperm(len(labels), device=labels.device)
            for count, indices in enumerate(order.split(BATCH)[: len(labels) // BATCH]):
                step(indices)
                samples += BATCH
                if count % 32 == 31 and time.perf_counter() - start > duration:
                    break
            if labels.is_cuda:
                torch.cuda.synchronize()
        return samples / (time.perf_counter() - start)

    run(min(seconds, 1.0))
    return run(seconds)


def as_graph(step: Callable[[Tensor], None], device: torch.device) -> Callable[[Tensor], None]:
    indices = torch.arange(BATCH, device=device)
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step(indices)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step(indices)

    def replay(batch: Tensor) -> None:
        indices.copy_(batch)
        graph.replay()

    return replay


def training(
    name: str, mode: str, is_mixed: bool, images: Tensor, labels: Tensor
) -> Callable[[float], float]:
    """The data is normalised beforehand and stays on the device; the learning rate is fixed."""
    images = normalize(images)
    model = small_model(name).to(images.device, memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, fused=True, capturable="graph" in mode)

    def loss_of(indices: Tensor) -> Tensor:
        with torch.autocast(images.device.type, torch.bfloat16, is_mixed, cache_enabled=False):
            logits = model(images.index_select(0, indices))
            return nn.functional.cross_entropy(logits, labels.index_select(0, indices))

    forward = torch.compile(loss_of) if "compile" in mode else loss_of

    def step(indices: Tensor) -> None:
        optimizer.zero_grad()
        forward(indices).backward()
        optimizer.step()

    step(torch.arange(BATCH, device=images.device))
    take_step = as_graph(step, images.device) if "graph" in mode else step

    def rate_over(seconds: float) -> float:
        rate = time_batches(take_step, labels, seconds)
        if not loss_of(torch.arange(BATCH, device=images.device)).item() < math.log(10) / 2:
            raise RuntimeError(f"{name} did not learn in mode {mode}")
        return rate

    return rate_over


def time_loading(mode: str, images: Tensor, labels: Tensor, seconds: float) -> float:
    """Mode "uint8" normalises each batch; "float32" has done it beforehand, in 4x the memory."""
    stored = normalize(images) if mode == "float32" else images

    def step(indices: Tensor) -> tuple[Tensor, Tensor]:
        batch = stored.index_select(0, indices)
        return batch if mode == "float32" else normalize(batch), labels.index_select(0, indices)

    # Batches this small are sometimes quicker on one thread.
    rates = []
    for threads in (1, torch.get_num_threads()):
        torch.set_num_threads(threads)
        rates.append(time_batches(step, labels, seconds))
    return max(rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["mlp", "cnn", "small"])

    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", choices=["float32", "tf32", "bf16"], default="float32")
    parser.add_argument("--seconds", type=float, required=True)
    args = parser.parse_args()

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = args.precision != "float32"
    torch.backends.cuda.matmul.allow_tf32 = args.precision != "float32"
    images = read_idx(args.data / "train-images-idx3-ubyte.gz", 16).view(-1, 1, 28, 28)
    labels = read_idx(args.data / "train-labels-idx1-ubyte.gz", 8).long()
    data = images.to(args.device), labels.to(args.device)
    trainer = cache(lambda mode: training(args.workload, mode, args.precision == "bf16", *data))
    for mode in map(str.strip, sys.stdin):
        if args.workload == "small":
            print(time_loading(mode, *data, args.seconds), flush=True)
        else:
            print(trainer(mode)(args.seconds), flush=True)


if __name__ == "__main__":
    main()
