"""Times `resnet18` and `gpt` beside PyTorch at its best, in turn, with each one's peak memory.

Run it with a Python that has PyTorch and torchvision.
"""

import argparse
import json
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from compare import HERE, output_of, rates_of

# The samples in a batch, the steps in a timing, and the operations of one sample's step when
# convolutions are counted as plain sums of products.
MODELS = {"resnet18": (32, 6, 10.65e9), "gpt": (12, 200, 64 * 6 * (819_200 + 4 * 2 * 64 * 128))}


def time_pytorch(name: str, mode: str, device: str) -> dict[str, float]:
    """On one batch that is ready, with the optimizer and the clipping of Stoker's recipe."""
    import torch
    from pytorch_models import Gpt

    rows, steps, _ = MODELS[name]
    if name == "gpt":
        model, (x, y) = Gpt(), torch.randint(256, (2, rows, 64), device=device)
    else:
        import torchvision

        model = torchvision.models.resnet18(num_classes=10).to(memory_format=torch.channels_last)
        x = torch.randn(rows, 224, 224, 3, device=device).permute(0, 3, 1, 2)
        y = torch.randint(10, (rows,), device=device)
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    optimizer = torch.optim.AdamW(model.to(device).parameters(), 1e-4, fused=True)

    def loss_of(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(model(x).flatten(0, -2), y.flatten())

    forward = torch.compile(loss_of) if mode == "compile" else loss_of
    for count in (max(steps // 4, 2), steps):
        start = time.perf_counter()
        for _ in range(count):
            optimizer.zero_grad()
            (loss := forward(x, y)).backward()
            if name == "gpt":
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
            optimizer.step()
        loss.item()
    rate = rows * steps / (time.perf_counter() - start)
    return {"rate": rate, "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024}


def write_data(name: str, folder: Path) -> list[object]:
    """An epoch is one timing."""
    rows, steps, _ = MODELS[name]
    random = np.random.default_rng(0)
    for part, count in (("train", rows * steps), ("val", 10)):
        if name == "gpt":
            (folder / f"{part}.txt").write_bytes(
                random.integers(65, 123, count * 64 + 1, np.uint8).tobytes()
            )
        else:
            images = random.integers(0, 256, (count, 3, 224, 224), np.uint8)
            np.savez(folder / f"{part}.npz", image=images, label=np.arange(count) % 10)
    suffix = "txt" if name == "gpt" else "npz"
    return [folder / f"train.{suffix}", "--val", folder / f"val.{suffix}", "--batch-size", rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--modes", nargs="+", default=["eager", "compile"])
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        print(json.dumps(time_pytorch(args.models[0], args.peer, args.device)))
        return
    peak = output_of(args.build / "peak_rate") if args.device == "cpu" else None
    for name in args.models:
        results: dict[str, list[dict[str, float]]] = {mode: [] for mode in ("stoker", *args.modes)}
        with tempfile.TemporaryDirectory() as scratch:
            flags = [*write_data(name, Path(scratch)), "--model", name, "--epochs", 2, "--json"]
            flags += ["--device", args.device, "--out", Path(scratch) / "run", "--overwrite"]
            for _ in range(args.rounds):
                ours = output_of(args.build / "stoker", "train", *flags)
                results["stoker"].append(
                    {"rate": rates_of(ours["epochs"])[0], "memory": ours["peak_memory_bytes"]}
                )
                for mode in args.modes:
                    peer = [sys.executable, __file__, name, "--peer", mode, "--device", args.device]
                    results[mode].append(output_of(*peer, is_peer=True))
        # With glibc's own settings, under which PyTorch is slower but takes less.
        least = output_of(
            sys.executable, __file__, name, "--peer", "eager", "--device", args.device
        )
        print(f"{name:9}eager, sparing memory: {least['memory'] / 1e6:,.0f} MB")
        rates = {mode: statistics.median(r["rate"] for r in runs) for mode, runs in results.items()}
        for mode, rate in rates.items():
            memory = min(run["memory"] for run in results[mode]) / 1e6
            work = rate * MODELS[name][2] / 1e9
            speed = f"{rate:9,.1f} samples/s {work:6,.0f} GFLOP/s"
            speed += f" ({work / peak:.0%} of {peak:.0f})" if peak else ""
            print(
                f"{name:9}{mode:8}{speed} {memory:6,.0f} MB  Stoker: {rates['stoker'] / rate:.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
