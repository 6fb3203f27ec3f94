import io
import threading
import time
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from images import encoded, planes, save, scene
from PIL import Image
from python_package import Made, column, sk


@pytest.mark.parametrize("seed", range(30))
def test_arrays_of_any_type_and_strides_give_their_rows(seed):
    random = np.random.default_rng(seed)
    dtype = random.choice(["?", "u1", "i1", "u2", ">i2", "u4", "i4", "i8", "f2", ">f4", "f4", "f8"])
    array = random.integers(0, 100, random.integers(2, 7, random.integers(1, 5))).astype(dtype)
    array = array.transpose(random.permutation(array.ndim))
    array = array[tuple(slice(None, None, random.choice([1, 1, 2, -1])) for _ in array.shape)]
    for source in ({"x": array}, Made(len(array), lambda i: {"x": array[i]})):
        batch = sk.DataLoader(source, 100, True).peek()
        assert batch["x"].dtype == array.dtype.newbyteorder("=")
        assert np.array_equal(batch["x"], array[batch.indices])
    images = random.integers(0, 256, (5, 6, 7, 3), np.uint8).transpose(0, 3, 1, 2)
    flipped = sk.DataLoader({"image": images}, transform="flip=1").peek()["image"]
    assert np.array_equal(flipped, images[..., ::-1])


def test_arrays_and_memory_maps_are_shared(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((4, 3, 2)))
    writable, readable = (np.load(tmp_path / "x.npy", mmap_mode=mode) for mode in ("r+", "r"))
    data = sk.from_arrays(plain=readable, turned=readable.transpose(0, 2, 1))
    writable[2, 1, 0] = 5
    del readable
    assert data[2]["plain"][1, 0] == data[2]["turned"][0, 1] == 5
    with pytest.raises(sk.Error, match="'x' holds ndarray of complex128"):
        sk.from_arrays(x=np.zeros(3, complex))


def test_batches_have_the_form_of_the_samples():
    def first(source):
        return sk.DataLoader(source, 2).peek()

    x, y = np.arange(12.0).reshape(4, 3), np.arange(4)
    for source in ((x, y), list(zip(x, y, strict=True)), zip(x, y, strict=True)):
        inputs, targets = first(source)
        assert (inputs.tolist(), targets.tolist()) == (x[:2].tolist(), [0, 1])
    assert first(x).shape == first(x.tolist()).shape == (2, 3)
    assert first(range(9)).tolist() == [0, 1]
    point = namedtuple("Point", "a b")
    batch = first([point(0.5, True)] * 2)
    assert (batch.a.dtype, batch.b.dtype) == (np.float32, bool)
    assert first([{"name": "é", "raw": b"\0"}] * 2) == {"name": ["é"] * 2, "raw": [b"\0"] * 2}
    with pytest.raises(sk.Error, match="'name' holds dict"):
        first([{"name": {}}])
    with pytest.raises(sk.SampleError, match="sample 1"):
        first([np.zeros(2), np.zeros(3)])
    with pytest.raises(TypeError, match="no dataset"):
        first(3)


def test_paths_bytes_and_pillow_images_take_the_native_path(tmp_path):
    paths = [save(scene(30 + i, 40, i), tmp_path / "a" / f"{i}é\udcff.png") for i in range(5)]
    options = {"batch_size": 5, "transform": "random_resized_crop=8,flip,normalize"}
    expected = sk.DataLoader(tmp_path, **options).peek()["image"]
    for form in (str, lambda p: p, lambda p: p.read_bytes(), Image.open):
        pairs = [(form(path), 0) for path in paths]
        assert np.array_equal(sk.DataLoader(pairs, **options).peek()[0], expected)
        assert np.array_equal(
            sk.DataLoader(({"image": p} for p, _ in pairs), **options).peek()["image"], expected
        )
    assert sk.DataLoader(sk.from_object(paths, channels=1), 1).peek().shape == (1, 1, 30, 40)
    paths[3].write_bytes(paths[3].read_bytes()[:200])
    with pytest.raises(sk.SampleError, match=r"sample 3 \(.*3é"):
        sk.DataLoader(paths, **options).peek()
    paths[3].unlink()
    with pytest.raises(sk.SampleError, match=r"3é.*No such file"):
        sk.DataLoader(paths, **options).peek()


@pytest.mark.parametrize("is_safe", [False, True])
def test_a_dataset_is_called_by_one_thread_at_a_time_unless_it_is_thread_safe(is_safe):
    inside, most = set(), [0]

    def get(index):
        inside.add(threading.get_ident())
        most.append(len(inside))
        time.sleep(0.002)
        inside.discard(threading.get_ident())
        return index

    source = Made(40, get)
    source.thread_safe = is_safe
    loaders = [sk.DataLoader(source, 4, num_workers=4, collate_fn=c) for c in (None, np.array)]
    assert all(np.array_equal(a, b) for a, b in zip(*loaders, strict=True))
    assert (max(most) > 1) == is_safe


def test_iterables_shuffle_resume_and_repeat():
    def words(epoch):
        return (f"{epoch}-{i}" for i in range(50))

    def make():
        stream = sk.stream(words).filter(lambda w: not w.endswith("7")).map(str.upper).slice(1)
        return sk.DataLoader(stream, 4, True, collate_fn=list, shuffle_buffer=8)

    loader = make()
    first, second = list(loader), list(loader)
    assert sorted(w for batch in second for w in batch) == sorted(
        f"1-{i}" for i in range(1, 50) if i % 10 != 7
    )
    loader.set_epoch(0)
    next(iter(loader))
    resumed = make()
    resumed.load_state_dict(loader.state_dict())
    assert list(resumed) == first[1:]
    once = sk.DataLoader(iter(range(5)), collate_fn=list)
    assert list(once) == [[0, 1, 2, 3, 4]]
    with pytest.raises(sk.Error, match="once"):
        list(once)


@pytest.mark.parametrize("seed", range(20))
def test_arrow_columns_give_pyarrows_values(seed):
    random = np.random.default_rng(seed)
    rows = 40
    numbers = random.integers(0, 100, rows)
    grids = random.integers(0, 100, (rows, 2, 3)).tolist()
    gaps = random.random(rows) < 0.3
    table = pa.table(
        {
            **{
                str(t): pa.array(numbers).cast(t)
                for t in (pa.int8(), pa.uint16(), pa.uint32(), pa.int64(), pa.float16())
            },
            "flag": numbers > 50,
            "gaps": pa.array(numbers / 2, mask=gaps),
            "coded": pa.array(numbers).dictionary_encode(),
            "time": pa.array(numbers, pa.timestamp("us")),
            "fixed": pa.array(grids, pa.list_(pa.list_(pa.float32(), 3), 2)),
            "nested": pa.array(grids, pa.large_list(pa.list_(pa.int32()))),
            "bits": pa.array((np.array(grids)[:, 0] > 50).tolist()),
        }
    )
    cuts = sorted(random.integers(0, rows, 4))
    table = pa.concat_tables(table[a:b] for a, b in zip([0, *cuts], [*cuts, rows], strict=True))[3:]
    batch = sk.DataLoader(table, rows, True, seed=seed).peek()
    assert list(batch) == table.column_names
    for name, values in batch.items():
        chosen = table[name].take(batch.indices)
        expected = (chosen.cast(pa.int64()) if name == "time" else chosen).to_pylist()
        assert np.array_equal(values, np.array(expected, float), equal_nan=True), name


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_tables_with_text_lists_and_images(library, tmp_path):
    images = [scene(9, 9, i) for i in range(3)]
    paths = [str(save(image, tmp_path / f"{i}.png")) for i, image in enumerate(images)]
    species = ["a name that is over twelve bytes", "cat", "a name that is over twelve bytes"]
    table = library(
        {"png": [*map(encoded, images)], "path": paths, "kind": species, "ids": [[1], [2, 3], []]}
    )
    data = sk.from_arrow(table)
    assert [field.name for field in data.fields] == ["image", "path", "kind", "ids"]
    assert sk.DataLoader(data).peek()["kind"] == species
    assert sk.DataLoader(data, sequences=sk.Sequences()).peek()["ids"].tolist() == [
        [1, 0],
        [2, 3],
        [0, 0],
    ]
    for source in ("png", "path"):
        data = sk.from_arrow(table, {"image": source, "label": "kind"})
        batch = sk.DataLoader(data).peek()
        assert [data.classes[label] for label in batch["label"]] == species
        assert np.array_equal(batch["image"], [*map(planes, images)])
    with pytest.raises(sk.Error, match="no column 'kin'; it has: png, path"):
        sk.from_arrow(table, ["kin"])


def test_pandas_indices_categories_and_nulls():
    table = pd.DataFrame(
        {"x": pd.array([1, None, 3, 4], "Int64"), "label": pd.Categorical(list("baca"))}
    )
    data = sk.from_arrow(table.iloc[[3, 0, 1]])
    assert (data.classes, data[1]) == (["a", "b", "c"], {"x": 1, "label": 1})
    assert np.array_equal(column(sk.DataLoader(data), "x"), [4, 1, np.nan], equal_nan=True)
    with pytest.raises(sk.Error, match="fingerprint"):
        other = sk.DataLoader(table.iloc[[0, 3, 1]])
        other.load_state_dict(sk.DataLoader(data).state_dict())


def test_a_table_is_shared_and_a_broken_stream_is_an_error():
    values = np.zeros(5)
    data = sk.from_arrow(pa.table({"x": values}))
    values[3] = 7
    assert data[3]["x"] == 7

    def batches():
        yield pa.record_batch({"x": values})
        raise ValueError("the disk is gone")

    with pytest.raises(sk.Error, match="the disk is gone"):
        sk.from_arrow(pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64()}), batches()))


def test_exif_can_be_left_alone(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = save(scene(8, 12), tmp_path / "a" / "turned.jpg", exif=exif)
    assert sk.open(tmp_path)[0]["image"].shape == (3, 12, 8)
    stored = planes(Image.open(io.BytesIO(path.read_bytes())))
    assert np.array_equal(sk.open(tmp_path, use_exif=False)[0]["image"], stored)


def test_a_pass_that_was_left_does_not_read_into_the_next():
    class Lines:
        file = io.StringIO("".join(f"{i}\n" for i in range(12)))

        def __iter__(self):
            self.file.seek(0)
            while time.sleep(0.004) or (line := self.file.readline()):
                yield int(line)

    loader = sk.DataLoader(Lines(), 2, num_workers=4)
    for _ in range(5):
        next(iter(loader))
        assert np.concatenate(list(loader)).tolist() == list(range(12))


def test_columns_may_be_lists_paths_and_frames(tmp_path):
    paths = [save(scene(4, 4, i), tmp_path / f"{i}.png") for i in range(2)]
    assert sk.DataLoader({"image": paths, "label": [0, 1]}).peek()["image"].shape == (2, 3, 4, 4)
    frame = pd.DataFrame({"x": [0.5, 1.5], "y": [3, 4], "text": ["a", "b"]}, index=[7, 5])
    for source in ((frame[["x"]], frame.y), (np.array([[0.5], [1.5]]), [3, 4])):
        assert [part.tolist() for part in sk.DataLoader(source).peek()] == [[[0.5], [1.5]], [3, 4]]
    assert sk.DataLoader(frame, collate_fn=list).peek() == frame.to_dict("records")
    assert sk.DataLoader(frame.text, collate_fn=list).peek() == ["a", "b"]
    with pytest.raises(sk.Error, match=r"one length above 0, and have \[2, 1\]"):
        sk.DataLoader((np.zeros(2), [1]))


def test_a_second_picture_follows_the_first_or_asks_for_its_name():
    image = scene(4, 6)
    mask = np.arange(24, dtype=np.uint8).reshape(4, 6)
    named = sk.from_object([(image, Image.fromarray(mask))], names=["image", "mask"], channels=1)
    for source, channels in (([(planes(image), mask)], 3), (named, 1)):
        images, masks = sk.DataLoader(source, transform="flip=1").peek()
        assert images.shape == (1, channels, 4, 6) and np.array_equal(masks[0], mask[:, ::-1])
    with pytest.raises(sk.Error, match="two pictures; name them"):
        sk.DataLoader([(image, image)])
    assert sk.DataLoader([("some text", 1)]).peek() == (["some text"], 1)


def test_rarer_arrow_columns():
    tensors = np.arange(12, dtype=np.float32).reshape(2, 2, 3)
    table = pa.table(
        {
            "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(tensors),
            "permuted": pa.FixedShapeTensorArray.from_numpy_ndarray(tensors.transpose(0, 2, 1)),
            "coded lists": pa.DictionaryArray.from_arrays([1, 0], pa.array([[7, 8], [9, 10]])),
            "nulls": pa.array([None, None], pa.list_(pa.int8())),
            "pairs": [[], [[1, 2]]],
        }
    )
    batch = sk.DataLoader(table, sequences=sk.Sequences("pairs")).peek()
    assert list(batch) == ["tensor", "nulls", "pairs", "pairs_lengths", "pairs_mask"]
    assert np.array_equal(batch["tensor"], tensors)
    assert batch["pairs"].tolist() == [[[0, 0]], [[1, 2]]]
    labels = pa.array(["b", None, "a"]).dictionary_encode(null_encoding="encode")
    assert sk.from_arrow(pa.table({"kind": labels}), {"label": "kind"}).labels().tolist() == [
        1,
        -1,
        0,
    ]
    with pytest.raises(sk.Error, match="null as a whole"):
        sk.from_arrow(pa.chunked_array([[{"a": 1}, None]]))[1]
    frame = pd.DataFrame({"label": pd.Categorical(["a", "z"], categories=["z", "q", "a"])})
    assert sk.from_arrow(frame).labels().tolist() == [2, 0]
