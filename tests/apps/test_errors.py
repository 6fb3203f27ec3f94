import http.server
import threading
from functools import partial

import pytest
from conftest import write_split


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "a command is missing"),
        ("trian toy", "unknown command 'trian'"),
        ("train", "DATA is missing"),
        ("eval toy", "DATA is missing"),
        ("train toy extra", "unexpected argument 'extra'"),
        ("train toy --epoch 3", "unknown flag --epoch"),
        ("bench toy -x", "unknown flag -x"),
        ("train toy --epochs", "epochs"),
        ("train toy --out --json", "--out needs a value"),
        ("train toy --overwrite=no", "--overwrite takes no value"),
        ("train toy --epochs three", "--epochs is 'three'"),
        ("train toy --epochs 0", "--epochs is '0'"),
        ("train toy --epochs 2 --steps 2", "--epochs or --steps"),
        ("train toy --lr 0,003", "--lr is '0,003'"),
        ("train toy --lr nan", "--lr is 'nan'"),
        ("train toy --model vit", "--model is 'vit', and must be one of: mlp, cnn"),
        ("train toy --device tpu", "unknown device 'tpu'"),
        ("bench toy --batch-size -4", "--batch-size is '-4'"),
        ("bench toy --workers 99999999999999999999", "--workers is"),
        ("bench toy --transform blur", "unknown transform 'blur'"),
        ("bench toy --transform resize=0", "write resize=SHORTER_SIDE"),
        ("bench toy --cache lots", "--cache is 'lots'"),
        ("bench toy --planes 1-3", "--planes is '1-3'"),
        ("inspect toy --grid out.jpg", "must end in .png"),
        ("convert toy out.npz --quality 90", "--quality is for OUT.tar"),
        ("bench toy --shuffle --no-shuffle", "not both"),
    ],
)
def test_wrong_usage(stoker, arguments, message):
    assert message in stoker.error(*arguments.split(), status=2)


@pytest.mark.parametrize("command", ["", "train", "eval", "inspect", "bench", "convert"])
def test_help(stoker, command):
    out, _ = stoker.run(*command.split(), "--help")
    assert f"stoker {command}" in out
    assert max(map(len, out.splitlines())) <= 100


@pytest.mark.usefixtures("toy")
def test_bad_data(stoker):
    assert "nowhere?red: no such file" in stoker.error("train", "nowhere\nred")
    assert "has no split 'val'" in stoker.error("bench", "toy", "--split", "val")
    assert "cuda" in stoker.error("train", "toy", "--device", "cuda:99")
    assert "leaves no batch" in stoker.error("train", "toy", "--batch-size=601", "--drop-last")

    write_split(stoker.folder / "toy", "t10k", 50, side=9)
    assert "has image uint8 [1, 9, 9], but the model takes" in stoker.error("train", "toy")
    write_split(stoker.folder / "toy", "t10k", 50, classes=4)
    assert "has the label 3, but the model's last class is 2" in stoker.error("train", "toy")
    images = stoker.folder / "toy" / "train-images-idx3-ubyte.gz"
    images.write_bytes(images.read_bytes()[:-100])
    assert "toy/train-images-idx3-ubyte.gz is cut short" in stoker.error("train", "toy")
    assert not (stoker.folder / "runs").exists()


@pytest.mark.usefixtures("toy")
def test_a_bad_run(stoker):
    assert "toy is not a finished run" in stoker.error("eval", "toy", "toy")
    stoker.run("train", "toy", "--steps", 1, "--out", "run")
    write_split(stoker.folder / "large", "t10k", 9, side=12)
    assert "large has image uint8 [1, 12, 12]" in stoker.error("eval", "run", "large")
    for name in ("model.safetensors", "run.json"):
        path = stoker.folder / "run" / name
        path.write_bytes(path.read_bytes()[:-20])
        assert f"run/{name}" in stoker.error("eval", "run", "toy")


def test_a_download_with_the_wrong_checksum_is_refused(stoker):
    write_split(stoker.folder / "mnist-like", "train", 10)
    (stoker.folder / "site").mkdir()
    (stoker.folder / "mnist-like").rename(stoker.folder / "site" / "mnist")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=stoker.folder / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stoker.environment["STOKER_MIRROR"] = f"http://127.0.0.1:{server.server_port}"
        stoker.environment["no_proxy"] = "127.0.0.1"
        _, errors = stoker.run("bench", "mnist", status=1)
        server.shutdown()
    notice, error = errors.splitlines()
    assert notice.startswith("Downloading train-images-idx3-ubyte.gz (9.9 MB)")
    assert "does not match its published size and checksum" in error
    assert list((stoker.folder / "cache" / "stoker" / "mnist").iterdir()) == []
