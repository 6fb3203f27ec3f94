"""Writes data with each format's own library, and compares what Stoker reads."""

import gzip
import io
import math
import sqlite3
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
from images import write_tar
from pyarrow import feather
from python_package import sk
from tfrecord.writer import TFRecordWriter


def columns_of(data, **options):
    """Each field's values, in the dataset's order, though they are read shuffled."""
    dataset = data if isinstance(data, sk.Dataset) else sk.open(data, **options)
    found = {field.name: [None] * len(dataset) for field in dataset.fields}
    for batch in sk.DataLoader(dataset, 37, shuffle=True, mode="eval"):
        for name, values in found.items():
            lengths = batch.get(f"{name}_lengths")
            for row, index in enumerate(batch.indices):
                value = batch[name][row] if lengths is None else batch[name][row][: lengths[row]]
                values[index] = value.tolist() if hasattr(value, "tolist") else value
    return found


def plain(value):
    """With None for NaN, so that it can be compared."""
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value


def types_of(data, **options):
    return {field.name: field.dtype for field in sk.open(data, **options).fields}


def packed(content, codec):
    return gzip.compress(content, 1) if codec == "gz" else pa.compress(content, "zstd", True)


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def write_examples(path, examples):
    kinds = {int: "int", float: "float", bytes: "byte"}
    writer = TFRecordWriter(str(path))
    for example in examples:
        first = {name: v[0] if isinstance(v, list) else v for name, v in example.items()}
        writer.write({name: (v, kinds[type(first[name])]) for name, v in example.items()})
    writer.close()


def write_database(path, script, rows=()):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(script)
        for statement, values in rows:
            database.execute(statement, values)


EXTENSIONS = [
    "csv",
    "jsonl",
    "parquet",
    "arrow",
    "sqlite",
    "npy",
    "npz",
    "safetensors",
    "tfrecord",
    "tar",
]


def write_numbers(path, first, count):
    """The columns `a`, which counts on from `first`, and `b`, which is a quarter of it."""
    arrays = {"a": np.arange(first, first + count), "b": np.arange(first, first + count) / 4}
    table = pa.table(arrays)
    rows = table.to_pylist()
    path.parent.mkdir(parents=True, exist_ok=True)
    insert = "INSERT INTO t VALUES (:a, :b)"
    members = ((f"{r['a']}.{n}.npy", npy_bytes(v)) for r in rows for n, v in r.items())
    {
        "csv": lambda: table.to_pandas().to_csv(path, index=False),
        "jsonl": lambda: table.to_pandas().to_json(path, orient="records", lines=True),
        "parquet": lambda: pq.write_table(table, path, row_group_size=50),
        "arrow": lambda: feather.write_feather(table, path, chunksize=50),
        "sqlite": lambda: write_database(
            path, "CREATE TABLE t (a, b)", ((insert, r) for r in rows)
        ),
        "npy": lambda: np.save(path, table.to_pandas().to_records(index=False)),
        "npz": lambda: np.savez_compressed(path, **arrays),
        "safetensors": lambda: safetensors.numpy.save_file(arrays, path),
        "tfrecord": lambda: write_examples(path, rows),
        "tar": lambda: write_tar(path, dict(members)),
    }[path.suffix[1:]]()
    return table.to_pydict()
