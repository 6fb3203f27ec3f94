"""What holds for every format."""

import os

import numpy as np
import pytest
from formats import EXTENSIONS, columns_of, packed, write_numbers
from images import load
from python_package import column, sk

every_format = pytest.mark.parametrize("extension", EXTENSIONS)


@every_format
def test_shuffling_ranks_and_resume(extension, tmp_path):
    path = tmp_path / f"data.{extension}"
    assert write_numbers(path, 0, 200) == columns_of(path)

    def loader(**options):
        return sk.DataLoader(sk.open(path), 10, True, seed=3, **options)

    whole = column(loader(), "a")
    assert sorted(whole) == list(range(200)) != whole
    parts = [column(loader(rank=rank, world_size=2), "a") for rank in (0, 1)]
    assert sorted(parts[0] + parts[1]) == sorted(whole)
    first, second = loader(), loader(num_workers=0)
    next(iter(first))
    second.load_state_dict(first.state_dict())
    assert column(second, "a") == whole[10:]
    path.unlink()
    write_numbers(path, 1000, 200)
    with pytest.raises(sk.Error, match="other data"):
        loader().load_state_dict(first.state_dict())


@every_format
def test_every_command(extension, stoker, tmp_path):
    name = f"data.{extension}"
    expected = write_numbers(tmp_path / name, 0, 300)
    found = stoker.json("inspect", name, "--check")
    assert (found["samples"], [field["name"] for field in found["fields"]]) == (300, ["a", "b"])
    assert stoker.json("bench", name, "--epochs", 1)["epochs"][0]["samples"] == 300
    stoker.run("convert", name, "copy.tar", "--no-shuffle")
    for data in (name, "copy.tar"):
        arrays = load(stoker, data)
        assert {n: arrays[n].tolist() for n in "ab"} == expected
    assert list(load(stoker, name, "--columns", "c=B")) == ["c", "index"]
    assert list(load(stoker, name, "--drop", "b")) == ["a", "index"]
    assert "has no column 'c'; it has: a, b" in stoker.error("inspect", name, "--columns", "c")
    run = stoker.json("train", name, "--target", "b")
    assert stoker.json("eval", run["run"], name)["rmse"] == run["epochs"][-1]["val_rmse"] < 2
    predictions = stoker.json("predict", run["run"], name)["predictions"]
    assert np.allclose([row["prediction"] for row in predictions], expected["b"], atol=6)


@every_format
@pytest.mark.parametrize("codec", ["gz", "zst"])
def test_compressed_whole_in_two_streams_and_cut_short(extension, codec, stoker, tmp_path):
    expected = write_numbers(tmp_path / f"data.{extension}", 0, 60)
    content = (tmp_path / f"data.{extension}").read_bytes()
    path = tmp_path / f"data.{extension}.{codec}"
    path.write_bytes(packed(content[:99], codec) + packed(content[99:], codec))
    assert load(stoker, path)["a"].tolist() == expected["a"]
    path.write_bytes(path.read_bytes()[:-3])
    assert f"{path} is cut short" in stoker.error("inspect", path)


@pytest.mark.parametrize("extension", [e for e in EXTENSIONS if e != "sqlite"])
def test_folders_globs_and_braces(extension, stoker, tmp_path):
    for i in range(11):
        write_numbers(tmp_path / f"set/data/train-{i:03}.{extension}", 5 * i, 5)
    write_numbers(tmp_path / f"set/data/validation-000.{extension}", 99, 2)
    (tmp_path / "set/README.txt").write_text("notes")
    (tmp_path / f"set/data/._train-000.{extension}").write_text("clutter")
    assert sk.list_splits(tmp_path / "set") == ["train", "val"]
    for data, expected in {
        "set": range(55),
        f"set/*/train-*.{extension}": range(55),
        f"**/train-00[12].{extension}": range(5, 15),
        f"set/data/train-{{009..010}}.{extension}": range(45, 55),
        f"set/data/{{validation,train}}-000.{extension}": [99, 100, *range(5)],
    }.items():
        assert load(stoker, data)["a"].tolist() == list(expected)
    assert load(stoker, "set", "--split", "val")["a"].tolist() == [99, 100]
    assert "train-011" in stoker.error("inspect", f"set/data/train-{{000..011}}.{extension}")
    assert "no such file" in stoker.error("inspect", "set/data/other-*")


@pytest.mark.parametrize("extension", ["parquet", "arrow", "sqlite", "npy", "tfrecord", "tar"])
def test_a_file_is_known_by_its_content(extension, tmp_path):
    expected = write_numbers(tmp_path / f"data.{extension}", 0, 9)
    (tmp_path / f"data.{extension}").rename(tmp_path / "part-0")
    assert columns_of(tmp_path / "part-0") == columns_of(tmp_path) == expected


@every_format
def test_damage_never_crashes(extension, tmp_path):
    path = tmp_path / f"data.{extension}"
    write_numbers(path, 0, 20)
    content = path.read_bytes()
    random = np.random.default_rng(0)
    messages = []
    for size in [0, *random.integers(1, len(content), 20), *[len(content)] * 150]:
        damaged = np.frombuffer(content, np.uint8)[:size].copy()
        if size == len(content):
            damaged[random.integers(0, size, 3)] = random.integers(0, 256, 3)
        path.write_bytes(damaged)
        try:
            list(sk.DataLoader(sk.open(path), num_workers=0))
        except sk.Error as error:
            messages.append(str(error))
    assert len(messages) > 10
    assert path.name in messages[0]


def test_a_huge_brace_range_is_refused(stoker):
    assert "more than a million" in stoker.error("inspect", "a{0..9999}{0..9999}.tar")


def test_a_pattern_that_matches_notes_too(stoker, tmp_path):
    write_numbers(tmp_path / "set/a.parquet", 0, 9)
    (tmp_path / "set/README.md").write_text("notes")
    assert stoker.json("inspect", "set/*")["samples"] == 9
    assert "no such file in a known format" in stoker.error("inspect", "set/R*")


def test_names_that_are_no_splits(stoker, tmp_path):
    for name in ("lab/blood_test_jan.csv", "lab/blood_mar.csv", "hub/train-0-of-1.parquet"):
        write_numbers(tmp_path / name, 0, 9)
    assert stoker.json("inspect", "lab")["samples"] == 18
    write_numbers(tmp_path / "hub/unsupervised-0-of-1.parquet", 0, 5)
    assert "in no split: 1" in stoker.run("inspect", "hub")[1]


@every_format
def test_values_that_stand_for_none(extension, stoker, tmp_path):
    write_numbers(tmp_path / f"data.{extension}", -4, 3)
    arrays = load(stoker, f"data.{extension}", "--missing=-1,-3")
    assert np.array_equal(arrays["a"], [-4, np.nan, -2], equal_nan=True)
    assert np.array_equal(arrays["b"], [np.nan, -0.75, -0.5], equal_nan=True)


@pytest.mark.parametrize("extension", ["npy", "safetensors", "tfrecord", "tar"])
def test_a_file_replaced_while_it_is_read(extension, tmp_path):
    path = tmp_path / f"data.{extension}"
    write_numbers(path, 0, 9)
    os.utime(path, (1, 1))
    data = sk.open(path)
    write_numbers(path, 9, 9)
    with pytest.raises(sk.SampleError, match="was changed while read"):
        data[1]
