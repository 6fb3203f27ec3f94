"""Times shuffled batches from each format, opening included, beside what Python users would pick.

Run it with a Python that has stoker, datasets, safetensors, tensorflow-cpu and webdataset.
"""

import argparse
import io
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
from compare import PEER_ENVIRONMENT

SHARDS = 8


def mixed_table(rows: int) -> Any:
    random = np.random.default_rng(0)
    table = {f"x{i}": random.normal(0, 100, rows).round(2) for i in range(8)}
    words = np.array(["small", "medium", "large", "very large"])
    return pd.DataFrame(
        table | {"n": random.integers(0, 1000, rows), "kind": random.choice(words, rows)}
    )


def token_table(rows: int) -> Any:
    random = np.random.default_rng(0)
    return pd.DataFrame({"ids": list(random.integers(0, 50_000, (rows, 128), np.int32))})


def pictures(rows: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    return {
        "x": random.integers(0, 32, (rows, 28, 28), np.uint8),
        "y": random.integers(0, 10, rows),
    }


def vectors(rows: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    return {"x": random.integers(0, 256, (rows, 64)).astype(np.float32), "y": np.arange(rows) % 10}


def write_npy(folder: Path, arrays: dict[str, Any]) -> None:
    for name, array in arrays.items():
        np.save(folder / name, array)


def write_shards(folder: Path, rows: int) -> None:
    for shard, part in enumerate(np.array_split(vectors(rows)["x"], SHARDS)):
        with tarfile.open(folder / f"{shard}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
            for i, values in enumerate(part):
                np.save(array := io.BytesIO(), values)
                for extension, content in (("x.npy", array.getvalue()), ("cls", b"%d" % (i % 10))):
                    member = tarfile.TarInfo(f"{shard}-{i}.{extension}")
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))


def write_records(folder: Path, rows: int, packing: str = "") -> None:
    import tensorflow as tf

    for shard, part in enumerate(np.array_split(vectors(rows)["x"], SHARDS)):
        path = folder / f"{shard}.tfrecord{'.gz' if packing else ''}"
        with tf.io.TFRecordWriter(str(path), packing) as writer:
            for i, values in enumerate(part):
                example = tf.train.Example()
                example.features.feature["x"].float_list.value.extend(values.tolist())
                example.features.feature["label"].int64_list.value.append(i % 10)
                writer.write(example.SerializeToString())


TABLES = ["datasets", "pandas"]
# Each with its usual rows, its peers, and how it is written into a folder.
WORKLOADS: dict[str, tuple[int, list[str], Callable[[Path, int], object]]] = {
    "csv": (300_000, TABLES, lambda f, n: mixed_table(n).to_csv(f / "a.csv", index=False)),
    "jsonl": (
        300_000,
        TABLES,
        lambda f, n: mixed_table(n).to_json(f / "a.jsonl", orient="records", lines=True),
    ),
    "parquet": (300_000, TABLES, lambda f, n: mixed_table(n).to_parquet(f / "a.parquet")),
    "parquet-tokens": (
        200_000,
        ["datasets"],
        lambda f, n: token_table(n).to_parquet(f / "a.parquet", row_group_size=20_000),
    ),
    "arrow": (300_000, TABLES, lambda f, n: mixed_table(n).to_feather(f / "a.arrow")),
    "sqlite": (
        300_000,
        TABLES,
        lambda f, n: mixed_table(n).to_sql("t", sqlite3.connect(f / "a.sqlite"), index=False),
    ),
    "npy": (300_000, ["numpy"], lambda f, n: write_npy(f, pictures(n))),
    "npy-narrow": (1_000_000, ["numpy"], lambda f, n: write_npy(f, vectors(n))),
    "npz": (300_000, ["numpy"], lambda f, n: np.savez_compressed(f / "a.npz", **pictures(n))),
    "safetensors": (
        300_000,
        ["numpy"],
        lambda f, n: safetensors.numpy.save_file(pictures(n), f / "a.safetensors"),
    ),
    "tar": (40_000, ["webdataset"], write_shards),
    "tfrecord": (300_000, ["tf.data"], write_records),
    "tfrecord.gz": (300_000, ["tf.data"], lambda f, n: write_records(f, n, "GZIP")),
}


def time_reader(reader: str, folder: Path, rows: int) -> list[float]:
    command = [
        sys.executable,
        str(Path(__file__).with_name("format_peers.py")),
        reader,
        str(folder),
        "2",
    ]
    environment = os.environ | ({} if reader == "stoker" else PEER_ENVIRONMENT)
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode != 0 or (result := json.loads(done.stdout))["samples"] != rows:
        sys.exit(f"{reader} failed, or gave other than {rows} samples: {done.stdout}{done.stderr}")
    return list(result["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--scale", type=float, default=1, help="of the rows")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the data between runs")
    parser.add_argument("--only", nargs="*", help="these readers, beside Stoker")
    options = parser.parse_args()
    print("Workload and reader: samples/s with opening, and in the next epoch; Stoker's ratios")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.workloads:
            usual, peers, write = WORKLOADS[name]
            rows = int(usual * options.scale)
            folder = (options.keep or Path(scratch)) / f"{name}-{rows}"
            if not folder.exists():
                folder.mkdir(parents=True)
                write(folder, rows)
                os.sync()
            readers = ["stoker", *(p for p in peers if options.only is None or p in options.only)]
            rounds = [
                [time_reader(r, folder, rows) for r in readers] for _ in range(options.rounds)
            ]
            rates = [
                [rows / statistics.median(epoch) for epoch in zip(*times, strict=True)]
                for times in zip(*rounds, strict=True)
            ]
            for reader, (first, later) in zip(readers, rates, strict=True):
                ratios = f"{rates[0][0] / first:6.2f}x {rates[0][1] / later:6.2f}x"
                print(f"{name:15}{reader:11}{first:12,.0f}{later:12,.0f} {ratios}", flush=True)


if __name__ == "__main__":
    main()
