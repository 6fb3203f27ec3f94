"""The trainer's models, optimizers, schedules and losses beside PyTorch's and timm's."""

import sys
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="runs under --full, in the frameworks' own Python")
sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "apps/bench"))
import timm  # noqa: E402
import torchvision  # noqa: E402
from pytorch_models import Gpt, resnet9  # noqa: E402
from safetensors.torch import load_file, save_file  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.optim import lr_scheduler  # noqa: E402

SCHEDULES = {
    "constant": lambda o, n: lr_scheduler.ConstantLR(o, 1),
    "linear": lambda o, n: lr_scheduler.LinearLR(o, 1, 0, n),
    "step": lambda o, n: lr_scheduler.StepLR(o, -(-n // 3), 0.1),
    "exponential": lambda o, n: lr_scheduler.ExponentialLR(o, 0.01 ** (1 / n)),
    "cosine": lambda o, n: lr_scheduler.CosineAnnealingLR(o, n),
    "one-cycle": lambda o, n: lr_scheduler.OneCycleLR(o, 0.01, n, cycle_momentum=False),
}
OPTIMIZERS = {
    "sgd": lambda p: torch.optim.SGD(p, 0.01, 0.9, weight_decay=0.1),
    "adam": lambda p: torch.optim.Adam(p, 0.01, weight_decay=0.1),
    "adamw": lambda p: torch.optim.AdamW(p, 0.01, weight_decay=0.1),
    "rmsprop": lambda p: torch.optim.RMSprop(p, 0.01, weight_decay=0.1),
    "rmsprop --momentum 0.5": lambda p: torch.optim.RMSprop(
        p, 0.01, weight_decay=0.1, momentum=0.5
    ),
}
WEIGHTS = torch.tensor([1, 3, 0.5])
LOSSES = {
    "": functional.cross_entropy,
    "--clip 0.2 --warmup 0.2": functional.cross_entropy,
    "--label-smoothing 0.2 --class-weights 1,3,0.5": lambda x, y: functional.cross_entropy(
        x, y, WEIGHTS, reduction="none", label_smoothing=0.2
    ).mean(),
    "--loss bce --class-weights 1,3,0.5": lambda x, y: functional.binary_cross_entropy_with_logits(
        x, torch.eye(3)[y], pos_weight=WEIGHTS
    ),
}
CASES = [(name, "cosine", "") for name in OPTIMIZERS] + [
    ("sgd", name, "") for name in SCHEDULES if name != "cosine"
]
CASES += [("sgd", "linear", flags) for flags in LOSSES if flags]


def save_pictures(folder, count, side, classes):
    torch.manual_seed(0)
    images, labels = torch.randn(count, 3, side, side), torch.arange(count) % classes
    np.savez(folder / "a.npz", image=images, label=labels)
    return images, labels


@pytest.mark.parametrize(("optimizer", "schedule", "flags"), CASES)
def test_a_hundred_steps(stoker, optimizer, schedule, flags):
    images, labels = save_pictures(stoker.folder, 160, 8, 3)
    layers = (
        '{type = "flatten"}, {type = "linear", outputs = 8}, {type = "tanh"}, {type = "linear"}'
    )
    (stoker.folder / "net.toml").write_text(f"layers = [{layers}]")
    nn = torch.nn
    model = nn.Sequential(nn.Flatten(), nn.Linear(192, 8), nn.Tanh(), nn.Linear(8, 3))
    save_file(model.state_dict(), stoker.folder / "start")
    recipe = f"--optimizer {optimizer} --schedule {schedule} --lr 0.01 --weight-decay 0.1"
    recipe += f" --warmup 0 {flags}"
    setting = (
        "--val a.npz --model net.toml --weights start --transform none --no-shuffle --batch-size 16"
    )
    stoker.run("train", "a.npz", *setting.split(), *recipe.split(), "--steps", 100, "--out", "run")

    theirs = OPTIMIZERS[optimizer](model.parameters())
    rates = SCHEDULES[schedule](theirs, 80 if "warmup" in flags else 100)
    if "warmup" in flags:
        rates = lr_scheduler.SequentialLR(
            theirs, [lr_scheduler.LinearLR(theirs, 1 / 20, 1, 19), rates], [20]
        )
    for step in range(100):
        rows = slice(step % 10 * 16, step % 10 * 16 + 16)
        theirs.zero_grad()
        LOSSES[flags](model(images[rows]), labels[rows]).backward()
        if "clip" in flags:
            nn.utils.clip_grad_norm_(model.parameters(), 0.2)
        theirs.step()
        rates.step()
    ours = load_file(stoker.folder / "run/model.safetensors")
    torch.testing.assert_close(ours, dict(model.state_dict()), atol=2e-5, rtol=1e-4)


def logits_of(stoker, run):
    """Less each row's mean, which probabilities do not keep."""
    rows = stoker.json("predict", run, "a.npz", "--probabilities")["predictions"]
    logs = torch.tensor(
        [[v for k, v in row.items() if k.startswith("probability_")] for row in rows]
    ).log()
    return logs - logs.mean(1, keepdim=True)


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_timms_weights_give_timms_logits(stoker, name):
    try:
        model = timm.create_model(f"{name}.a1_in1k", pretrained=True).eval()
    except OSError:
        pytest.skip("needs the Hugging Face hub")
    images, _ = save_pictures(stoker.folder, 4, 224, 4)
    classes = ",".join(map(str, range(1000)))
    still = ("--freeze", "--lr", 0, "--steps", 1, "--transform", "none", "--classes", classes)
    stoker.run(
        "train",
        "a.npz",
        "--val",
        "a.npz",
        "--weights",
        f"hf:timm/{name}.a1_in1k",
        *still,
        "--out",
        "run",
    )
    theirs = model(images).detach()
    torch.testing.assert_close(
        logits_of(stoker, "run"), theirs - theirs.mean(1, keepdim=True), atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("name", ["resnet9", "resnet18", "resnet50"])
def test_a_step_follows_pytorch_which_loads_the_weights(stoker, name):
    images, labels = save_pictures(stoker.folder, 8, 64, 4)
    model = resnet9(4) if name == "resnet9" else torchvision.models.get_model(name, num_classes=4)
    for key, weight in model.named_parameters():
        weight.data *= (
            0.2 if key.endswith("bn3.weight") else 1
        )  # Or rounding grows with each block.
    save_file(
        start := {k: v.clone() for k, v in model.state_dict().items()}, stoker.folder / "start"
    )
    flags = (
        "--optimizer sgd --lr 0.1 --weight-decay 0 --label-smoothing 0 --steps 1 --transform none"
    )
    stoker.run(
        "train",
        "a.npz",
        "--val",
        "a.npz",
        "--model",
        name,
        "--weights",
        "start",
        *flags.split(),
        "--out",
        "run",
    )
    functional.cross_entropy(model(images), labels).backward()
    torch.optim.SGD(model.parameters(), 0.1).step()
    ours = load_file(stoker.folder / "run/model.safetensors")
    for key, weight in ours.items():
        theirs = model.state_dict()[key]
        assert (weight - theirs).norm() < 0.05 * (theirs - start[key]).norm(), key
    model.load_state_dict(ours)


def test_twenty_steps_of_gpt(stoker):
    torch.manual_seed(0)
    tokens = torch.randint(65, 75, (20 * 12 * 64 + 1,))
    (stoker.folder / "a.txt").write_bytes(bytes(tokens.tolist()))
    model = Gpt()
    save_file(model.state_dict(), stoker.folder / "start")
    flags = "--val a.txt --weights start --no-shuffle --epochs 1 --optimizer sgd"
    flags += " --schedule constant --warmup 0"
    stoker.run("train", "a.txt", *flags.split(), "--weight-decay", 0, "--out", "run")
    optimizer = torch.optim.SGD(model.parameters(), 0.05, 0.9)
    for x, y in zip(tokens[:-1].view(20, 12, 64), tokens[1:].view(20, -1), strict=True):
        optimizer.zero_grad()
        functional.cross_entropy(model(x).flatten(0, 1), y).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    torch.testing.assert_close(
        load_file(stoker.folder / "run/model.safetensors"),
        dict(model.state_dict()),
        atol=1e-4,
        rtol=0,
    )
