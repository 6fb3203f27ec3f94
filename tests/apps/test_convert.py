import io
import resource
import signal
import tarfile
import time

import numpy as np
import pytest
import webdataset
from images import as_pillow_reads, gap, load, planes, save, scene, write_classes
from PIL import Image, ImageOps

AUGMENT = ("--transform", "random_resized_crop=48,flip")


def members_of(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


@pytest.fixture
def photos(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    for i, options in enumerate(
        [{}, {"subsampling": 0}, {"subsampling": 1}, {"progressive": True}, {"exif": exif}]
    ):
        save(
            scene(300 + 37 * i, 500 - 41 * i, i),
            tmp_path / f"photos/{'ab'[i // 3]}/p.{i}.jpg",
            quality=95,
            **options,
        )
    save(scene(300, 300).convert("L"), tmp_path / "photos/b/q.jpg")
    save(scene(300, 300).convert("CMYK"), tmp_path / "photos/b/r.jpg")
    save(scene(30, 200), tmp_path / "photos/b/s.png")
    return sorted((tmp_path / "photos").rglob("*.*"))


def test_arrays(stoker, toy):
    arrays = load(stoker, "toy", "--shuffle", "--batch-size", 7)
    images, labels = toy["train"]
    assert sorted(arrays["index"]) == list(range(600)) != arrays["index"].tolist()
    assert np.array_equal(arrays["image"][:, 0], images[arrays["index"]])
    assert np.array_equal(arrays["label"], labels[arrays["index"]])
    assert "--overwrite" in stoker.error("convert", "toy", "loaded.npz")
    assert "no bfloat16" in stoker.error("convert", "toy", "other.npz", "--transform", "bfloat16")
    assert ".npz or .tar" in stoker.error("convert", "toy", "out.zip", status=2)


def test_shards_keep_every_pixel_and_are_ordinary(stoker, tmp_path, photos):
    stoker.run("convert", "photos", "out.tar", "--no-shuffle")
    samples = list(webdataset.WebDataset(str(tmp_path / "out.tar"), shardshuffle=False))
    for file, sample in zip(photos, samples, strict=True):
        content = sample[file.suffix[1:]]
        assert np.array_equal(as_pillow_reads(io.BytesIO(content)), as_pillow_reads(file)), file
        assert int(sample["cls"]) == "ab".index(file.parent.name)
        assert file.suffix == ".png" or b"\xff\xdd\x00\x04" in content
    assert stoker.json("inspect", "out.tar")["classes"] == ["a", "b"]
    flags = ("--digest", "--epochs", 20, *AUGMENT)
    digests = [
        [epoch["digest"] for epoch in stoker.json("bench", data, *flags)["epochs"]]
        for data in ("photos", "out.tar")
    ]
    assert digests[0] == digests[1]


def test_a_set_of_shards_is_shuffled_repeatable_and_whole(stoker, tmp_path):
    write_classes(tmp_path / "data", dict.fromkeys("abc", 20))
    files = stoker.json("convert", "data", "out/cifar.tar", "--shard-size", "20k", "--workers", 0)[
        "files"
    ]
    assert len(files) > 3
    first = [(tmp_path / file).read_bytes() for file in files]
    labels = load(stoker, "out/cifar.tar")["label"].tolist()
    assert sorted(labels) == [0] * 20 + [1] * 20 + [2] * 20 != labels
    stoker.run(
        "convert", "data", "out/cifar.tar", "--shard-size", "20k", "--workers", 3, "--overwrite"
    )
    assert [(tmp_path / file).read_bytes() for file in files] == first
    (tmp_path / files[1]).rename(tmp_path / "aside")
    assert files[1] + " is missing" in stoker.error("inspect", "out")
    (tmp_path / "aside").rename(tmp_path / files[1])
    stoker.run("convert", "data", "out/cifar.tar", "--overwrite")
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == [
        "cifar.stoker.json",
        "cifar.tar",
        "cifar.tar.index",
    ]


def test_validation_shards_take_the_numbering_of_train(stoker, tmp_path):
    write_classes(tmp_path / "one", dict.fromkeys("abc", 1))
    write_classes(tmp_path / "two", dict.fromkeys("bc", 1))
    stoker.run("convert", "one", "out/train.tar")
    stoker.run("convert", "two", "out/val.tar", "--no-shuffle")
    assert load(stoker, "out", "--split", "val")["label"].tolist() == [1, 2]


def test_max_side_and_quality(stoker, tmp_path, photos):
    stoker.run("convert", "photos", "small.tar", "--max-side", 100, "--no-shuffle")
    members = [
        item for item in members_of(tmp_path / "small.tar").items() if not item[0].endswith(".cls")
    ]
    for file, (name, content) in zip(photos, members, strict=True):
        small = Image.open(io.BytesIO(content))
        assert max(small.size) == 100
        assert name.endswith(file.suffix)
        expected = (
            ImageOps.exif_transpose(Image.open(file))
            .convert("RGB")
            .resize(small.size, Image.BILINEAR)
        )
        assert gap(planes(small.convert("L")), planes(expected.convert("L"))).mean() < 4
    sizes = [
        stoker.json("convert", "photos", f"{q}.tar", "--quality", q)["bytes"] for q in (30, 90)
    ]
    assert sizes[0] < sizes[1] / 2
    stoker.run("convert", "photos", "alpha.tar", "--max-side", 9, "--channels", 4)


def test_masks_and_depth_survive(stoker, tmp_path):
    deep = (
        np.random.default_rng(0)
        .integers(0, 4096, (2, 3), dtype=np.uint16)
        .repeat(20, 0)
        .repeat(20, 1)
    )
    save(Image.fromarray(deep), tmp_path / "data/images/x.png")
    save(Image.fromarray(deep % 300), tmp_path / "data/masks/x.png")
    stoker.run("convert", "data", "out.tar", "--max-side", 30)
    arrays = load(stoker, "out.tar", "--depth", 16)
    assert (
        Image.open(io.BytesIO(members_of(tmp_path / "out.tar")["000000000_x.png"])).mode == "I;16"
    )
    assert np.array_equal(arrays["mask"][0], deep[1::2, 1::2] % 300)
    assert np.array_equal(arrays["image"][0, 0, 5::10, 5::10], deep[::20, ::20])


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize("out", ["out/x.tar", "out/x.npz"])
def test_a_failure_leaves_nothing(stoker, tmp_path, out):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    process = stoker.start("convert", "photos", out, *AUGMENT, preexec_fn=small_disk)
    assert process.communicate()[1].endswith("File too large\n")
    assert (process.returncode, list((tmp_path / "out").iterdir())) == (1, [])

    for i in range(3000):
        (tmp_path / f"photos/a/{i}.jpg").hardlink_to(tmp_path / "photos/a/p.1.jpg")
    process = stoker.start("convert", "photos", out, *AUGMENT)
    while not list((tmp_path / "out").iterdir()):
        time.sleep(0.002)
    process.send_signal(signal.SIGINT)
    assert (process.wait(), list((tmp_path / "out").iterdir())) == (130, [])

    (tmp_path / "photos/a/00.jpg").write_bytes(b"\xff\xd8\xff")
    assert "photos/a/00.jpg" in stoker.error("convert", "photos", out, "--no-shuffle", *AUGMENT)
    assert list((tmp_path / "out").iterdir()) == []
