"""A PyTorch loop that can be stopped in mid-epoch. Run it again, and it ends with the same weights.

python resume_pytorch.py fashion-mnist --checkpoint run.pt --stop-after 300
"""

import argparse
from pathlib import Path

import torch

import stoker

parser = argparse.ArgumentParser()
parser.add_argument("data")
parser.add_argument("--checkpoint", type=Path, required=True)
parser.add_argument("--stop-after", type=int, help="steps")
args = parser.parse_args()

data = stoker.open(args.data)
loader = stoker.DataLoader(data, 64, shuffle=True, transform="flip,normalize", framework="torch")
torch.manual_seed(0)
model = torch.nn.Sequential(
    torch.nn.Flatten(), torch.nn.Linear(data[0]["image"].size, len(data.classes))
)
optimizer = torch.optim.AdamW(model.parameters())
parts = {"loader": loader, "model": model, "optimizer": optimizer}
if args.checkpoint.exists():
    for name, state in torch.load(args.checkpoint).items():
        parts[name].load_state_dict(state)


def train(epochs: int) -> None:
    steps = 0
    while loader.next_epoch < epochs:
        for batch in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(batch["image"]), batch["label"]).backward()
            optimizer.step()
            if (steps := steps + 1) == args.stop_after:
                return


train(epochs=3)
unfinished = args.checkpoint.with_suffix(".partial")
torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
unfinished.replace(args.checkpoint)
