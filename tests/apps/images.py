"""Makes image files for the tests, and loads them through the command."""

import io
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared/data")


def scene(height, width, seed=0):
    """Smooth colours with noise on them, which cost a JPEG about as many bits as a photo."""
    random = np.random.default_rng(seed)
    coarse = random.integers(0, 256, (height // 12 + 2, width // 12 + 2, 3), dtype=np.uint8)
    smooth = np.asarray(Image.fromarray(coarse).resize((width, height), Image.BICUBIC))
    noisy = smooth + random.integers(-12, 13, smooth.shape)
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def planes(image):
    array = np.asarray(image)
    return array[None] if array.ndim == 2 else array.transpose(2, 0, 1)


def as_pillow_reads(path, mode="RGB"):
    return planes(ImageOps.exif_transpose(Image.open(path)).convert(mode))


def load(stoker, data, *flags):
    """Every field of the data, as arrays."""
    stoker.run("convert", data, "loaded.npz", "--overwrite", *flags)
    with np.load(stoker.folder / "loaded.npz") as arrays:
        return dict(arrays)


def pixels(stoker, path, *flags):
    return load(stoker, path, *flags)["image"][0]


def gap(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(np.float64) - b)


def write_classes(folder, counts, size=(12, 12)):
    """Images whose colour gives their class away. `counts` is by class."""
    for name, count in counts.items():
        colour = np.random.default_rng(list(name.encode())).integers(0, 200, 3)
        for i in range(count):
            image = (np.asarray(scene(*size, seed=i)) // 5 + colour).astype(np.uint8)
            save(Image.fromarray(image), folder / name / f"{i}.png")


def write_tar(path, members, mode="w", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode, **options) as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
