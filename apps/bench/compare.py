"""Times Stoker beside PyTorch, in turn on the same cores, and prints the medians as a table.

Run it with a Python that has PyTorch.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import Any

import libtorch

HERE = Path(__file__).resolve().parent

# Keeps glibc from handing memory back, whose page faults would cost PyTorch up to 40%.
PEER_ENVIRONMENT = {
    "MALLOC_MMAP_THRESHOLD_": "2000000000",
    "MALLOC_TRIM_THRESHOLD_": "8000000000",
    "MALLOC_TOP_PAD_": "268435456",
}


@dataclass
class Contest:
    name: str
    ours: Callable[[], tuple[float, float | None]]  # Later epochs, and the first if it is known.
    peer_name: str
    peer: Callable[[], float]


def output_of(*command: object, is_peer: bool = False) -> Any:
    environment = os.environ | PEER_ENVIRONMENT if is_peer else None
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def rates_of(epochs: list[dict[str, float]]) -> tuple[float, float]:
    later = sum(e["samples"] for e in epochs[1:]) / sum(e["seconds"] for e in epochs[1:])
    return later, epochs[0]["samples_per_second"]


class Benchmarks:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args = args
        self.scratch = scratch
        self.machine = ["--device", args.device, "--precision", args.precision]

    def stoker(self, command: str, *flags: object) -> list[dict[str, float]]:
        program = self.args.build / "stoker"
        result = output_of(program, command, self.args.data, "--json", *self.machine, *flags)
        return list(result["epochs"])

    @contextmanager
    def pytorch(self, workload: str) -> Iterator[Callable[[str], float]]:
        """A function that times one mode, in a process that sleeps between the calls."""
        script = [sys.executable, HERE / "pytorch_peer.py", workload, *self.machine]
        words = [*script, "--data", self.args.data, "--seconds", str(self.args.seconds)]
        environment = os.environ | PEER_ENVIRONMENT
        with subprocess.Popen(words, stdin=PIPE, stdout=PIPE, env=environment, text=True) as peer:

            def rate(mode: str) -> float:
                print(mode, file=peer.stdin, flush=True)
                answer = peer.stdout.readline() if peer.stdout else ""
                return float(answer or sys.exit(f"PyTorch failed on {workload}, {mode}"))

            yield rate

    def training(self, model: str) -> Iterator[Contest]:
        modes = ["eager", "compile"]
        if self.args.device != "cpu":
            modes += ["graph", "compile+graph"]

        def train(epochs: int) -> list[dict[str, float]]:
            out = ["--out", self.scratch / model, "--overwrite"]
            return self.stoker("train", "--model", model, "--epochs", epochs, *out)

        epochs = 1 + math.ceil(self.args.seconds / train(2)[1]["seconds"])
        with self.pytorch(model) as rate:
            tried = {mode: round(rate(mode)) for mode in modes}
            print(model, "in PyTorch:", tried, file=sys.stderr)
            best = max(tried, key=lambda mode: tried[mode])
            peer = partial(rate, best)
            yield Contest(model, lambda: rates_of(train(epochs)), f"PyTorch, {best}", peer)

    def small(self) -> Iterator[Contest]:
        def load() -> tuple[float, float]:
            flags = ["--transform", "normalize=0.286:0.353", "--seconds", self.args.seconds]
            return rates_of(self.stoker("bench", *flags))

        with self.pytorch("small") as rate:
            for mode in ("uint8", "float32"):
                peer = partial(rate, mode)
                yield Contest("small", load, f"PyTorch by hand, stored as {mode}", peer)

    def tokens(self) -> Iterator[Contest]:
        path = self.scratch / "tokens.bin"
        path.write_bytes(random.Random(0).randbytes(200_000_000))

        def ours(context: int, rows: int) -> tuple[float, None]:
            flags = ["--token-type", "uint16", "--stride", 1, "--context", context]
            flags += ["--batch-size", rows, "--seconds", self.args.seconds, "--json"]
            epochs = output_of(self.args.build / "stoker", "bench", path, *flags)["epochs"]
            return epochs[0]["samples_per_second"], None

        for context, rows in ((1024, 12), (256, 64), (64, 12), (8192, 32)):
            for way in ("nanogpt", "one-map", "gather"):
                script = [sys.executable, HERE / "token_peer.py", way, path, context, rows]
                peer = partial(output_of, *script, self.args.seconds, is_peer=True)
                name = f"{rows} windows of {context} tokens"
                yield Contest(name, partial(ours, context, rows), f"NumPy, {way}", peer)

    def custom(self) -> Iterator[Contest]:
        theirs = self.scratch / "custom_dataset_libtorch"
        libtorch.build(HERE / f"{theirs.name}.cpp", theirs, "-O3", "-march=x86-64-v3")

        def ours(*arguments: float) -> tuple[float, None]:
            return output_of(self.args.build / "custom_dataset", *arguments), None

        for name, microseconds in (("1 ms a sample", 1000), ("trivial samples", 0)):
            for workers in (0, 1, 2) if microseconds == 0 else (1, 2):
                arguments = (microseconds, workers, self.args.seconds)
                peer = partial(output_of, theirs, *arguments, is_peer=True)
                yield Contest(
                    f"{name}, workers: {workers}", partial(ours, *arguments), "LibTorch", peer
                )

    def contests(self, workload: str) -> Iterator[Contest]:
        if workload in ("mlp", "cnn"):
            return self.training(workload)
        return {"small": self.small, "custom": self.custom, "tokens": self.tokens}[workload]()


def table_row(contest: Contest, rounds: int) -> str:
    results = [(*contest.ours(), contest.peer()) for _ in range(rounds)]
    ours = statistics.median(later for later, _, _ in results)
    firsts = [first for _, first, _ in results if first is not None]
    peer = statistics.median(rate for _, _, rate in results)
    cells = [contest.name, f"{ours:,.0f}", f"{statistics.median(firsts):,.0f}" if firsts else ""]
    return "| " + " | ".join([*cells, contest.peer_name, f"{peer:,.0f}", f"{ours / peer:.2f}x |"])


def main() -> None:
    workloads = ["mlp", "cnn", "small", "custom", "tokens"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", choices=["float32", "tf32", "bf16"], default="float32")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4, help="for each timing")
    args = parser.parse_args()

    print("| Workload | Stoker, samples/s | its first epoch | Peer | samples/s | Ratio |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks = Benchmarks(args, Path(scratch))
        for workload in args.workloads:
            for contest in benchmarks.contests(workload):
                print(table_row(contest, args.rounds), flush=True)


if __name__ == "__main__":
    main()
