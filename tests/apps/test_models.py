import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from conftest import write_split
from images import SHARED, needs_shared, write_classes
from safetensors.numpy import load_file

TINY_GPT = ("--layers", 1, "--width", 32, "--context", 16, "--steps", 250, "--lr", 0.01)
LAYERS = """
layers = [
  {type = "conv", outputs = 4, bias = false}, {type = "batch_norm"}, {type = "relu"},
  {type = "residual", layers = [{type = "conv", outputs = 4}, {type = "tanh"}]},
  {type = "max_pool"}, {type = "flatten"}, {type = "dropout", probability = 0.1},
  {type = "linear", outputs = 16}, {type = "layer_norm"}, {type = "gelu"}, {type = "linear"},
]
"""


@pytest.mark.usefixtures("toy")
def test_a_list_of_layers(stoker):
    path = stoker.folder / "net.toml"
    path.write_text(LAYERS)
    result = stoker.json("train", "toy", "--model", path, "--batch-size", 16, "--out", "run")
    path.unlink()
    assert (
        stoker.json("eval", "run", "toy")["accuracy"] == result["epochs"][-1]["val_accuracy"] > 0.9
    )
    assert load_file(stoker.folder / "run/model.safetensors")["3.0.weight"].shape == (4, 4, 3, 3)
    for old, new, cause in (
        ('"relu"', '"rellu"', "line 3: 'type' must be one of"),
        ("probability", "p", "line 5: it takes no 'p'"),
        ("outputs = 16", "outputs = -1", "'outputs' must be a whole number"),
        ("outputs = 4}", "outputs = 5}", "must keep the shape"),
        ('{type = "flatten"},', "", "put a flatten"),
        (', {type = "linear"}', "", "the task needs [3]"),
    ):
        path.write_text(LAYERS.replace(old, new))
        assert cause in stoker.error("train", "toy", "--model", path, status=2)


@pytest.mark.usefixtures("toy")
def test_other_classes_get_a_new_head_and_a_frozen_body_stays(stoker):
    stoker.run("train", "toy", "--epochs", 2, "--out", "first")
    write_split(stoker.folder / "five", "train", 300, classes=5)
    assert (
        "new last layer"
        in stoker.run("train", "five", "--weights", "first", "--freeze", "--out", "next")[0]
    )
    before, after = (
        load_file(stoker.folder / run / "model.safetensors") for run in ("first", "next")
    )
    assert {name for name in before if not np.array_equal(before[name], after[name])} == {
        "11.weight",
        "11.bias",
    }
    assert stoker.json("eval", "next", "five")["accuracy"] > 0.8


def test_weights_come_from_a_hub_once(stoker):
    write_classes(stoker.folder / "data", dict.fromkeys("abc", 11), (32, 32))
    assert stoker.json("train", "data", "--steps", 1, "--batch-size", 2)["model"] == "resnet9"
    home = stoker.folder / "hub/owner/net/resolve/main"
    stoker.run(
        "train", "data", "--model", "resnet18", "--batch-size", 13, "--epochs", 1, "--out", home
    )
    (home / "page.safetensors").write_text("<html>Please log in</html>")
    handler = partial(SimpleHTTPRequestHandler, directory=stoker.folder / "hub")
    train = ("train", "data", "--steps", 1, "--transform", "normalize", "--weights")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stoker.environment |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_TOKEN": "secret",
        }
        assert stoker.json(*train, "hf:owner/net", "--channels", 1)["model"] == "resnet18"
        assert "is the name right" in stoker.run(*train, "hf:owner/none", status=1)[1]
        for _ in range(2):
            assert "Downloading" in stoker.run(*train, "hf:owner/net/page.safetensors", status=1)[1]
        server.shutdown()
    assert "Downloading" not in stoker.run(*train, "hf:owner/net")[1]
    assert "must be hf:OWNER/MODEL" in stoker.error(*train, "hf:../../net")


def test_gpt_learns_text_and_continues_it(stoker):
    line = "zwölf Boxkämpfer jagen Viktor!\n"
    (stoker.folder / "a.txt").write_text(line * 300)
    result = stoker.json("train", "a.txt", *TINY_GPT, "--dropout", 0.05, "--out", "run")
    measured = stoker.json("eval", "run", "a.txt")
    assert (measured["split"], measured["loss"]) == ("held-out", result["epochs"][-1]["val_loss"])
    assert measured["perplexity"] == pytest.approx(np.exp(measured["loss"]))
    out = stoker.run("generate", "run", "--prompt", "zwölf", "--tokens", 60, "--temperature", 0)[0]
    assert out == line * 2 + "\n"
    wild = [
        stoker.json("generate", "run", "--temperature", 9, "--seed", seed) for seed in (1, 1, 2)
    ]
    assert wild[0] == wild[1] != wild[2]
    assert 27 in wild[0]["tokens"] + wild[2]["tokens"]
    assert "\x1b" not in wild[0]["text"] + wild[2]["text"]
    assert (
        stoker.json("predict", "run", "a.txt")["predictions"][0]["prediction"] == line.encode()[16]
    )


def test_gpt_on_token_files_finds_the_vocabulary(stoker):
    (stoker.folder / "data").mkdir()
    for name, count in (("train", 5000), ("val", 500)):
        (np.arange(count, dtype=np.uint16) % 10 * 100).tofile(stoker.folder / f"data/{name}.bin")
    stoker.run("train", "data", "--token-type", "uint16", *TINY_GPT, "--out", "run")
    assert load_file(stoker.folder / "run/model.safetensors")["transformer.wte.weight"].shape == (
        901,
        32,
    )
    assert stoker.json("eval", "run", "data")["accuracy"] == 1
    assert stoker.json("generate", "run", "--prompt", "700, 800", "--tokens", 3, "--top-k", 1)[
        "tokens"
    ] == [900, 0, 100]
    assert "numbers below 901" in stoker.error("generate", "run", "--prompt", "hello", status=2)


@needs_shared
@pytest.mark.real_data
def test_tiny_shakespeare(stoker):
    last = stoker.json("train", SHARED / "text/tinyshakespeare/input.txt")["epochs"][-1]
    assert last["steps"] == 2000
    assert last["val_loss"] < 1.90
