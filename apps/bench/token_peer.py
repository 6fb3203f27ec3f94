"""Prints how many windows a second NumPy cuts from a memory map of uint16 tokens."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

Batcher = Callable[[], tuple[torch.Tensor, torch.Tensor]]


def by_slices(path: Path, context: int, rows: int, maps_anew: bool) -> Batcher:
    """nanoGPT's way. It maps the file anew for each batch, to keep its memory from growing."""
    kept = np.memmap(path, np.uint16, "r")

    def batch() -> tuple[torch.Tensor, torch.Tensor]:
        tokens = np.memmap(path, np.uint16, "r") if maps_anew else kept
        starts = torch.randint(len(tokens) - context, (rows,))

        def windows(shift: int) -> torch.Tensor:
            cuts = (tokens[start + shift : start + shift + context] for start in starts)
            return torch.stack([torch.from_numpy(cut.astype(np.int64)) for cut in cuts])

        return windows(0), windows(1)

    return batch


def by_one_gather(path: Path, context: int, rows: int) -> Batcher:
    """The quickest that we found: one map, and one indexing operation for a whole batch."""
    tokens = np.asarray(np.memmap(path, np.uint16, "r"))
    windows = np.lib.stride_tricks.sliding_window_view(tokens, context + 1)
    random = np.random.default_rng(0)

    def batch() -> tuple[torch.Tensor, torch.Tensor]:
        chosen = windows[random.integers(len(windows), size=rows)]
        inputs, targets = chosen[:, :-1].astype(np.int64), chosen[:, 1:].astype(np.int64)
        return torch.from_numpy(inputs), torch.from_numpy(targets)

    return batch


def rate_of(batch: Batcher, seconds: float) -> float:
    start = time.perf_counter()
    batches = 0
    while (elapsed := time.perf_counter() - start) < seconds:
        batch()
        batches += 1
    return batches / elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("way", choices=["nanogpt", "one-map", "gather"])
    parser.add_argument("path", type=Path)
    parser.add_argument("context", type=int)
    parser.add_argument("rows", type=int)
    parser.add_argument("seconds", type=float)
    args = parser.parse_args()
    if args.way == "gather":
        batch = by_one_gather(args.path, args.context, args.rows)
    else:
        batch = by_slices(args.path, args.context, args.rows, args.way == "nanogpt")
    rates = []
    for threads in (1, torch.get_num_threads()):
        torch.set_num_threads(threads)
        rate_of(batch, 0.5)
        rates.append(rate_of(batch, args.seconds / 2))
    print(max(rates) * args.rows)


if __name__ == "__main__":
    main()
