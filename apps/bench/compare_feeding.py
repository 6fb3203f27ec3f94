"""Times JPEG files delivered to a device: on more and more cores, and on all of them beside
PyTorch's DataLoader. Run it with a Python that has torchvision.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from compare import HERE, output_of
from compare_images import WORKLOADS, write_files
from image_peers import BATCH


def stoker_rate(args: argparse.Namespace, folder: Path, cores: list[int]) -> float:
    pinned = ("taskset", "--cpu-list", ",".join(map(str, cores)), args.build / "stoker")
    flags = ("--transform", "random_resized_crop=224,flip,normalize", "--batch-size", BATCH)
    timing = ("--device", args.device, "--seconds", args.seconds, "--json")
    result = output_of(*pinned, "bench", folder, *flags, *timing)
    samples = sum(epoch["samples"] for epoch in result["epochs"])
    return float(samples / sum(epoch["seconds"] for epoch in result["epochs"]))


def pytorch_rate(args: argparse.Namespace, folder: Path) -> float:
    script = (sys.executable, HERE / "image_peers.py", "pytorch-device", args.device, folder)
    return float(output_of(*script, "--seconds", args.seconds, is_peer=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a flat folder of JPEG photographs")
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3, help="for each timing")
    args = parser.parse_args()

    cores = sorted(os.sched_getaffinity(0))
    counts = sorted({min(count, len(cores)) for count in (1, 4, 16)} | {len(cores)})
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "images"
        write_files(WORKLOADS["jpeg"], args.photos, folder)
        rounds = [
            [*(stoker_rate(args, folder, cores[:n]) for n in counts), pytorch_rate(args, folder)]
            for _ in range(args.rounds)
        ]
    *ours, peer = map(statistics.median, zip(*rounds, strict=True))
    print(f"| Cores | Images/s on {args.device} | Share of one core's rate | PyTorch | Ratio |")
    print("|---|---|---|---|---|")
    for count, rate in zip(counts, ours, strict=True):
        beside = f"{peer:,.0f} | {rate / peer:.2f}x" if count == len(cores) else " | "
        print(f"| {count} | {rate:,.0f} | {rate / count / ours[0]:.0%} | {beside} |")


if __name__ == "__main__":
    main()
