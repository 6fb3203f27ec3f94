import subprocess
from pathlib import Path

import numpy as np
import pytest
from images import gap, load, save, scene
from PIL import Image

pytestmark = pytest.mark.full


@pytest.fixture
def both(stoker, build, tmp_path):
    """Gives what each makes of `count` copies of an image."""
    python = build / "peers/pytorch/bin/python"
    if not python.exists():
        pytest.skip("needs micromamba, for torchvision")

    def run(image, text, expression, count=1):
        file = save(image, tmp_path / "data/0.png")
        for i in range(1, count):
            (tmp_path / f"data/{i}.png").hardlink_to(file)
        script = Path(__file__).with_name("torchvision_replica.py")
        subprocess.run(
            [python, script, file, str(count), expression, tmp_path / "theirs.npy"], check=True
        )
        return load(stoker, "data", "--transform", text)["image"], np.load(tmp_path / "theirs.npy")

    return run


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        ("resize=31,center_crop=20:60", "Compose([Resize(31), CenterCrop((20, 60))])"),
        (
            "center_crop=55:22,flip=1,vertical_flip=1",
            "Compose([CenterCrop((55, 22)), RandomHorizontalFlip(1), RandomVerticalFlip(1)])",
        ),
        ("random_resized_crop=20:1:1:3:3", "RandomResizedCrop(20, (1, 1), (3, 3))"),
        ("grayscale=3", "Grayscale(3)"),
        ("rotate=25:25", "RandomRotation((25, 25))"),
        ("rotate=-100:-100:bilinear", "RandomRotation((-100, -100), 'bilinear')"),
        ("affine=0:0:0.7:0.7:bilinear", "RandomAffine(0, None, (0.7, 0.7), None, 'bilinear')"),
    ],
)
def test_meaning(both, text, expression):
    ours, theirs = both(scene(50, 71), text, expression)
    # Along the rim of a bilinear warp, torchvision blends the fill in a second time.
    assert np.quantile(gap(ours, theirs), 0.93 if "bilinear" in text else 0.999) <= 1


def coordinates():
    """Red grows to the right and green downwards, so that moments show the geometry."""
    y, x = np.indices((40, 56))
    return Image.fromarray(
        np.uint8([40 + 3 * x, 60 + 4 * y, 150 + (x + y) % 2 * 20]).transpose(1, 2, 0)
    )


def moments(images):
    y, x = (np.indices(images.shape[2:]).T / images.shape[2:] - 0.5).T
    weighted = [(images * weight).mean((2, 3)) for weight in (1, x, y, x * y)]
    return np.hstack([*weighted, images.std((2, 3))])


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        ("random_resized_crop=32,flip", "Compose([RandomResizedCrop(32), RandomHorizontalFlip()])"),
        (
            "padded_crop=36:7,vertical_flip=0.3",
            "Compose([RandomCrop(36, 7), RandomVerticalFlip(0.3)])",
        ),
        ("affine=30:0.2:0.7:1.2:20", "RandomAffine(30, (0.2, 0.2), (0.7, 1.2), 20)"),
        ("color_jitter=0.4:0.5:0.6:0.2", "ColorJitter(0.4, 0.5, 0.6, 0.2)"),
        (
            "random_erasing=0.8,random_grayscale=0.2",
            "Compose([RandomErasing(0.8), RandomGrayscale(0.2)])",
        ),
        ("trivial_augment", "TrivialAugmentWide()"),
    ],
)
def test_distribution(both, text, expression):
    count = 4000
    ours, theirs = (
        np.sort(moments(images), axis=0) for images in both(coordinates(), text, expression, count)
    )
    # Kolmogorov and Smirnov's test, with room for rounding, which moves means more than slopes.
    shift = int(0.05 * count)
    room = np.repeat([0.7, 0.05, 0.05, 0.02, 0.7], 3)
    assert (ours[:-shift] <= theirs[shift:] + room).all()
    assert (theirs[:-shift] <= ours[shift:] + room).all()


def test_each_trivial_augmentation_is_one_of_torchvisions(both):
    ours, theirs = both(scene(36, 44), "trivial_augment", "all", 400)
    theirs = theirs.astype(np.int16)
    # Where a pixel's centre falls on an edge, the nearest one may differ.
    assert max((np.abs(theirs - image) > 1).mean((1, 2, 3)).min() for image in ours) < 0.03
