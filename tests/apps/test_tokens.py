import resource
import struct

import numpy as np
import pytest
from images import SHARED, load, needs_shared


def header(tokens, magic=20240520, version=1):
    return struct.pack("<3i", magic, version, len(tokens)).ljust(1024, b"\0")


def assert_windows(arrays, tokens, context, stride):
    starts = range(0, len(tokens) - context, stride)
    for name, shift in (("input", 0), ("target", 1)):
        assert arrays[name].dtype == np.int64
        expected = [tokens[start + shift : start + shift + context] for start in starts]
        np.testing.assert_array_equal(arrays[name], expected)


@pytest.mark.parametrize(
    ("dtype", "head", "flags"),
    [
        ("<u2", None, ["--token-type", "uint16"]),
        ("<u4", None, ["--token-type", "uint32"]),
        ("u1", None, ["--token-type", "uint8"]),
        ("<u2", (20240520, 1), []),
        ("<u4", (20240801, 7), []),
    ],
)
@pytest.mark.parametrize(("count", "stride"), [(1000, 10), (1001, 10), (57, 3)])
def test_windows_are_numpys_slices(stoker, tmp_path, dtype, head, flags, count, stride):
    tokens = np.random.default_rng(count).integers(0, np.iinfo(dtype).max, count).astype(dtype)
    (tmp_path / "t.bin").write_bytes((header(tokens, *head) if head else b"") + tokens.tobytes())
    arrays = load(stoker, "t.bin", "--context", 10, "--stride", stride, *flags)
    assert_windows(arrays, tokens, 10, stride)


@pytest.mark.parametrize(
    "saved", ["{}\n{}\n", "\ufeff{}\n{}\n", "{}\r\n{}\r\n", "\ufeff{}\r\n{}\r\n", "{}\r{}\r"]
)
def test_text_is_its_bytes_however_it_was_saved(stoker, tmp_path, saved):
    (tmp_path / "play.TXT").write_bytes(saved.format("Ophélie", "to be").encode())
    assert_windows(
        load(stoker, "play.TXT", "--context", 1), list("Ophélie\nto be\n".encode()), 1, 1
    )


@needs_shared
def test_tiny_shakespeare(stoker):
    path = SHARED / "text/tinyshakespeare/input.txt"
    assert_windows(load(stoker, path), np.fromfile(path, np.uint8), 256, 256)
    assert "samples/s" in stoker.run("bench", path, "--cold")[0]
    assert "take --model gpt" in stoker.error("train", path, "--model", "cnn", status=2)


def test_a_5_gib_file_with_a_token_of_70000(stoker, tmp_path):
    count = 5 * 2**30 // 4
    with (tmp_path / "huge.bin").open("wb") as file:
        file.seek(4 * (count - 3))
        file.write(np.array([7, 70_000, 9], "<u4").tobytes())
    flags = ("huge.bin", "--token-type", "uint32", "--context", 2, "--stride", count - 3)
    assert load(stoker, *flags)["target"].tolist() == [[0, 0], [70_000, 9]]
    message = stoker.error("bench", *flags, "--vocabulary", 50_257)
    assert f"huge.bin, from token {count - 3}): it has the token 70000" in message
    assert stoker.json("inspect", *flags[:5], "--stride", 1)["samples"] == count - 2
    assert "--token-type" in stoker.error("inspect", "huge.bin", "--context", 2)


def test_folders_as_nanogpt_and_llm_c_leave_them(stoker, tmp_path):
    tokens = np.arange(9, dtype="<u2")
    for folder in ("nano", "fineweb"):
        (tmp_path / folder).mkdir()
    tokens.tofile(tmp_path / "nano/train.bin")
    tokens[::-1].tofile(tmp_path / "nano/val.bin")
    assert "has no header that says how wide" in stoker.error("inspect", "nano")
    flags = ("--context", 4, "--token-type", "uint16")
    assert_windows(load(stoker, "nano", *flags, "--split", "val"), tokens[::-1], 4, 4)

    for i in range(2000):
        name = f"fineweb/fineweb_{'val' if i == 0 else 'train'}_{i:06}.bin"
        (tmp_path / name).write_bytes(header(tokens) + (tokens + 9 * i).tobytes())
    process = stoker.start(
        *("convert", "fineweb", "all.npz", "--context", 8, "--shuffle"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    assert process.communicate()[1] == ""
    with np.load(tmp_path / "all.npz") as arrays:
        assert sorted(arrays["input"][:, 0]) == list(range(9, 18_000, 9))


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("t.bin", bytes(2001), ["--token-type", "uint16"], "cut short or is not uint16"),
        ("t.bin", bytes(2000), [], "--token-type"),
        ("t.bin", header(range(600)) + bytes(1100), [], "its header says 600 tokens"),
        ("t.bin", header(range(600)) + bytes(1200), ["--token-type", "uint32"], "are uint16"),
        ("t.bin", header(range(600), version=2) + bytes(1200), [], "version 2"),
        ("t.npy", b"\x93NUMPY" + bytes(2000), ["--token-type", "uint16"], "version 0"),
        ("t.txt", "text".encode("utf-16"), [], "not UTF-8"),
        ("t.txt", b"too short", [], "has 9 tokens, and a window with its last target takes 257"),
        ("t.txt", b"", [], "has 0 tokens"),
    ],
    ids=range(9),
)
def test_bad_token_files_are_named(stoker, tmp_path, name, content, flags, message):
    (tmp_path / name).write_bytes(content)
    error = stoker.error("inspect", name, *flags)
    assert name in error
    assert message in error


def test_a_file_that_is_cut_while_it_is_read_is_named(stoker, tmp_path):
    (tmp_path / "t.txt").write_bytes(b"a" * 100_000)
    process = stoker.start("bench", "t.txt", "--sweep", "--seconds", 0.3, "--json")
    assert "--workers 0" in process.stderr.readline()
    (tmp_path / "t.txt").write_bytes(b"a")
    assert "t.txt" in process.communicate()[1]
    assert process.returncode == 1
