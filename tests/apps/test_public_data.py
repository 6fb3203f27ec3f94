"""Each set in ../shared/data, beside its format's own reader."""

import gzip
import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
import webdataset
from formats import columns_of, plain
from images import SHARED, needs_shared
from python_package import sk
from tfrecord import example_pb2
from tfrecord.reader import tfrecord_iterator

pytestmark = needs_shared


def each(pattern):
    paths = sorted(path for path in SHARED.glob(pattern) if path.is_file())
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(SHARED)))


@each("csv-spectrum/csvs/*")
def test_csv_spectrum(path):
    rows = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_bytes())
    expected = {name: [row[name] for row in rows] for name in rows[0]}
    assert columns_of(path, text=list(expected)) == expected
    for name, values in plain(columns_of(path)).items():
        spelled = [f"{v:g}" if isinstance(v, int | float) else v or "" for v in values]
        assert spelled == expected[name]


def as_stoker_has(column):
    kind = column.type
    if pa.types.is_timestamp(kind):
        fine = column if kind.unit == "ns" else column.cast(pa.timestamp("us"))
        return fine.cast(pa.int64()).fill_null(-(2**63)).to_pylist()
    if pa.types.is_decimal(kind):
        return [*map(float, column.to_pylist())]
    none = "" if "string" in str(kind) else b"" if "binary" in str(kind) else None
    return [
        ([] if pa.types.is_list(kind) else none) if v is None else v for v in column.to_pylist()
    ]


def expected_of(table):
    columns = zip(table.flatten().column_names, table.flatten().columns, strict=True)
    held = [
        (n, c) for n, c in columns if not (pa.types.is_list(c.type) and "string" in str(c.type))
    ]
    return plain({name: as_stoker_has(column) for name, column in held})


@each("parquet/*.parquet")
def test_parquet(path):
    expected = expected_of(pq.read_table(path, coerce_int96_timestamp_unit="us"))
    assert plain(columns_of(path)) == expected


@each("tabular/*")
def test_tabular(path):
    options, theirs = {}, {"parse_dates": ["pickup", "dropoff"] if path.stem == "taxis" else None}
    if path.stem == "brain_networks":
        with pytest.raises(sk.Error, match="a header of several rows is unsupported"):
            sk.open(path)
        options, theirs = {"header_row": 3}, {"skiprows": [0, 1, 3]}
    frame = pd.read_csv(path, **theirs)
    assert plain(columns_of(path, **options)) == expected_of(pa.table(frame))


@each("jsonl/*/*")
def test_json_lines(path):
    rows = [*map(json.loads, path.read_bytes().splitlines())]
    assert columns_of(path.parent, split=path.stem) == pa.Table.from_pylist(rows).to_pydict()


@each("npy/**/*")
def test_numpy(path):
    arrays = np.load(path)
    if path.suffix == ".npz":
        for name in (name for name in arrays if arrays[name].ndim > 0):
            assert columns_of(path, columns=name) == {name: arrays[name].tolist()}
    elif arrays.dtype.kind == "c":
        with pytest.raises(sk.Error, match="complex128"):
            sk.open(path)
    else:
        fields = {name: arrays[name] for name in arrays.dtype.names or ()} or {"array": arrays}
        assert columns_of(path) == {name: array.tolist() for name, array in fields.items()}


@each("safetensors/*")
def test_safetensors(path):
    with pytest.raises(sk.Error, match="choose arrays of one length"):
        sk.open(path)
    for name, array in safetensors.numpy.load_file(path).items():
        assert array.ndim == 0 or columns_of(path, columns=name) == {name: array.tolist()}


@each("sqlite/*")
@pytest.mark.parametrize("split", ["train", "test"])
def test_sqlite(path, split):
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        frame = pd.read_sql(f"SELECT * FROM {split}", database, index_col="row_id")
    assert columns_of(path, split=split) == frame.to_dict("list")


@each("tfrecord/**/*")
def test_tfrecord(path):
    def values(feature):
        kind = feature.WhichOneof("kind")
        return list(getattr(feature, kind).value) if kind else []

    def flat(value):
        if isinstance(value, list):
            return [item for part in value for item in flat(part)]
        return [] if value is None else [value.encode() if isinstance(value, str) else value]

    records = tfrecord_iterator(
        str(path), compression_type="gzip" if path.suffix == ".gz" else None
    )
    ours = plain(columns_of(path))
    count = 0
    for index, record in enumerate(records):
        example = example_pb2.SequenceExample.FromString(bytes(record))
        theirs = {name: values(feature) for name, feature in example.context.feature.items()}
        for name, steps in example.feature_lists.feature_list.items():
            theirs[name] = flat([*map(values, steps.feature)])
        for name, expected in theirs.items():
            if name in ours:
                assert flat(ours[name][index]) == expected
            else:
                with pytest.raises(sk.Error, match="unsupported type: list of bytes"):
                    sk.open(path, columns=name)
        count += 1
    assert count == len(next(iter(ours.values())))


@pytest.mark.parametrize("name", ["compressed", "mpdata", "tendata", "testgz"])
def test_webdataset(name):
    path = SHARED / f"webdataset/{name}.tar"
    samples = list(webdataset.WebDataset(str(path), shardshuffle=False))
    if name == "mpdata":
        rows = [webdataset.autodecode.msgpack_loads(sample["mp"]) for sample in samples]
        expected = {f"mp.{key}": [row[key] for row in rows] for key in rows[0]}
    elif name == "tendata":
        rows = [webdataset.tenbin.decode_buffer(sample["ten"]) for sample in samples]
        expected = {f"ten.{i}": [row[i].tolist() for row in rows] for i in range(len(rows[0]))}
    else:
        expected = {"txt": [gzip.decompress(sample["txt.gz"]).decode() for sample in samples]}
    assert columns_of(path) == expected


def test_penguins_species(stoker):
    run = stoker.json("train", SHARED / "tabular/penguins.csv", "--target", "species")
    assert run["epochs"][-1]["val_accuracy"] >= 0.95


@pytest.mark.real_data
def test_diamonds_price(stoker):
    run = stoker.json("train", SHARED / "tabular/diamonds.csv", "--target", "price")
    assert run["epochs"][-1]["val_rmse"] <= 650
