import json
import os
import pty
import re

import numpy as np
import pytest
from conftest import write_split
from safetensors.numpy import load_file

QUICK = ("--model", "mlp", "--epochs", "2")


def weights_of(stoker, run):
    return (stoker.folder / run / "model.safetensors").read_bytes()


def test_eval_repeats_the_last_validation_and_numpy_agrees(stoker, toy):
    result = stoker.json("train", "toy", *QUICK)
    assert result["run"] == "runs/toy-mlp-1"
    last = result["epochs"][1]
    assert last["train_loss"] < result["epochs"][0]["train_loss"]
    assert last["samples_per_second"] > 0
    assert 0 <= last["data_wait"] <= 1
    measured = stoker.json("eval", result["run"], "toy")
    assert (measured["samples"], measured["loss"]) == (131, last["val_loss"])

    images, labels = toy["test"]
    mean, deviation = map(float, result["transform"].removeprefix("normalize=").split(":"))
    assert mean == pytest.approx(toy["train"][0].mean() / 255, abs=1e-4)
    assert deviation == pytest.approx(toy["train"][0].std() / 255, abs=1e-4)
    weights = load_file(stoker.folder / result["run"] / "model.safetensors")
    x = (images.reshape(131, -1) / 255 - mean) / deviation
    for layer in "135":
        logits = x @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]
        x = np.maximum(logits, 0)
    losses = np.log(np.exp(logits).sum(1)) - logits[np.arange(131), labels]
    assert measured["loss"] == pytest.approx(losses.mean(), abs=1e-5)
    assert measured["accuracy"] == (logits.argmax(1) == labels).mean() > 0.9


@pytest.mark.usefixtures("toy")
def test_out_never_overwrites_unasked(stoker):
    stoker.run("train", "toy", *QUICK, "--out", "run")
    first = weights_of(stoker, "run")
    (stoker.folder / "run" / "notes.txt").write_text("mine")
    assert "run is not empty" in stoker.error("train", "toy", "--seed", 1, "--out", "run")
    assert "not empty" in stoker.error("train", "toy", "--out", "toy")
    stoker.run("train", "toy", "--lr=1e30", "--steps=1", "--out", "run", "--overwrite", status=1)
    assert weights_of(stoker, "run") == first

    stoker.run("train", "toy", *QUICK, "--seed", 1, "--out", "run", "--overwrite")
    assert weights_of(stoker, "run") != first
    assert (stoker.folder / "run" / "notes.txt").read_text() == "mine"
    runs = [stoker.json("train", "toy/", *QUICK)["run"] for _ in range(2)]
    assert runs == ["runs/toy-mlp-1", "runs/toy-mlp-2"]


def test_without_a_validation_split_a_fifth_is_held_out_and_saved(stoker):
    write_split(stoker.folder / "single", "train", 600)
    result = stoker.json("train", "single", *QUICK, "--out", "run")
    assert result["epochs"][0]["samples"] == 480
    held_out = load_file(stoker.folder / "run" / "holdout.safetensors")["index"]
    assert np.bincount(held_out % 3).tolist() == [40, 40, 40]
    measured = stoker.json("eval", "run", "single")
    assert (measured["samples"], measured["loss"]) == (120, result["epochs"][1]["val_loss"])
    assert stoker.json("eval", "run", "single", "--split", "train")["samples"] == 600

    write_split(stoker.folder / "other", "train", 77)
    assert stoker.json("eval", "run", "other")["samples"] == 77
    with_val = stoker.json("train", "single", *QUICK, "--val", "other")
    assert with_val["epochs"][0]["samples"] == 600


@pytest.mark.usefixtures("toy")
def test_training_continues_from_weights(stoker):
    first = stoker.json(
        "train", "toy", *QUICK, "--optimizer=sgd", "--transform=normalize", "--out=first"
    )
    again = stoker.json("train", "toy", "--weights=first", "--lr=0", "--steps=7")
    assert [epoch["samples"] for epoch in again["epochs"]] == [600, 256]
    assert again["epochs"][1]["val_loss"] == first["epochs"][1]["val_loss"]
    assert "first/model.safetensors: the weights have no" in stoker.error(
        "train", "toy", "--model", "cnn", "--weights", "first"
    )


@pytest.mark.usefixtures("toy")
def test_a_newer_run_format_is_refused(stoker):
    stoker.run("train", "toy", *QUICK, "--out", "run")
    path = stoker.folder / "run" / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    assert "its version is 2" in stoker.error("eval", "run", "toy")


@pytest.mark.real_data
def test_a_run_named_after_its_data_does_not_hide_it(stoker):
    stoker.run("train", "fashion-mnist", "--model", "mlp", "--steps", 1, "--out", "fashion-mnist")
    assert stoker.json("eval", "fashion-mnist", "fashion-mnist")["samples"] == 10_000


@pytest.mark.real_data
def test_a_terminal_gets_a_live_bar_and_a_pipe_gets_plain_lines(stoker):
    arguments = ("train", "fashion-mnist", "--steps", 200, "--threads", 1)
    stoker.environment["TERM"] = "xterm"
    assert "\r" not in "".join(stoker.run(*arguments))
    ours, theirs = pty.openpty()
    with stoker.start(*arguments, stderr=theirs) as process:
        screen = ""
        while "data wait" not in screen or screen.count("left") < 2:
            screen += os.read(ours, 4096).decode(errors="ignore")
        process.kill()
    os.close(ours)
    os.close(theirs)
    assert re.search(r"\rEpoch 1/1 [█░]+ +\d+% +loss \d\.\d+ +[\d,]+ samples/s", screen)


@pytest.mark.real_data
@pytest.mark.parametrize(("model", "epochs", "accuracy"), [("mlp", 5, 0.88), ("cnn", 3, 0.91)])
def test_fashion_mnist_accuracy_and_memory(stoker, model, epochs, accuracy):
    result = stoker.json("train", "fashion-mnist", "--model", model, "--epochs", epochs)
    assert result["epochs"][-1]["val_accuracy"] >= accuracy
    assert 47e6 < result["peak_memory_bytes"] < 300e6


@pytest.mark.real_data
@pytest.mark.parametrize("model", ["mlp", "cnn"])
def test_the_same_weights_on_1_2_and_5_threads(stoker, model):
    for threads in (1, 2, 5):
        flags = ("--steps", 60, "--threads", threads, "--out", threads)
        stoker.run("train", "fashion-mnist", "--model", model, *flags)
    assert weights_of(stoker, "1") == weights_of(stoker, "2") == weights_of(stoker, "5")
