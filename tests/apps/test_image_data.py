import io
import json
import resource
import tarfile

import numpy as np
import pytest
from images import (
    SHARED,
    encoded,
    load,
    needs_shared,
    planes,
    save,
    scene,
    write_classes,
    write_tar,
)
from PIL import Image

CLUTTER = [
    ".DS_Store",
    "a/._0.png",
    "__MACOSX/a/0.png",
    ".ipynb_checkpoints/0.png",
    "a/.ipynb_checkpoints/0.png",
]


def flat(value):
    return encoded(Image.new("RGB", (4, 4), (value,) * 3))


def values(arrays):
    return arrays["image"][:, 0, 0, 0].tolist()


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@pytest.mark.parametrize("data", ["data", "data.tar"])
def test_clutter_is_neither_sample_nor_class(stoker, tmp_path, data):
    files = {"a/0.png": flat(1), "a/deep/1.PNG": flat(2), "b/0.png": flat(3), "b/notes.txt": b"x"}
    files |= dict.fromkeys(CLUTTER, flat(9))
    write_files(tmp_path / "data", files)
    write_tar(tmp_path / "data.tar", {f"./pets/{name}": content for name, content in files.items()})
    assert stoker.json("inspect", data)["classes"] == ["a", "b"]
    arrays = load(stoker, data)
    assert (values(arrays), arrays["label"].tolist()) == ([1, 2, 3], [0, 0, 1])


def test_files_are_sorted_by_path_and_a_flat_folder_has_no_labels(stoker, tmp_path):
    names = ["B.png", "a b.png", "a.png", "a/z.png", "a0.png", "é.png"]
    write_files(tmp_path / "data", {name: flat(i) for i, name in enumerate(names)})
    assert "--format images" in stoker.error("inspect", "data")
    arrays = load(stoker, "data", "--format", "images")
    assert values(arrays) == list(range(6))
    assert set(arrays) == {"image", "index"}


def test_splits_keep_the_numbering_of_train(stoker, tmp_path):
    write_classes(tmp_path / "data/train", dict.fromkeys("abc", 2))
    write_classes(tmp_path / "data/Valid", dict.fromkeys("bc", 1))
    write_classes(tmp_path / "data/test", dict.fromkeys("bcd", 1))
    assert load(stoker, "data", "--split", "val")["label"].tolist() == [1, 2]
    assert "class 'd'" in stoker.error("inspect", "data", "--split", "test")
    result = stoker.json("inspect", "data")
    assert (result["format"], result["samples"], result["splits"]) == (
        "classes",
        6,
        ["train", "val", "test"],
    )
    assert result["fields"] == [
        {"name": "image", "dtype": "uint8", "shape": [3, 12, 12], "missing": 0},
        {"name": "label", "dtype": "int64", "shape": [], "missing": 0},
    ]


@pytest.mark.parametrize(
    "splits", [("training_set", "test_set"), ("seg_train/seg_train", "seg_test/seg_test")]
)
def test_splits_as_people_name_them(stoker, tmp_path, splits):
    for split in splits:
        write_classes(tmp_path / "data" / split, {"a": 1, "b": 1})
    result = stoker.json("inspect", "data")
    assert (result["splits"], result["classes"]) == (["train", "test"], ["a", "b"])


def test_a_class_may_be_called_train(stoker, tmp_path):
    write_classes(tmp_path / "data", {"bus": 1, "train": 2})
    assert stoker.json("inspect", "data")["class_counts"] == [1, 2]


def test_numbers_sort_by_value_and_the_order_can_be_given(stoker, tmp_path):
    names = [str(n) for n in range(12)]
    write_files(tmp_path / "data", {f"{name}/x.png": flat(int(name)) for name in names})
    arrays = load(stoker, "data")
    assert arrays["label"].tolist() == values(arrays)
    assert "10  10: 1" in stoker.run("inspect", "data")[0]
    (tmp_path / "classes.txt").write_text("\ufeff" + " \r\n".join(reversed(names)) + "\r\n\r\n")
    for given in ("classes.txt", ", ".join(reversed(names))):
        arrays = load(stoker, "data", "--classes", given)
        assert (11 - arrays["label"]).tolist() == values(arrays)
    assert "class '10'" in stoker.error("inspect", "data", "--classes", "0,1")
    assert "twice" in stoker.error("inspect", "data", "--classes", "0,0")


def test_what_is_left_out_is_said(stoker, tmp_path):
    write_classes(tmp_path / "data", {"a": 2, "b": 2})
    write_files(tmp_path / "data", {"preview.png": flat(0), "a/phone.HEIC": b"x"})
    errors = stoker.run("inspect", "data")[1]
    assert "no class folder: 1" in errors
    assert "a/phone.HEIC" in errors
    (tmp_path / "data/a/loop").symlink_to("..")
    assert "link back" in stoker.error("inspect", "data")


def test_unequal_sizes_name_the_transform_to_add(stoker, tmp_path):
    save(scene(20, 30), tmp_path / "data/0.png")
    save(scene(30, 20), tmp_path / "data/1.png")
    error = stoker.error("bench", "data")
    assert "data/1.png" in error
    assert "--transform resize=256,center_crop=224" in error
    assert stoker.json("bench", "data", "--batch-size", 1)["epochs"][0]["samples"] == 2
    assert stoker.json("inspect", "data")["fields"][0]["shape"] == [3, None, None]


@pytest.mark.parametrize("kind", ["png", "gif", "bmp", "tif"])
@pytest.mark.parametrize("layout", ["{}/x{}", "train/{}/x{}", "{}/train/x{}", "train_{}/x{}"])
def test_a_palette_mask_keeps_its_indices_and_follows_its_image(stoker, tmp_path, kind, layout):
    classes = (
        np.random.default_rng(0)
        .choice(np.uint8([0, 1, 20, 255]), (4, 5))
        .repeat(24, 0)
        .repeat(24, 1)
    )
    mask = Image.fromarray(classes).convert("P")
    mask.putpalette(np.random.default_rng(1).integers(0, 256, 768, dtype=np.uint8).tobytes())
    for i in range(8):
        save(Image.fromarray(classes), tmp_path / "data" / (layout.format("images", i) + ".png"))
        save(
            mask, tmp_path / "data" / (layout.format("masks", i) + f"_mask.{kind}"), optimize=False
        )
    assert np.array_equal(load(stoker, "data")["mask"][0], classes)
    arrays = load(
        stoker, "data", "--transform", "random_resized_crop=40,flip,vertical_flip,rotate=20"
    )
    assert set(np.unique(arrays["mask"])) == {0, 1, 20, 255}
    assert (arrays["mask"] == arrays["image"][:, 0]).mean() > 0.85
    assert len(np.unique(arrays["mask"], axis=0)) == 8


def test_masks_that_do_not_fit_are_named(stoker, tmp_path):
    for name in "ab":
        save(scene(8, 8), tmp_path / f"data/images/{name}.jpg")
    save(Image.new("L", (8, 8)), tmp_path / "data/masks/a.png")
    assert "b.jpg has no mask" in stoker.error("bench", "data")
    save(Image.new("L", (9, 8)), tmp_path / "data/masks/b.png")
    assert "its mask is 8 x 9, and its image is 8 x 8" in stoker.error(
        "bench", "data", "--transform", "resize=4:4"
    )
    save(scene(8, 8), tmp_path / "data/masks/b.png")
    assert "its mask has colours" in stoker.error("bench", "data")


def test_each_form_of_tar_gives_the_same_samples(stoker, tmp_path):
    folder = "v1.0/" + "long" * 40 + "é"
    members = {}
    for i, key in enumerate("abc"):
        mask = encoded(Image.new("L", (4, 4), 10 + i))
        members |= {
            f"{folder}/{key}.png": flat(i),
            f"{folder}/{key}.seg.png": mask,
            f"{folder}/{key}.cls": b"%d\n" % (2 - i),
        }
    unsorted = dict(sorted(members.items(), key=lambda member: member[0].rsplit("/")[-1][2:]))
    write_tar(tmp_path / "pax.tar", members, format=tarfile.PAX_FORMAT)
    write_tar(tmp_path / "gnu.tar", members, format=tarfile.GNU_FORMAT)
    write_tar(tmp_path / "unsorted.tar", unsorted)
    write_tar(tmp_path / "packed.tar.gz", members, "w:gz")
    for name in ["pax.tar", "gnu.tar", "unsorted.tar", "packed.tar.gz"]:
        arrays = load(stoker, name)
        assert values(arrays) == [0, 1, 2]
        assert arrays["mask"][:, 0, 0].tolist() == [10, 11, 12]
        assert arrays["label"].tolist() == [2, 1, 0]
    assert values(load(stoker, ".")) == [0, 1, 2] * 4  # One key in several shards.


def test_joined_tars_are_read_to_the_end(stoker, tmp_path):
    for i in range(2):
        write_tar(tmp_path / f"{i}.tar", {f"{i}.png": flat(i)})
    (tmp_path / "both.tar").write_bytes(
        (tmp_path / "0.tar").read_bytes() + (tmp_path / "1.tar").read_bytes()
    )
    assert values(load(stoker, "both.tar")) == [0, 1]


def test_bad_shards_are_named(stoker, tmp_path):
    members = {"a.png": flat(0), "a.cls": b"0", "b.png": flat(1), "b.cls": b"1"}
    for change, message in [
        ({"b.cls": b"cat"}, "b.cls does not hold a whole number"),
        ({"c.png": flat(2)}, "c.png has a .cls label"),
        ({"c.cls": b"1"}, "no image"),
        ({"cat.1.png": flat(2), "cat.2.png": flat(2)}, "takes for one sample"),
        ({"b.png": flat(1)[:-20]}, "bad.tar/b.png"),
    ]:
        write_tar(tmp_path / "bad.tar", members | change)
        assert message in stoker.error("bench", "bad.tar")
    write_tar(tmp_path / "bad.tar", members)
    whole = (tmp_path / "bad.tar").read_bytes()
    for size in (2048, 2048 + 300, 2048 + 520):
        (tmp_path / "bad.tar").write_bytes(whole[:size])
        assert "bad.tar is damaged or cut short" in stoker.error("inspect", "bad.tar")


def test_many_shards_of_one_class_each_mix_with_few_descriptors(stoker, tmp_path):
    for shard in range(2000):
        write_tar(
            tmp_path / f"data/{shard:04}.tar", {"0.png": flat(shard % 256), "0.cls": b"%d" % shard}
        )

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    assert stoker.start("convert", "data", "all.npz", "--shuffle", preexec_fn=limit).wait() == 0
    labels = np.load(tmp_path / "all.npz")["label"]
    assert sorted(labels) == list(range(2000))
    assert np.ptp(labels[:32]) > 1000


@needs_shared
def test_webdatasets_own_sample(stoker):
    arrays = load(stoker, SHARED / "webdataset/sample.tgz")
    with tarfile.open(SHARED / "webdataset/sample.tgz") as tar:
        members = {member.name: tar.extractfile(member).read() for member in tar}
    keys = [name[:-4] for name in members if name.endswith(".cls")]
    assert arrays["label"].tolist() == [int(members[f"{key}.cls"]) for key in keys]
    expected = [
        planes(Image.open(io.BytesIO(members[f"{key}.png"])).convert("RGB")) for key in keys
    ]
    assert np.array_equal(arrays["image"], expected)


def test_the_grid_shows_the_batch_with_its_normalisation_undone(stoker, tmp_path):
    write_classes(tmp_path / "data", {"a": 2, "b": 2})
    stoker.run(
        "inspect", "data", "--grid", "grid.png", "--transform", "flip=1,normalize,channels_last"
    )
    grid = planes(Image.open(tmp_path / "grid.png"))
    assert grid.shape == (3, 30, 30)
    assert np.array_equal(
        grid[:, 16:28, 2:14], planes(Image.open(tmp_path / "data/b/0.png"))[..., ::-1]
    )
    assert json.loads(stoker.run("inspect", "data", "--check", "--json")[0])["problems"] == []


def test_check_covers_every_split(stoker, tmp_path):
    write_files(tmp_path / "data", {"train/a/0.png": flat(0), "val/a/0.png": b""})
    assert (
        "data/val/a/0.png: the file is empty"
        in stoker.run("inspect", "data", "--check", status=1)[0]
    )
    stoker.run("inspect", "data", "--check", "--split", "train")


@pytest.mark.parametrize(
    ("names", "message", "status"),
    [
        (["a/0.png", "b/0.heic"], "data/b are all in formats that Stoker does not read", 1),
        (["train/a/0.png", "extra/a/0.png"], "no split: extra", 0),
        (["images/a.png", "masks/a.png", "masks/b.png"], "masks that have no image: 1", 0),
        (["images/a.png", "masks/a.jpg"], "the masks are JPEGs", 0),
        (["a/0.png", "a/1.jpg_large"], "a/1.jpg_large", 0),
        (["assets/teaser.png", "0.tar"], "--format webdataset", 1),
        (["JPEGImages/a.png", "JPEGImages/b.png", "SegmentationClass/b.png"], "have no mask: 1", 0),
    ],
)
def test_no_data_goes_missing_in_silence(stoker, tmp_path, names, message, status):
    write_files(tmp_path / "data", dict.fromkeys(names, flat(0)))
    assert message in stoker.run("inspect", "data", status=status)[1]


def test_odd_names_are_classes_too(stoker, tmp_path):
    names = ["__background__", "a", "b", "c", "d", "test", "train"]
    write_files(tmp_path / "data", {f"{name}/more/0.png": flat(0) for name in names})
    assert stoker.json("inspect", "data")["classes"] == names
