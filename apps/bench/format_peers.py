"""Reads data in shuffled batches, with Stoker or a peer, and prints the seconds of each epoch.

The first includes opening the data. Libraries are imported before the clock starts.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

BATCH = 256
BUFFER = 10_000  # For the peers that shuffle a stream.
Epochs = Callable[[int], Iterable[dict[str, Any]]]
Open = Callable[[Path], Epochs]


def stoker_reader() -> Open:
    import stoker

    def open_data(folder: Path) -> Epochs:
        data = stoker.open(folder, disk_cache_dir=tempfile.mkdtemp(dir=folder.parent))
        loader = stoker.DataLoader(data, BATCH, shuffle=True)
        return lambda _: loader

    return open_data


def by_hand(arrays: dict[str, Any]) -> Epochs:
    def epoch(number: int) -> Iterator[dict[str, Any]]:
        order = np.random.default_rng(number).permutation(len(next(iter(arrays.values()))))
        for first in range(0, len(order), BATCH):
            rows = order[first : first + BATCH]
            yield {name: array.take(rows, 0) for name, array in arrays.items()}

    return epoch


def numpy_reader() -> Open:
    import safetensors.numpy

    def open_data(folder: Path) -> Epochs:
        paths = sorted(folder.iterdir())
        if paths[0].suffix == ".npy":
            return by_hand({path.stem: np.asarray(np.load(path, "r")) for path in paths})
        is_npz = paths[0].suffix == ".npz"
        return by_hand(dict(np.load(paths[0]) if is_npz else safetensors.numpy.load_file(paths[0])))

    return open_data


def pandas_reader() -> Open:
    import sqlite3

    import pandas as pd

    def open_data(folder: Path) -> Epochs:
        [path] = folder.iterdir()
        readers: dict[str, Callable[[], Any]] = {
            ".csv": lambda: pd.read_csv(path, engine="pyarrow"),
            ".jsonl": lambda: pd.read_json(path, lines=True, engine="pyarrow"),
            ".parquet": lambda: pd.read_parquet(path),
            ".arrow": lambda: pd.read_feather(path),
            ".sqlite": lambda: pd.read_sql("SELECT * FROM t", sqlite3.connect(path)),
        }
        return by_hand({name: column.to_numpy() for name, column in readers[path.suffix]().items()})

    return open_data


def datasets_reader() -> Open:
    import sqlite3

    import datasets
    from pyarrow import feather

    datasets.disable_progress_bars()

    def open_data(folder: Path) -> Epochs:
        [path] = folder.iterdir()
        cache = tempfile.mkdtemp(dir=folder.parent)
        table = datasets.Dataset
        readers: dict[str, Callable[[], Any]] = {
            ".csv": lambda: table.from_csv(str(path), cache_dir=cache),
            ".jsonl": lambda: table.from_json(str(path), cache_dir=cache),
            ".parquet": lambda: table.from_parquet(str(path), cache_dir=cache),
            ".arrow": lambda: table(datasets.table.InMemoryTable(feather.read_table(path))),
            ".sqlite": lambda: table.from_sql(
                "SELECT * FROM t", sqlite3.connect(path), cache_dir=cache
            ),
        }
        data = readers[path.suffix]().with_format("numpy")
        return lambda number: data.shuffle(seed=number, keep_in_memory=True).iter(BATCH)

    return open_data


def webdataset_reader() -> Open:
    import webdataset

    def collate(samples: list[dict[str, Any]]) -> dict[str, Any]:
        return {name: np.array([sample[name] for sample in samples]) for name in ("x.npy", "cls")}

    def open_data(folder: Path) -> Epochs:
        shards = [*map(str, sorted(folder.iterdir()))]
        data = webdataset.WebDataset(shards, shardshuffle=len(shards)).shuffle(BUFFER).decode()
        batches = data.batched(BATCH, collate)
        return lambda _: batches

    return open_data


def tensorflow_reader() -> Open:
    import tensorflow as tf

    tf.data.Dataset.range(1).map(lambda x: x).get_single_element()  # It starts its runtime.

    def open_data(folder: Path) -> Epochs:
        paths = [*map(str, sorted(folder.iterdir()))]
        features = {
            "x": tf.io.FixedLenFeature([64], tf.float32),
            "label": tf.io.FixedLenFeature([], tf.int64),
        }
        packing = "GZIP" if paths[0].endswith(".gz") else ""
        data = tf.data.TFRecordDataset(paths, packing).shuffle(BUFFER).batch(BATCH)
        data = data.map(lambda b: tf.io.parse_example(b, features), tf.data.AUTOTUNE)
        data = data.prefetch(tf.data.AUTOTUNE)
        return lambda _: data.as_numpy_iterator()

    return open_data


READERS = {
    "stoker": stoker_reader,
    "numpy": numpy_reader,
    "pandas": pandas_reader,
    "datasets": datasets_reader,
    "webdataset": webdataset_reader,
    "tf.data": tensorflow_reader,
}


def main() -> None:
    name, folder, count = sys.argv[1:]
    open_data = READERS[name]()
    seconds = []
    start = time.perf_counter()
    epochs = open_data(Path(folder))
    for number in range(int(count)):
        samples = sum(len(next(iter(batch.values()))) for batch in epochs(number))
        seconds.append(time.perf_counter() - start)
        start = time.perf_counter()
    print(json.dumps({"samples": samples, "seconds": seconds}))


if __name__ == "__main__":
    main()
