import json
import random
import resource
import signal
import time
import tomllib

import pytest
from conftest import write_split
from safetensors.numpy import load_file, save_file
from test_train import QUICK, weights_of

pytestmark = pytest.mark.usefixtures("toy")
RICH = ("--batch-size", 8, "--dropout", 0.1, "--average", 0.9, "--accumulate", 2, "--clip", 1)
RICH += ("--transform", "padded_crop=8:1,normalize", "--label-smoothing", 0.1, "--threads", 1)


def checkpoints(stoker, run="run"):
    return sorted((stoker.folder / run / "checkpoints").glob("step-*"))


def wait_for_a_new_checkpoint(stoker, process):
    before = checkpoints(stoker)[-1:]
    while checkpoints(stoker)[-1:] == before and process.poll() is None:
        time.sleep(0.002)


def steady_columns(stoker, run):
    return [line.split(",")[:-3] for line in (stoker.folder / run / "metrics.csv").open()]


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_run_killed_at_random_moments_ends_with_the_same_bits(stoker, blow):
    train = ("train", "toy", *RICH, "--epochs", 25)
    stoker.run(*train, "--out", "alone")
    chance = random.Random(0)
    statuses = []
    for attempt in range(12):
        with stoker.start(
            *train, "--out", "run", "--resume", "--checkpoint-minutes", 1e-4
        ) as process:
            if attempt % 4 or blow != signal.SIGKILL:
                wait_for_a_new_checkpoint(stoker, process)
            time.sleep(chance.uniform(0, 0.03))
            process.send_signal(blow)
            process.communicate()
        statuses.append(process.returncode)
    assert statuses.count(-9 if blow == signal.SIGKILL else 130) >= 3
    assert "Resumed" in stoker.run("train", "--out", "run", "--resume")[0]
    assert weights_of(stoker, "run") == weights_of(stoker, "alone")
    assert steady_columns(stoker, "run") == steady_columns(stoker, "alone")
    assert len(checkpoints(stoker)) == 2
    assert not list((stoker.folder / "run").rglob("*.partial"))


def test_a_live_run_keeps_its_folder_and_an_interrupt_saves_it(stoker):
    with stoker.start("train", "toy", "--epochs", 10**6, "--threads", 1, "--out", "run") as process:
        try:
            wait_for_a_new_checkpoint(stoker, process)
            for flag in ("--overwrite", "--resume"):
                assert "in use" in stoker.error("train", "toy", "--out", "run", flag)
        finally:
            process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert process.returncode == 130, errors
    assert "--resume goes on" in errors
    assert "not finished" in stoker.run("eval", "run", "toy")[1]
    assert stoker.json("eval", checkpoints(stoker)[0], "toy")["samples"] == 131


def test_a_second_interrupt_does_not_wait(stoker):
    write_split(stoker.folder / "large", "train", 200, side=128)
    with stoker.start(
        "train", "large", "--model", "resnet9", "--batch-size", 32, "--threads", 1, "--out", "run"
    ) as process:
        while not (stoker.folder / "run/checkpoints").exists():
            time.sleep(0.01)
        for _ in range(2):
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
        process.communicate()
    assert (process.returncode, checkpoints(stoker)) == (130, [])


def test_resuming_finds_its_run_and_refuses_to_become_another(stoker):
    assert "starts afresh" in stoker.run("train", "toy", *QUICK, "--resume")[0]
    assert "starts afresh" in stoker.run("train", "toy", *QUICK, "--resume", "--out", "new")[0]
    longer = stoker.json("train", "toy", "--resume", "--epochs", 3, "--lr", "3e-3", "--seed", 0)
    assert (longer["run"], len(longer["epochs"])) == ("runs/toy-mlp-1", 3)
    for flag, value in (("--lr", 1), ("--seed", 1), ("--model", "cnn"), ("--dropout", 0.1)):
        assert f"{flag} is not as in" in stoker.error("train", "--resume", flag, value, status=2)
    write_split(stoker.folder / "other", "train", 900)
    errors = stoker.run("train", "other", "--resume", "--out", "new", status=1)[1]
    assert "cannot resume from" in errors
    assert "no checkpoint" in stoker.error("train", "toy", "--resume", "--out", "other")


def test_a_full_disk_or_a_nan_leaves_the_last_good_checkpoint(stoker):
    stoker.run("train", "toy", *QUICK, "--out", "run")
    before = {path: path.read_bytes() for path in checkpoints(stoker)}

    def shrink_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with stoker.start(
        "train", "--resume", "--out", "run", "--epochs", 4, preexec_fn=shrink_the_disk
    ) as process:
        assert "cannot write" in process.communicate()[1]
    assert {path: path.read_bytes() for path in checkpoints(stoker)} == before
    assert len(stoker.json("train", "--resume", "--out", "run", "--epochs", 4)["epochs"]) == 4

    wild = (
        "--model",
        "mlp",
        "--optimizer",
        "sgd",
        "--lr",
        1e4,
        "--warmup",
        0.99,
        "--epochs",
        20000,
    )
    errors = stoker.run("train", "toy", *wild, "--out", "wild", status=1)[1]
    assert "lower the learning rate" in errors
    assert errors.endswith(f"{checkpoints(stoker, 'wild')[-1].name}\n")
    assert stoker.json("eval", "wild", "toy")["loss"] is not None


def test_a_config_repeats_its_run_from_anywhere(stoker):
    (stoker.folder / "net.toml").write_text('layers = [{type = "flatten"}, {type = "linear"}]')
    flags = ("--model", "net.toml", "--epochs", 2, "--no-shuffle", "--schedule", "one-cycle")
    stoker.run("train", "toy", *flags, "--out", "first")
    config = stoker.folder / "first/config.toml"
    assert (
        tomllib.loads(config.read_text()).items()
        >= {"epochs": 2, "lr": 0.003, "no-shuffle": True}.items()
    )
    (stoker.folder / "net.toml").unlink()
    expected = weights_of(stoker, "first")
    stoker.folder /= "elsewhere"
    stoker.folder.mkdir()
    stoker.run("train", "--config", config, "--out", "again")
    assert weights_of(stoker, "again") == expected
    assert len(stoker.json("train", "--config", config, "--steps", 1)["epochs"]) == 1

    own = stoker.folder / "own.toml"
    own.write_bytes(
        b'\xef\xbb\xbfdata = "../toy"\r\nbatch_size = 50\r\n'
        b"steps = 1\r\nclass-weights = [1, 2, 0.5]\r\n"
    )
    assert stoker.json("train", "--config", own)["epochs"][0]["samples"] == 50
    for text, cause in (
        ("\nepoch = 1", "line 2: 'epoch' is no flag"),
        ("lr = ", "line 1"),
        ("freeze = 1", "true or false"),
    ):
        own.write_text(text)
        assert cause in stoker.error("train", "--config", own, status=2)


def test_a_test_split_decides_nothing_and_a_validation_does(stoker):
    assert stoker.json("train", "toy", *QUICK, "--out", "run")["best_epoch"] is None
    assert not (stoker.folder / "run/checkpoints/best.safetensors").exists()
    assert "never decides" in stoker.run("train", "toy", "--patience", 1, status=2)[1]
    write_split(stoker.folder / "single", "train", 300)
    result = stoker.json(
        "train",
        "single",
        "--epochs",
        100,
        "--patience",
        2,
        "--monitor",
        "accuracy",
        "--out",
        "early",
    )
    assert len(result["epochs"]) == result["best_epoch"] + 2 < 100
    for run in ("early", "early/checkpoints/best.safetensors"):
        assert stoker.json("eval", run, "single")["loss"] == result["epochs"][-3]["val_loss"]


def test_a_newer_checkpoint_is_refused(stoker):
    stoker.run("train", "toy", *QUICK, "--out", "run")
    path = checkpoints(stoker)[-1]
    tensors = load_file(path)
    facts = tensors["stoker.checkpoint"]
    assert json.loads(facts.tobytes())["version"] == 1
    facts[-2] = ord("2")
    save_file(tensors, path)
    assert "has version 2" in stoker.error("train", "--resume", "--out", "run")
