"""Data beyond the 512 MiB that are shuffled whole. Most of it is zeros, which take little disk."""

import gzip
import tarfile
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from formats import write_examples
from python_package import sk

ROW = 1 << 16
ROWS = 40_000  # 2.6 GB
GROUP = 500


def groups(rows):
    zeros = pa.array([bytes(ROW)] * GROUP)
    for first in range(0, rows, GROUP):
        yield pa.table({"id": np.arange(first, first + GROUP), "bin": zeros})


def write_large(folder, kind, rows=ROWS):
    """Samples with an `id` that counts them, and `ROW` bytes more."""
    schema = next(groups(rows)).schema
    if kind == "npy":
        np.save(folder / "id.npy", np.arange(rows))
        np.lib.format.open_memmap(folder / "bin.npy", "w+", np.uint8, (rows, ROW))
    elif kind == "tar":
        with (folder / "a.tar").open("wb") as file:
            for i in range(rows):
                for name, size in ((f"{i}.id", 9), (f"{i}.bin", ROW)):
                    member = tarfile.TarInfo(name)
                    member.size = size
                    file.write(member.tobuf())
                    file.write((b"%9d" % i).ljust(512, b"\0")) if size == 9 else file.seek(ROW, 1)
            file.write(bytes(1024))
    elif kind == "tfrecord":
        for first in range(0, rows, GROUP):
            examples = [{"id": i, "bin": bytes(ROW)} for i in range(first, first + GROUP)]
            write_examples(folder / "plain", examples)
            packed = gzip.compress((folder / "plain").read_bytes(), 1)
            (folder / f"{first:06}.tfrecord.gz").write_bytes(packed)
        (folder / "plain").unlink()
    else:
        options = pa.ipc.IpcWriteOptions(compression="zstd")
        with (
            pq.ParquetWriter(folder / "a.parquet", schema, use_dictionary=False, compression="zstd")
            if kind == "parquet"
            else pa.ipc.new_stream(folder / "a.arrow", schema, options=options)
        ) as writer:
            for table in groups(rows):
                writer.write_table(table)
        if kind == "arrow":  # It is the size on disk that counts.
            with (folder / "a.arrow").open("ab") as file:
                file.truncate(600 << 20)


@pytest.fixture(
    scope="module",
    params=[
        "npy",
        "tar",
        "parquet",
        *(pytest.param(k, marks=pytest.mark.full) for k in ("arrow", "tfrecord")),
    ],
)
def large(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    write_large(folder, request.param)
    return folder


def ids(loader, batches=None):
    return np.concatenate([batch["id"] for batch in islice(loader, batches)])


def test_blocks_are_mixed_shared_out_and_resumed(large, tmp_path):
    data = sk.open(
        large, columns="id" if "npy" not in large.name else None, disk_cache_dir=tmp_path
    )
    data = data.keep_fields("id")

    def loader(source=data, **options):
        return sk.DataLoader(source, 100, True, **options)

    whole = ids(loader())
    assert np.array_equal(np.sort(whole), np.arange(ROWS))
    assert len(set(whole[:100] // (ROWS // 10))) >= 5
    assert not np.array_equal(whole[:100], ids(loader(seed=1), 1))
    halves = [ids(loader(rank=rank, world_size=2), 3).reshape(3, -1) for rank in (0, 1)]
    assert np.array_equal(np.hstack(halves).ravel(), whole[:600])
    first, second = loader(), loader(num_workers=0)
    ids(first, 123)
    assert "blocks" in first.state_dict()["settings"]["order"]
    second.load_state_dict(first.state_dict())
    assert np.array_equal(ids(second, 5), whole[12_300:12_800])

    part = data.random_split([0.1, 0.9])[0]
    for derived in (part, part.map(lambda sample: sample), sk.concatenate([part, data[:9]])):
        shuffled = loader(derived)
        assert "blocks" in shuffled.state_dict()["settings"]["order"]
        assert sorted(i for batch in shuffled for i in batch.indices) == list(range(len(derived)))


def test_memory_stays_within_the_budget(large, stoker):
    result = stoker.json("bench", large, "--epochs", 1, "--batch-size", 32)
    assert result["epochs"][0]["samples"] == ROWS
    assert result["peak_memory_bytes"] < 1.7e9
    assert stoker.json("inspect", large)["shuffle"] == "blocks"


@pytest.mark.full
def test_compressed_shards_beyond_the_disk_cache(stoker, tmp_path):
    (tmp_path / "data").mkdir()
    write_large(tmp_path / "data", "tfrecord")
    flags = ("bench", "data", "--epochs", 1, "--digest", "--disk-cache")
    small = stoker.json(*flags, "1300M")["epochs"][0]["digest"]
    assert sum(path.stat().st_size for path in (tmp_path / "cache").rglob("*")) < 1.31e9
    assert small == stoker.json(*flags, "9G")["epochs"][0]["digest"]
    assert "raise --disk-cache" in stoker.error(*flags, "100M")
