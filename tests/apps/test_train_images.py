import json

import numpy as np
import pytest
from images import SHARED, needs_shared, save, scene, write_classes
from PIL import Image

QUICK = ("--epochs", 4, "--batch-size", 16, "--out", "run")


def test_training_is_augmented_and_validation_is_not(stoker, tmp_path):
    write_classes(tmp_path / "data/train", dict.fromkeys("abc", 30), (16, 16))
    write_classes(tmp_path / "data/val", dict.fromkeys("bc", 5), (20, 24))
    out, errors = stoker.run("train", "data", *QUICK, "--json")
    result = json.loads(out)
    assert result["transform"].startswith("resize=16:16,padded_crop=16:16:1,flip,normalize=")
    assert result["val_transform"].startswith("resize=16:16,center_crop=16:16,normalize=")
    assert "0 a, 1 b, 2 c" in errors
    assert "Cache" in errors
    assert result["epochs"][-1]["val_accuracy"] == 1
    for data in ("data", "data/val"):
        assert stoker.json("eval", "run", data)["loss"] == pytest.approx(
            result["epochs"][-1]["val_loss"], rel=1e-4
        )
    write_classes(tmp_path / "other", dict.fromkeys("bcd", 1))
    assert "class 'd'" in stoker.error("eval", "run", "other")

    weights = (tmp_path / "run/model.safetensors").read_bytes()
    stoker.run("train", "data", *QUICK, "--overwrite", "--cache", "off", "--workers", 5)
    assert (tmp_path / "run/model.safetensors").read_bytes() == weights


def test_photos_of_any_size_with_an_unlabelled_test_split(stoker, tmp_path):
    write_classes(tmp_path / "data/train", {"a": 10}, (90, 140))
    write_classes(tmp_path / "data/train", {"b": 10}, (200, 100))
    save(scene(50, 50), tmp_path / "data/test/unknown/0.jpg")
    result = stoker.json("train", "data", *QUICK, "--model", "mlp")
    assert result["transform"].startswith("random_resized_crop=64")
    evaluation = stoker.json("eval", "run", "data")
    assert (evaluation["split"], evaluation["samples"]) == ("held-out", 4)
    assert "folder of its name" in stoker.error("train", "data/test/unknown")


def test_mixed_labels_train(stoker, tmp_path):
    write_classes(tmp_path / "data", dict.fromkeys("abc", 40))
    result = stoker.json(
        "train", "data", *QUICK, "--transform", "flip,normalize,mixup=0.2,cutmix,channels_last"
    )
    assert result["val_transform"] == "normalize,channels_last"
    assert result["epochs"][-1]["val_accuracy"] == 1


@pytest.mark.parametrize("kind", ["png", "tif"])
def test_12_bit_values_keep_their_depth(stoker, tmp_path, kind):
    random = np.random.default_rng(0)
    for i in range(80):  # In 8 bits, the two classes would be the same.
        values = random.integers(0, 100, (8, 8), dtype=np.uint16) + 2048 + i % 2 * 100
        save(Image.fromarray(values), tmp_path / f"data/{i % 2}/{i}.{kind}")
    result = stoker.json("train", "data", *QUICK)
    mean = float(result["transform"].split("normalize=")[1].split(":")[0])
    assert mean * 65535 == pytest.approx(2148, abs=3)
    assert (
        result["epochs"][-1]["val_accuracy"] == stoker.json("eval", "run", "data")["accuracy"] == 1
    )


@needs_shared
@pytest.mark.real_data
def test_cifar_as_jpegs(stoker):
    result = stoker.json("train", SHARED / "cifar10-jpeg", "--model", "cnn")
    assert result["epochs"][-1]["val_accuracy"] > 0.45
