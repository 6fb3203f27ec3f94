import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

pytestmark = [pytest.mark.full, pytest.mark.real_data]


@pytest.mark.parametrize("model", ["mlp", "cnn"])
@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_twenty_steps_follow_pytorch(stoker, build, model, optimizer):
    python = build / "peers/pytorch/bin/python"
    if not python.exists():
        pytest.skip("needs micromamba, for PyTorch")
    train = ("train", "fashion-mnist", "--model", model, "--transform", "normalize=0.286:0.353")
    stoker.run(*train, "--steps", 1, "--lr", 0, "--out", "start")
    flags = ("--optimizer", optimizer, "--lr", 1e-3, "--steps", 20, "--no-shuffle")
    ours = stoker.json(*train, *flags, "--weights", "start", "--out", "ours")

    script = Path(__file__).with_name("pytorch_replica.py")
    replica = [python, script, model, optimizer, "20", "start/model.safetensors", "theirs"]
    their_loss = float(subprocess.check_output(replica, cwd=stoker.folder))
    assert ours["epochs"][0]["train_loss"] == pytest.approx(their_loss, rel=1e-3)

    start, end, theirs = (
        load_file(stoker.folder / name)
        for name in ("start/model.safetensors", "ours/model.safetensors", "theirs")
    )
    # Adam takes a full step on a gradient of any size, so it magnifies rounding in small ones.
    allowed = 0.05 if optimizer == "adamw" else 0.005
    for name, weight in end.items():
        change = np.linalg.norm(theirs[name] - start[name])
        assert np.linalg.norm(weight - theirs[name]) < allowed * change, name
    stoker.run(*train, "--steps", 1, "--weights", "theirs")
