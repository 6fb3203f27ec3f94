"""Times Stoker's Python interface beside PyTorch, in turn, and prints the medians as a table.

Run it with a Python that has Stoker, torchvision and PyArrow. compare_images.py has the JPEG files.
"""

import argparse
import gzip
import itertools
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import torch
from compare import PEER_ENVIRONMENT
from pytorch_peer import BATCH, DEVIATION, MEAN, normalize
from torch.utils import data
from torchvision import datasets, transforms

import stoker
import stoker.torch

Epoch = Callable[[], Iterable[Any]]
Row = tuple[str, int, Epoch, dict[str, Epoch]]  # A name, an epoch's samples, ours, and the peers.


class Pairs:
    def __init__(self, inputs: np.ndarray) -> None:
        self.inputs = inputs

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, index: int) -> tuple[np.ndarray, int]:
        return self.inputs[index], index % 10


def rate_of(epoch: Epoch, samples: int, seconds: float) -> float:
    """Over whole epochs, so that their starts count."""
    start, epochs = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        for _ in epoch():
            pass
        epochs += 1
    return epochs * samples / (time.perf_counter() - start)


def passes(loader: Iterable[Any]) -> Epoch:
    return lambda: loader


def pytorch_loaders(dataset: Any, size: int, **options: Any) -> dict[str, Epoch]:
    return {
        f"DataLoader, {workers} workers": passes(
            data.DataLoader(
                dataset, size, True, num_workers=workers, persistent_workers=workers > 0, **options
            )
        )
        for workers in (0, 2)
    }


def own_loader(folder: Path, mnist: Any) -> Iterator[Row]:
    def by_hand(images: torch.Tensor, finish: Callable[[torch.Tensor], torch.Tensor]) -> Epoch:
        return lambda: (
            (finish(images.index_select(0, i)), mnist.targets.index_select(0, i))
            for i in torch.randperm(len(images)).split(BATCH)
        )

    images = mnist.data.unsqueeze(1)
    for stored, peer in (
        ("uint8", by_hand(images, normalize)),
        ("float32", by_hand(normalize(images), lambda x: x)),
    ):
        framework: Any
        for framework in ("numpy", "torch"):
            loader = stoker.DataLoader(
                folder, BATCH, True, transform=f"normalize={MEAN}:{DEVIATION}", framework=framework
            )
            yield (
                f"small, as {framework}",
                len(images),
                passes(loader),
                {f"Indexing {stored} by hand": peer},
            )

    rows = np.random.default_rng(0).random((50_000, 16), np.float32)
    pairs = Pairs(rows)
    yield (
        "A Python dataset of 16 floats",
        len(rows),
        passes(stoker.DataLoader(pairs, BATCH, True)),
        pytorch_loaders(pairs, BATCH),
    )
    ours = stoker.DataLoader(pairs, BATCH, True, collate_fn=len)
    yield (
        "The same with a collate_fn",
        len(rows),
        passes(ours),
        pytorch_loaders(pairs, BATCH, collate_fn=len),
    )
    table = pyarrow.table({f"x{i}": rows[:, i].copy() for i in range(16)})

    def take() -> Iterator[list[np.ndarray]]:
        for indices in np.array_split(np.random.permutation(len(rows)), len(rows) // BATCH):
            yield [column.to_numpy() for column in table.take(indices).columns]

    yield (
        "An Arrow table of 16 columns",
        len(rows),
        passes(stoker.DataLoader(table, BATCH, True)),
        {"PyArrow's take": take},
    )


def drop_in(mnist: Any) -> Iterator[Row]:
    def row(name: str, dataset: Any, size: int) -> Row:
        return (
            f"Drop-in: {name}",
            len(dataset),
            passes(stoker.torch.DataLoader(dataset, size, True)),
            pytorch_loaders(dataset, size),
        )

    yield row("FashionMNIST", data.Subset(mnist, range(20_000)), 64)
    for count, size in ((50_000, 128), (5000, 1), (48, 16), (8, 4)):
        tensors = data.TensorDataset(torch.rand(count, 16), torch.arange(count))
        yield row(f"TensorDataset of {count:,} in batches of {size}", tensors, size)
    yield row("left to PyTorch", Pairs(np.zeros((5000, 16), np.float32)), 32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--only", default="", help="the rows whose names hold this")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="for each timing")
    args = parser.parse_args()

    if os.environ.keys().isdisjoint(PEER_ENVIRONMENT):
        os.execve(sys.executable, sys.orig_argv, os.environ | PEER_ENVIRONMENT)
    cores = torch.get_num_threads()

    with tempfile.TemporaryDirectory() as scratch:
        (raw := Path(scratch, "FashionMNIST", "raw")).mkdir(parents=True)
        for file in args.data.glob("*.gz"):
            (raw / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
        steps = [transforms.ToTensor(), transforms.Normalize((MEAN,), (DEVIATION,))]
        mnist = datasets.FashionMNIST(scratch, transform=transforms.Compose(steps))

    print("| Workload | Stoker, samples/s | Fastest peer | Samples/s | Ratio |")
    print("|---|---|---|---|---|")
    for name, samples, ours, peers in itertools.chain(own_loader(args.data, mnist), drop_in(mnist)):
        if args.only not in name:
            continue
        tried = {}
        for peer, threads in itertools.product(peers, {1, cores}):
            torch.set_num_threads(threads)
            tried[peer, threads] = rate_of(peers[peer], samples, args.seconds / 2)
        best, threads = max(tried, key=lambda choice: tried[choice])
        torch.set_num_threads(threads)
        rate_of(ours, samples, args.seconds / 2)
        rounds = [
            [rate_of(epoch, samples, args.seconds) for epoch in (ours, peers[best])]
            for _ in range(args.rounds)
        ]
        our_rate, rate = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"| {name} | {our_rate:,.0f} | {best} | {rate:,.0f} | {our_rate / rate:.2f}x |",
            flush=True,
        )


if __name__ == "__main__":
    main()
