"""Times Stoker's image loading beside other loaders, in turn on the same cores, and prints a table.

Give each peer the Python that has it, as in --python dali=envs/dali/bin/python. Run it with
a Python that has Pillow.
"""

import argparse
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from compare import HERE, output_of, rates_of
from image_peers import BATCH, PEERS
from PIL import Image

Rate = Callable[[], tuple[float, float | None]]  # Later epochs, and the first if it is known.


@dataclass
class Workload:
    """How the files are made from the photos."""

    files: int
    photos: int = 400
    resize: tuple[int, int] | None = None
    suffix: str = ".jpg"
    reencode: bool = True
    size: int = 224


WORKLOADS = {
    "jpeg": Workload(20_000, reencode=False),
    "4:2:0": Workload(20_000),
    "12-megapixel": Workload(640, photos=20, resize=(4000, 3000)),
    "32x32": Workload(200_000, resize=(32, 32), size=32),
    "png": Workload(4_000, suffix=".png"),
}


def enlarged(photos: list[Path], size: tuple[int, int]) -> Image.Image:
    """A mosaic, which unlike a stretched photo has detail at every scale."""
    mosaic = Image.new("RGB", size)
    for i, photo in enumerate(photos[:64]):
        tile = Image.open(photo).resize((size[0] // 8, size[1] // 8))
        mosaic.paste(tile, (i % 8 * tile.width, i // 8 * tile.height))
    return mosaic


def write_files(workload: Workload, source: Path, folder: Path) -> None:
    photos = sorted(source.iterdir())
    count = min(workload.photos, len(photos))
    for number in range(workload.files):
        file = folder / f"{number // count:04}" / f"{number % count:04}{workload.suffix}"
        file.parent.mkdir(parents=True, exist_ok=True)
        if number >= count:
            file.hardlink_to(folder / "0000" / file.name)
        elif not workload.reencode:
            file.write_bytes(photos[number].read_bytes())
        elif workload.resize and workload.resize[0] > 1000:
            enlarged(photos[number * 16 :] + photos, workload.resize).save(file, quality=90)
        else:
            image = Image.open(photos[number]).convert("RGB")
            image.resize(workload.resize or image.size).save(file, quality=90)


class Contest:
    def __init__(self, args: argparse.Namespace, name: str, scratch: Path) -> None:
        self.args = args
        self.name = name
        self.size = WORKLOADS[name].size
        self.folder = scratch / "images"
        write_files(WORKLOADS[name], args.photos, self.folder)

    def stoker(self, *arguments: object) -> dict[str, list[dict[str, float]]]:
        return dict(output_of(self.args.build / "stoker", *arguments, "--json"))

    def rate(self, data: Path, *flags: object) -> tuple[float, float]:
        transform = f"random_resized_crop={self.size},flip,normalize"
        bench = ("bench", data, "--transform", transform, "--batch-size", BATCH)
        epochs = self.stoker(*bench, *flags, "--epochs", 4 if "--cache" in flags else 2)["epochs"]
        return rates_of(epochs)

    def shards(self, name: str, *flags: object) -> Path:
        self.stoker("convert", self.folder, self.folder.with_name(name), *flags)
        return self.folder.with_name(name)

    def ours(self) -> dict[str, Rate]:
        rates: dict[str, Rate] = {"Stoker": partial(self.rate, self.folder)}
        if self.name == "jpeg":
            small = self.shards("small.tar", "--max-side", 256, "--quality", 90)
            rates["Stoker, shards"] = partial(self.rate, self.shards("lossless.tar"))
            rates["Stoker, cache"] = partial(self.rate, self.folder, "--cache", self.args.cache)
            rates["Stoker, shards at --max-side 256"] = partial(self.rate, small)
        return rates

    def peer_rate(self, python: str, peer: str, setting: str) -> tuple[float, None]:
        script = (python, HERE / "image_peers.py", peer, setting, self.folder)
        flags = ("--size", self.size, "--seconds", self.args.seconds)
        return float(output_of(*script, *flags, is_peer=True)), None

    def peers(self) -> dict[str, Rate]:
        rates: dict[str, Rate] = {}
        for choice in self.args.python:
            label, python = choice.split("=")
            label, *settings = label.split(":")
            peer = label.split()[0]
            if (peer == "ffcv" and self.name != "jpeg") or (
                peer == "turboloader" and self.name == "png"
            ):
                continue
            for setting in settings or PEERS[peer][1]:
                rates[f"{label}, {setting}"] = partial(self.peer_rate, python, peer, setting)
        return rates

    def run(self) -> None:
        contenders = self.ours() | self.peers()
        rounds = [
            {name: rate() for name, rate in contenders.items()} for _ in range(self.args.rounds)
        ]
        for name in contenders:
            rates = [one[name][0] for one in rounds]
            firsts = [first for one in rounds if (first := one[name][1]) is not None]
            cells = [
                f"{value:,.0f}" for value in (statistics.median(rates), min(rates), max(rates))
            ]
            cells.append(f"{statistics.median(firsts):,.0f}" if firsts else "")
            print(f"| {self.name} | {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a flat folder of JPEG photographs")
    parser.add_argument("--python", nargs="*", default=[], metavar="PEER[:SETTING]=PYTHON")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build")
    parser.add_argument("--cache", default="13G", help="enough for every decoded image")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4, help="for each timing of a peer")
    args = parser.parse_args()
    if unknown := {re.split("[ :=]", choice)[0] for choice in args.python} - set(PEERS):
        sys.exit(f"unknown peers {unknown}; the peers are: {', '.join(PEERS)}")

    print("| Workload | Loader | Images/s | Slowest round | Fastest round | First epoch |")
    print("|---|---|---|---|---|---|")
    for name in args.workloads:
        with tempfile.TemporaryDirectory() as scratch:
            Contest(args, name, Path(scratch)).run()


if __name__ == "__main__":
    main()
