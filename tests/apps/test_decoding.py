import io
import json
import struct
import zlib

import numpy as np
import pytest
import tifffile
from images import (
    SHARED,
    as_pillow_reads,
    encoded,
    gap,
    load,
    needs_shared,
    pixels,
    planes,
    save,
    scene,
)
from PIL import Image, PngImagePlugin


@needs_shared
def test_pngsuite(stoker):
    files = sorted((SHARED / "pngsuite/png").iterdir())
    assert len(files) == 161
    for file in files:
        expected = SHARED / "pngsuite/expected-rgba" / f"{file.stem}.json"
        deep = file.read_bytes()[24] == 16
        rgba = pixels(stoker, file, "--channels", 4, "--depth", 16 if deep else 8)
        assert rgba.transpose(1, 2, 0).ravel().tolist() == json.loads(expected.read_text()), file
        assert np.array_equal(pixels(stoker, file), rgba[:3] >> 8 if deep else rgba[:3]), file


@needs_shared
def test_bmpsuite(stoker):
    files = sorted((SHARED / "bmp/good").iterdir())
    assert len(files) == 23
    for file in files:
        names = [file.stem, f"{file.stem}-e", file.stem.removesuffix("pal")]
        names += {"pal1": ["pal1"], "pal4": ["pal4"], "pal8": ["pal8"]}.get(
            file.stem[:4], ["rgb24"]
        )
        references = [SHARED / "bmp/reference-png" / f"{name}.png" for name in names]
        expected = as_pillow_reads(next(path for path in references if path.exists()))
        if file.stem.startswith("pal8"):  # The references' palettes are up to one level off.
            assert gap(pixels(stoker, file), expected).max() <= 1, file
            expected = as_pillow_reads(file)
        assert np.array_equal(pixels(stoker, file), expected), file


@needs_shared
@pytest.mark.parametrize("folder", ["webp", "exif-orientation", "jpeg-variants"])
def test_files_give_what_pillow_gives(stoker, folder):
    files = [
        f for f in (SHARED / folder).rglob("*.*") if f.name not in ("monkey12.jpg", "testorig.ppm")
    ]
    assert len(files) >= 9
    for file in files:
        assert gap(pixels(stoker, file), as_pillow_reads(file)).max() == 0, file


@needs_shared
def test_a_12_bit_jpeg_is_refused(stoker):
    error = stoker.error("bench", SHARED / "jpeg-variants/libjpeg-turbo/monkey12.jpg")
    assert "monkey12.jpg" in error
    assert "12 bits" in error


def odd_files(folder):
    image = scene(37, 53)
    rgba = image.copy()
    rgba.putalpha(scene(37, 53, 1).convert("L"))
    palette = image.quantize(200)
    for name, (picture, options) in {
        "cmyk.jpg": (image.convert("CMYK"), {}),
        "grey.jpg": (image.convert("L"), {}),
        "progressive.jpg": (image, {"progressive": True}),
        "rgb.jpg": (image, {"keep_rgb": True}),
        "palette.png": (palette, {"transparency": 3}),
        "alpha.png": (rgba, {}),
        "grey-alpha.png": (rgba.convert("LA"), {}),
        "bits.png": (image.convert("1"), {}),
        "png.JPEG": (image, {"format": "PNG"}),
        "bmp.JPEG": (image, {"format": "BMP"}),
        "gif.JPEG": (palette, {"format": "GIF", "transparency": 3}),
        "frames.gif": (
            palette,
            {"save_all": True, "append_images": [scene(37, 53, 2)], "interlace": False},
        ),
        "lossy.webp": (rgba, {}),
        "lossless.webp": (image, {"lossless": True}),
        "lzw.tif": (image, {"compression": "tiff_lzw"}),
        "palette.tiff": (palette, {}),
        "bits.tif": (image.convert("1"), {"compression": "group4"}),
        "alpha.tif": (rgba, {}),
        "cmyk.tif": (image.convert("CMYK"), {}),
    }.items():
        save(picture, folder / name, **options)
    tifffile.imwrite(folder / "tiles.tif", np.asarray(image), tile=(16, 32), byteorder=">")
    tifffile.imwrite(
        folder / "planar.tif",
        planes(image),
        planarconfig="separate",
        photometric="rgb",
        rowsperstrip=5,
    )
    return sorted(folder.iterdir())


@pytest.mark.parametrize(("channels", "mode"), [(3, "RGB"), (1, "L"), (4, "RGBA")])
def test_every_kind_in_one_batch(stoker, tmp_path, channels, mode):
    files = odd_files(tmp_path / "odd")
    for file, image in zip(
        files, load(stoker, "odd", "--channels", channels)["image"], strict=True
    ):
        # A JPEG's own grey is not clipped to RGB on the way.
        assert gap(image, as_pillow_reads(file, mode)).mean() <= (0.1 if channels == 1 else 0), file


def test_a_crop_has_the_pixels_of_the_whole(stoker, tmp_path):
    odd_files(tmp_path / "odd")
    whole = load(stoker, "odd")["image"]
    for height, width in [(1, 1), (9, 23), (35, 51)]:
        top, left = (37 - height) // 2, (53 - width) // 2
        crops = load(stoker, "odd", "--transform", f"center_crop={height}:{width}")["image"]
        assert np.array_equal(crops, whole[..., top : top + height, left : left + width])


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "tif"])
def test_images_are_upright_before_they_are_cropped(stoker, tmp_path, kind):
    for orientation in range(10):
        exif = Image.Exif()
        exif[0x0112] = orientation
        if kind == "tif" and orientation in (0, 9):
            continue  # libtiff writes no such file.
        file = save(scene(40, 60), tmp_path / f"{orientation}.{kind}", exif=exif)
        upright = as_pillow_reads(file)
        assert np.array_equal(pixels(stoker, file), upright), orientation
        top, left = (upright.shape[1] - 10) // 2, (upright.shape[2] - 20) // 2
        crop = pixels(stoker, file, "--transform", "center_crop=10:20,flip=1")
        assert np.array_equal(crop[..., ::-1], upright[:, top : top + 10, left : left + 20])


@pytest.mark.parametrize("kind", ["png", "tif"])
def test_16_bits_are_scaled_or_kept(stoker, tmp_path, kind):
    values = np.random.default_rng(0).integers(0, 65536, (9, 11), dtype=np.uint16)
    file = save(Image.fromarray(values), tmp_path / f"deep.{kind}")
    assert np.array_equal(pixels(stoker, file), [values >> 8] * 3)
    assert np.array_equal(pixels(stoker, file, "--depth", 16, "--channels", 1), [values])
    shallow = save(scene(9, 11), tmp_path / f"shallow.{kind}")
    assert np.array_equal(
        pixels(stoker, shallow, "--depth", 16), as_pillow_reads(shallow) * np.uint16(257)
    )


def test_a_tiff_of_several_pages_asks_which(stoker, tmp_path):
    pages = np.random.default_rng(0).integers(0, 4096, (6, 9, 11), dtype=np.uint16)
    tifffile.imwrite(tmp_path / "stack.tif", pages, photometric="minisblack")
    assert "6 pages; say which planes" in stoker.error("bench", "stack.tif")
    assert np.array_equal(
        pixels(stoker, "stack.tif", "--depth", 16, "--planes", "5,0"), pages[[5, 0]]
    )
    assert np.array_equal(pixels(stoker, "stack.tif", "--depth", 16, "--planes", 2), pages[[2] * 3])
    stoker.run("convert", "stack.tif", "plane.tar", "--planes", 3)
    assert np.array_equal(pixels(stoker, "plane.tar", "--depth", 16)[0], pages[3])
    assert "no plane 6" in stoker.error("bench", "stack.tif", "--planes", 6)
    save(scene(8, 8), tmp_path / "plain.jpg")
    assert "only a TIFF" in stoker.error("bench", "plain.jpg", "--planes", "0,0,0,0,0")
    tifffile.imwrite(tmp_path / "float.tif", pages[0].astype(np.float32))
    assert "floating-point" in stoker.error("bench", "float.tif")


def test_sloppy_files_with_all_their_pixels_are_read(stoker, tmp_path):
    image = scene(9, 11)
    notes = PngImagePlugin.PngInfo()
    for i in range(3000):
        notes.add_text(f"note {i}", "x")
    gif = encoded(image, "GIF")
    frame = gif.index(b",\0\0\0\0")
    for content, original in [
        (encoded(image, pnginfo=notes), encoded(image)),
        (encoded(image)[:-5], encoded(image)),
        (encoded(image, "JPEG") + b"trailer", encoded(image, "JPEG")),
        (gif[:frame] + b"\0" + gif[frame:], gif),
    ]:
        (tmp_path / "sloppy.png").write_bytes(content)
        assert np.array_equal(pixels(stoker, "sloppy.png"), as_pillow_reads(io.BytesIO(original)))


def test_check_lists_each_bad_file(stoker, tmp_path):
    folder = tmp_path / "data"
    save(scene(64, 64), folder / "good.jpg")
    (folder / "empty.jpg").touch()
    (folder / "page.jpg").write_text("<html>404</html>")
    (folder / "gone.jpg").symlink_to("nowhere")
    for kind in ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF"]:
        content = encoded(scene(64, 64), kind)
        (folder / f"half.{kind}").write_bytes(content[: len(content) // 2])
    content = encoded(scene(64, 64), "JPEG")
    (folder / "hole.jpg").write_bytes(content[:900] + content[-300:])
    bad = sorted(f"data/{file.name}" for file in folder.iterdir() if file.name != "good.jpg")

    out, errors = stoker.run("inspect", "data", "--check", "--json", status=1)
    assert [problem["path"] for problem in json.loads(out)["problems"]] == bad
    for path in bad:
        assert path in errors
        assert path in stoker.error("bench", path, "--format", "images") or "gone" in path


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "BMP"])
def test_a_cut_is_noticed_below_the_crop(stoker, tmp_path, kind):
    content = encoded(scene(400, 64), kind)
    (tmp_path / "cut.jpg").write_bytes(content[: len(content) * 9 // 10])
    assert "cut short" in stoker.error("bench", "cut.jpg", "--transform", "center_crop=8")


def test_the_pixel_limit_holds_before_memory_is_taken(stoker, tmp_path):
    png = bytearray(encoded(scene(8, 8)))
    png[16:24] = struct.pack(">II", 60000, 60000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    jpeg = bytearray(encoded(scene(8, 8), "JPEG", progressive=True))
    frame = jpeg.index(b"\xff\xc2")
    jpeg[frame + 5 : frame + 9] = struct.pack(">HH", 60000, 60000)
    bmp = bytearray(encoded(scene(8, 8), "BMP"))
    bmp[18:26] = struct.pack("<ii", 60000, -60000)
    gif = bytearray(encoded(scene(8, 8), "GIF"))
    gif[6:10] = struct.pack("<HH", 60000, 60000)
    (tmp_path / "huge").mkdir()
    for name, content in {"a.png": png, "b.jpg": jpeg, "c.bmp": bmp, "d.gif": gif}.items():
        (tmp_path / "huge" / name).write_bytes(content)
    out, _ = stoker.run("inspect", "huge", "--check", "--json", status=1)
    assert [
        "past the limit of 268435456 pixels" in p["error"] for p in json.loads(out)["problems"]
    ] == [True] * 4
    save(scene(8, 8), tmp_path / "small.png")
    assert "past the limit" in stoker.error("bench", "small.png", "--transform", "resize=100000")


def test_damaged_files_never_crash(stoker, tmp_path):
    random = np.random.default_rng(0)
    large = [
        save(scene(200, 300), tmp_path / f"large{n}.jpg", quality=95, restart_marker_blocks=n)
        for n in (0, 3)
    ]
    (tmp_path / "damaged").mkdir()
    for file in odd_files(tmp_path / "odd") + large * 5:
        for _ in range(25):
            content = np.frombuffer(file.read_bytes(), np.uint8).copy()
            reach = random.choice([60, 700, len(content)])
            content[random.integers(0, min(reach, len(content)), 3)] = random.integers(0, 256, 3)
            (tmp_path / "damaged" / f"{random.integers(1 << 60)}.jpg").write_bytes(content)
    out, _ = stoker.run(
        "inspect",
        "damaged",
        "--check",
        "--json",
        "--transform",
        "random_resized_crop=16:0.1:0.2",
        status=1,
    )
    assert 50 < len(json.loads(out)["problems"]) < 700
