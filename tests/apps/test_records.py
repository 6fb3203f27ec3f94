"""TFRecord, WebDataset's members, and folders of text."""

import gzip
import io
import json
import os
import pickle

import msgpack
import numpy as np
import pytest
import webdataset
from formats import columns_of, npy_bytes, packed, plain, write_examples
from images import encoded, load, planes, scene, write_classes, write_tar
from python_package import column, sk


def test_features_become_fields(tmp_path):
    examples = [
        {
            "n": -(2**62),
            "v": [0.5, 1.5],
            "ids": [1, 2],
            "s": "é".encode(),
            "raw": b"\xff",
            "gap": 1,
        },
        {"n": 2, "v": [2.5, 3.5], "ids": 3, "s": b"NA", "raw": b"a"},
    ]
    write_examples(tmp_path / "a.tfrecord", examples)
    (tmp_path / "part-00000").write_bytes(gzip.compress((tmp_path / "a.tfrecord").read_bytes()))
    assert plain(columns_of(tmp_path / "part-00000")) == {
        "n": [-(2**62), 2],
        "v": [[0.5, 1.5], [2.5, 3.5]],
        "ids": [[1, 2], [3]],
        "s": ["é", "NA"],
        "raw": [b"\xff", b"a"],
        "gap": [1, None],
    }


def test_a_first_length_that_spells_gzips_mark(tmp_path):
    path = tmp_path / "a.tfrecord"
    write_examples(path, [{"s": b"x" * (0x088B1F - 23)}])
    assert path.read_bytes().startswith(b"\x1f\x8b\x08")
    assert len(sk.open(path)) == 1


def test_images_in_examples(stoker, tmp_path):
    images = [scene(9, 9, i) for i in range(3)]
    examples = [{"image/encoded": encoded(v), "image/class/label": i} for i, v in enumerate(images)]
    write_examples(tmp_path / "a.tfrecord", examples)
    arrays = load(stoker, "a.tfrecord")
    assert np.array_equal(arrays["image"], [*map(planes, images)])
    assert arrays["label"].tolist() == [0, 1, 2]


def test_a_bad_checksum_names_its_offset(stoker, tmp_path):
    path = tmp_path / "a.tfrecord"
    write_examples(path, [{"n": i} for i in range(30)])
    content = path.read_bytes()
    start = len(content) // 30 * 7

    def damage(at):
        path.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])

    damage(start + 20)
    assert f"the record at byte {start}): its checksum is bad" in stoker.error("bench", path)
    assert load(stoker, path, "--on-error", "skip")["n"].tolist() == [*range(7), *range(8, 30)]
    damage(start + 1)
    assert f"the record at byte {start} has a bad checksum" in stoker.error("inspect", path)
    path.write_bytes(content[: start + 15])
    assert f"cut short in the record at byte {start}" in stoker.error("inspect", path)


def member_sample(i):
    arrays = io.BytesIO()
    np.savez_compressed(arrays, w=np.full(2, i, np.float32))
    return {
        "txt": f"caption {i}".encode(),
        "cls": b"%d" % i,
        "id": b"%d\n" % -i,
        "json": json.dumps({"size": {"w": i}, "kind": "ab"[i % 2]}).encode(),
        "mp": msgpack.packb({"x": i / 2, "v": [i, i]}),
        "tokens.npy": npy_bytes(np.arange(i + 1)),
        "npz": arrays.getvalue(),
        "ten": bytes(webdataset.tenbin.encode_buffer([np.full((2, 2), i, np.float32)])),
        "note.txt.gz": gzip.compress(b"note %d" % i),
        "wav": b"RIFF\xff%d" % i,
        "pyd": pickle.dumps(i),
    }


@pytest.mark.parametrize("with_images", [False, True])
def test_members_give_webdatasets_values(with_images, tmp_path, capsys):
    path = tmp_path / "a.tar"
    image = {"png": encoded(scene(4, 4))} if with_images else {}
    write_tar(
        path, {f"v1.0/{i}.{e}": c for i in range(4) for e, c in (member_sample(i) | image).items()}
    )
    theirs = list(webdataset.WebDataset(str(path), shardshuffle=False).decode())
    ours = columns_of(path)
    assert "pyd (pickled Python objects)" in capsys.readouterr().err
    assert ("image" in ours) == with_images
    ours["json"] = [*map(json.loads, ours["json"])]
    for field, get in {
        **{name: lambda s, name=name: s[name] for name in ("txt", "id", "json", "wav")},
        "label": lambda s: s["cls"],
        "mp.x": lambda s: s["mp"]["x"],
        "mp.v": lambda s: s["mp"]["v"],
        "tokens": lambda s: s["tokens.npy"].tolist(),
        "npz.w": lambda s: s["npz"]["w"].tolist(),
        "ten.0": lambda s: s["ten"][0].tolist(),
        "note": lambda s: s["note.txt.gz"],
    }.items():
        assert ours[field] == [*map(get, theirs)], field
    chosen = {"w": "json.size.w", "label": "json.kind"}
    assert columns_of(path, columns=chosen) == {"w": [0, 1, 2, 3], "label": [0, 1, 0, 1]}
    stream = sk.open_stream(path, columns={"w": "json.size.w", "txt": "txt"})
    batch = sk.DataLoader(stream).peek()
    assert (batch["w"].tolist(), batch["txt"]) == ([0, 1, 2, 3], ours["txt"])


def test_a_member_that_one_late_sample_lacks(tmp_path):
    members = {f"{i}.{e}": b"7" for i in range(1000) for e in ("id", "txt", "index")}
    del members["900.id"], members["900.txt"]
    write_tar(tmp_path / "a.tar", members)
    values = plain(columns_of(tmp_path / "a.tar"))
    assert (values["id"][899:901], values["txt"][899:901]) == ([7, None], ["7", ""])


def test_a_stream_of_shards_is_mixed_and_resumes(tmp_path):
    for shard in range(20):
        write_tar(
            tmp_path / f"{shard:02}.tar", {f"{i}.id": b"%d" % (10 * shard + i) for i in range(10)}
        )
    assert column(sk.DataLoader(sk.open_stream(tmp_path)), "id") == list(range(200))

    def loader():
        return sk.DataLoader(sk.open_stream(tmp_path, seed=1), 8, True, shuffle_buffer=16)

    whole = column(loader(), "id")
    assert sorted(whole) == list(range(200))
    assert len({value // 10 for value in whole[:8]}) > 3
    first, second = loader(), loader()
    next(iter(first))
    second.load_state_dict(first.state_dict())
    assert column(second, "id") == whole[8:]


def test_an_index_is_kept_and_noticed_when_stale(stoker, tmp_path):
    def write(label):
        write_tar(tmp_path / "data/a.tar", {"0.bin": bytes(5 << 20), "0.cls": label})
        os.utime(tmp_path / "data/a.tar", (1, 1))

    write(b"1")
    assert stoker.json("inspect", "data")["class_counts"] == [0, 1]
    [entry] = (tmp_path / "cache/stoker/stoker-cache-1").glob("?" * 32)
    made = entry.stat().st_ino
    stoker.run("inspect", "data")
    assert entry.stat().st_ino == made
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["a.tar"]
    write(b"2")
    assert stoker.json("inspect", "data")["class_counts"] == [0, 0, 1]


def test_an_index_beside_another_shard_is_not_trusted(stoker, tmp_path):
    write_classes(tmp_path / "photos", {"a": 3, "b": 3})
    stoker.run("convert", "photos", "one.tar", "--seed", 1)
    stoker.run("convert", "photos", "two.tar", "--seed", 2)
    expected = load(stoker, "two.tar")
    index = (tmp_path / "one.tar.index").read_bytes()
    for content in (index, index[:-1], b""):
        (tmp_path / "two.tar.index").write_bytes(content)
        assert all(np.array_equal(a, expected[n]) for n, a in load(stoker, "two.tar").items())


def test_folders_of_text_by_class(stoker, tmp_path):
    for name, content in {
        "train/neg/0.txt": "\ufeffbad\r\nworse".encode(),
        "train/pos/0.txt": b"null",
        "train/pos/1.txt.zst": packed("très bon".encode(), "zst"),
        "train/urls.txt": b"a note",
        "train/pos/.DS_Store": b"\0",
        "test/neg/0.txt": b"caf\xe9",
        "test/pos/0.txt": b"",
    }.items():
        (tmp_path / "reviews" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "reviews" / name).write_bytes(content)
    assert sk.open(tmp_path / "reviews").classes == ["neg", "pos"]
    expected = {"text": ["bad\nworse", "null", "très bon"], "label": [0, 1, 1]}
    assert columns_of(tmp_path / "reviews") == expected
    assert "neg/0.txt): it is not UTF-8" in stoker.error("bench", "reviews/test")
    arrays = load(stoker, "reviews", "--split", "test", "--encoding", "latin1")
    assert arrays["text"].tolist() == ["café", ""]


def test_tfrecords_as_a_stream(tmp_path):
    for shard in range(3):
        write_examples(tmp_path / f"{shard}.tfrecord", [{"n": 5 * shard + i} for i in range(5)])
    assert column(sk.DataLoader(sk.open_stream(tmp_path)), "n") == list(range(15))
    (tmp_path / "2.tfrecord").write_bytes((tmp_path / "2.tfrecord").read_bytes()[:-1])
    with pytest.raises(sk.Error, match="cut short in the record at byte"):
        list(sk.DataLoader(sk.open_stream(tmp_path)))


def test_an_integer_is_never_rounded(tmp_path):
    write_examples(tmp_path / "a.tfrecord", [{"a": 1}, {"a": 1, "hash": 2**53 + 1}])
    with pytest.raises(sk.SampleError, match="cannot hold"):
        sk.open(tmp_path / "a.tfrecord")[1]
