import numpy as np
import pytest
from images import SHARED, gap, load, needs_shared, pixels, planes, save, scene
from PIL import Image


def resized_and_cropped(path, kind=Image.BILINEAR):
    """What torchvision's Resize(256) and CenterCrop(224) make of a Pillow image."""
    image = Image.open(path).convert("RGB")
    width, height = (256 * side // min(image.size) for side in image.size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    return planes(image.resize((width, height), kind).crop((left, top, left + 224, top + 224)))


@needs_shared
def test_photos_are_within_a_level_of_pillow(stoker):
    ours = load(stoker, SHARED / "photos", "--transform", "resize=256,center_crop=224")["image"]
    files = sorted((SHARED / "photos").iterdir())
    gaps = [
        gap(image, resized_and_cropped(file)).mean()
        for image, file in zip(ours, files, strict=True)
    ]
    print(f"mean {np.mean(gaps):.3f}, worst {max(gaps):.3f}")
    assert np.mean(gaps) < 1
    assert max(gaps) < 2


@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic"])
def test_any_size_to_any_size(stoker, tmp_path, name):
    random = np.random.default_rng(0)
    for i in range(12):
        save(scene(*random.integers(1, 120, 2), i), tmp_path / f"data/{i:02}.png")
    for height, width in [(1, 1), (7, 131), (64, 32), (97, 5)]:
        ours = load(stoker, "data", "--transform", f"resize={height}:{width}:{name}")["image"]
        for image, file in zip(ours, sorted((tmp_path / "data").iterdir()), strict=True):
            gaps = gap(
                image,
                planes(Image.open(file).resize((width, height), Image.Resampling[name.upper()])),
            )
            # Pillow rounds and clips between its two passes, and adds up steps to find the nearest.
            assert gaps.max() <= 1 or (name != "bilinear" and np.quantile(gaps, 0.8) <= 1), file


@pytest.mark.parametrize("kind", ["png", "jpg"])
def test_a_checkerboard_becomes_even_grey(stoker, tmp_path, kind):
    board = (np.indices((1500, 2000)).sum(0) % 2 * 255).astype(np.uint8)
    file = save(Image.fromarray(board), tmp_path / f"board.{kind}", quality=100)
    assert (
        gap(
            pixels(stoker, file, "--transform", "resize=224:224"), np.full((3, 224, 224), 127.5)
        ).max()
        <= 2
    )


@pytest.mark.parametrize("orientation", [1, 6, 7])
def test_a_large_photo_stays_in_place_when_it_is_shrunk_in_decoding(stoker, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    large = scene(250, 300).resize((2597, 2203), Image.BICUBIC)
    file = save(large, tmp_path / "large.jpg", quality=90, exif=exif)
    upright = save(
        Image.fromarray(pixels(stoker, file).transpose(1, 2, 0)), tmp_path / "upright.bmp"
    )
    assert (
        gap(
            pixels(stoker, file, "--transform", "resize=256,center_crop=224"),
            resized_and_cropped(upright),
        ).mean()
        < 1
    )


@pytest.mark.parametrize(
    "transform",
    ["random_resized_crop=96,flip,normalize", "random_crop=61:203", "resize=100,random_crop=64"],
)
def test_the_cache_changes_no_byte(stoker, tmp_path, transform):
    kinds = [
        {},
        {"progressive": True},
        {"restart_marker_rows": 1},
        {"restart_marker_blocks": 5, "optimize": True},
        {"subsampling": 1},
    ]
    for i, options in enumerate(kinds):
        save(
            scene(1203 + 111 * i, 1601 - 97 * i, i),
            tmp_path / f"data/{i}.jpg",
            quality=90,
            **options,
        )

    def bench(*flags):
        result = stoker.json(
            "bench", "data", "--digest", "--epochs", 12, "--transform", transform, *flags
        )
        return [epoch["digest"] for epoch in result["epochs"]], result["cache"]

    plain, _ = bench()
    digests, whole = bench("--cache", "auto")
    assert digests == plain
    assert whole["hits"] >= 50
    digests, part = bench("--cache", whole["bytes"] // 2)
    assert digests == plain
    assert part["full"]
    assert part["bytes"] <= whole["bytes"] // 2
    assert 10 < part["hits"] < 40


def test_types_and_layouts_hold_the_same_values(stoker, tmp_path):
    for i in range(3):
        save(scene(50, 70, i), tmp_path / f"data/{i}.jpg")

    def images(steps, *flags):
        return load(
            stoker, "data", "--transform", f"random_resized_crop=21:35,flip,{steps}", *flags
        )["image"]

    levels = images("")
    floats = images("normalize=0.1:0.2:0.3:0.4:0.5:0.6")
    mean, deviation = np.reshape([0.1, 0.2, 0.3, 0.4, 0.5, 0.6], (2, 3, 1, 1))
    assert gap(floats, (levels / 255 - mean) / deviation).max() < 1e-6
    assert gap(images("float32"), levels / 255).max() < 1e-7
    assert np.array_equal(
        images("normalize=0.1:0.2:0.3:0.4:0.5:0.6,float16"), floats.astype(np.float16)
    )
    assert np.array_equal(images("channels_last"), levels.transpose(0, 2, 3, 1))
    views = images("", "--views", 3)
    assert np.array_equal(views[:, 0], levels)
    assert len(np.unique(views.reshape(9, -1), axis=0)) == 9


def test_avx2_gives_the_bytes_of_avx512(stoker, tmp_path):
    for i in range(8):
        save(scene(90 + 30 * i, 70, i), tmp_path / f"data/{i}.jpg")
    for steps in ["normalize", "channels_last", "bfloat16", "float16"]:
        flags = (
            "bench",
            "data",
            "--digest",
            "--epochs",
            1,
            "--transform",
            f"random_resized_crop=45:bicubic,{steps}",
        )
        stoker.environment.pop("ONEDNN_MAX_CPU_ISA", None)
        widest = stoker.json(*flags)["epochs"][0]["digest"]
        stoker.environment["ONEDNN_MAX_CPU_ISA"] = "AVX2"
        assert stoker.json(*flags)["epochs"][0]["digest"] == widest
