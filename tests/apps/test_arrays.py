"""NPY, NPZ and safetensors."""

import json
import struct

import numpy as np
import pytest
import safetensors.numpy
from conftest import run_python
from formats import columns_of, npy_bytes
from images import load
from python_package import sk


@pytest.mark.parametrize("seed", range(48))
def test_any_layout_gives_numpys_values(seed, stoker, tmp_path):
    random = np.random.default_rng(seed)
    code = ["b1", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"][seed % 12]
    shape = random.integers(1, 6, random.integers(1, 5))
    array = random.integers(0, 100, shape).astype(random.choice(["<", ">"]) + code)
    array = np.asarray(array, order=random.choice(["C", "F"]))
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array(file, array, (int(random.integers(1, 4)), 0))
    [np.savez, np.savez_compressed][seed // 12 % 2](tmp_path / "a.npz", **{"é x": array})
    assert np.array_equal(load(stoker, "a.npy")["array"], array)
    assert columns_of(tmp_path / "a.npz") == {"é x": array.tolist()}


def test_structured_arrays_are_tables(tmp_path):
    kinds = [("it's", "u1"), ("语", ">f8", (2,)), ("s", ">U3"), ("b", "S2"), ("t", "M8[us]")]
    array = np.array(
        [(1, (2, 3), "é語", b"a", 5), (4, (5, 6), "", b"bc", 7)], np.dtype(kinds, True)
    )
    with pytest.warns(UserWarning, match="3.0"):
        np.save(tmp_path / "a.npy", array)
    expected = {name: array[name].tolist() for name in array.dtype.names}
    assert columns_of(tmp_path / "a.npy") == expected | {"t": [5, 7]}


def with_header(header):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy_bytes(np.array([{}, 1], object)), "pickled Python objects"),
        (npy_bytes(np.zeros(3, complex)), "complex128"),
        (npy_bytes(np.float32(1)), "a single value"),
        (npy_bytes(np.zeros((0, 3))), "no rows"),
        (npy_bytes(np.zeros((9, 3)))[:-1], "cut short"),
        (npy_bytes(np.array([2**63], np.uint64)), "beyond an int64"),
        (npy_bytes(np.zeros((1,) * 20)), "20 axes"),
        (
            with_header(f"{{'descr': '<f8', 'fortran_order': False, 'shape': {(2**40,) * 2}}}"),
            "damaged",
        ),
        (
            with_header("{'descr': '<f8', 'fortran_order': False, 'shape': (-1,)}"),
            "no list of sizes",
        ),
        (with_header("(" * 60_000), "not NumPy's"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "the limit is 8 MiB"),
    ],
    ids=range(11),
)
def test_refusals(content, message, stoker, tmp_path):
    (tmp_path / "a.npy").write_bytes(content)
    assert message in stoker.error("bench", "a.npy")


def test_an_unaligned_tensor_and_arrays_of_other_lengths(stoker, tmp_path):
    header = {
        "a": {"dtype": "U8", "shape": [3], "data_offsets": [0, 3]},
        "b": {"dtype": "F64", "shape": [3], "data_offsets": [3, 27]},
    }
    text = json.dumps(header).encode()
    content = struct.pack("<Q", len(text)) + text + struct.pack("<3B3d", 1, 2, 3, 0.5, 1.5, 2.5)
    (tmp_path / "a.safetensors").write_bytes(content)
    assert load(stoker, "a.safetensors")["b"].tolist() == [0.5, 1.5, 2.5]
    safetensors.numpy.save_file({"a": np.zeros(2), "b": np.ones(3)}, tmp_path / "a.safetensors")
    assert "'a' has 2 rows, and 'b' has 3" in stoker.error("inspect", "a.safetensors")
    assert load(stoker, "a.safetensors", "--columns", "b")["b"].tolist() == [1, 1, 1]


@pytest.mark.parametrize("layout", ["npz", "folder", "channels last"])
def test_pictures_with_their_splits_train_as_images(layout, toy, stoker, tmp_path):
    arrays = {f"{n}_{split}": a for split in toy for n, a in zip("xy", toy[split], strict=True)}
    if layout == "channels last":
        arrays |= {n: np.stack([a] * 3, -1) for n, a in arrays.items() if n[0] == "x"}
    data = "arrays" if layout == "folder" else "arrays.npz"
    np.savez(tmp_path / "arrays.npz", **arrays)
    (tmp_path / "arrays").mkdir()
    for name, array in arrays.items():
        np.save(tmp_path / "arrays" / name, array)
    assert np.array_equal(load(stoker, data, "--split", "test")["x"], arrays["x_test"])
    run = stoker.json("train", data, "--epochs", 3)
    assert run["model"] == "cnn"
    result = stoker.json("eval", run["run"], data)
    assert (result["samples"], result["accuracy"]) == (131, run["epochs"][-1]["val_accuracy"])
    assert result["accuracy"] > 0.9


def test_tokens_in_an_array(stoker, tmp_path):
    np.save(tmp_path / "a.npy", np.array([5, 70_000, 7, 8, -1], np.int32))
    windows = sk.open(tmp_path / "a.npy", context=2)
    assert windows[0]["target"].tolist() == [70_000, 7]
    with pytest.raises(sk.SampleError, match="negative token"):
        windows[1]


@pytest.mark.parametrize("handler", ["", "before", "after"])
@pytest.mark.parametrize("size", [0, 8_000_000 + 100])
def test_a_file_cut_short_while_it_is_mapped(handler, size, tmp_path):
    code = f"""
    import faulthandler, os, numpy as np, stoker
    np.save("a.npy", np.arange(1_000_000))
    if {handler == "before"}: faulthandler.enable()
    data = stoker.open("a.npy")
    data[0]
    if {handler == "after"}: faulthandler.enable()
    os.truncate("a.npy", {size})
    data[999_999]
    """
    assert "a.npy was cut short while read" in run_python(code, status=1, cwd=tmp_path).stderr


def test_another_maps_fault_still_ends_the_process(tmp_path):
    code = """
    import os, numpy as np, stoker
    np.save("a.npy", np.arange(100_000))
    stoker.open("a.npy")[0]
    other = np.load("a.npy", mmap_mode="r")
    os.truncate("a.npy", 0)
    other[-1]
    """
    run_python(code, status=-7, cwd=tmp_path)
