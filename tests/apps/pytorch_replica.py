"""Repeats in PyTorch what `stoker train --no-shuffle` does: MODEL OPTIMIZER STEPS START END."""

import math
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "apps/bench"))
from pytorch_models import small_model
from pytorch_peer import normalize, read_idx

name, optimizer_name, steps, start, end = sys.argv[1:]
steps = int(steps)
data = Path("/usr/share/datasets/fashion-mnist")
images = normalize(read_idx(data / "train-images-idx3-ubyte.gz", 16).view(-1, 1, 28, 28))
labels = read_idx(data / "train-labels-idx1-ubyte.gz", 8).long()

model = small_model(name)
model.load_state_dict(load_file(start))
if optimizer_name == "sgd":
    optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, weight_decay=5e-4)
else:
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)
warmup = steps // 10
total = 0.0
for step in range(steps):
    falling = (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2
    optimizer.param_groups[0]["lr"] = 1e-3 * ((step + 1) / warmup if step < warmup else falling)
    rows = slice(128 * step, 128 * (step + 1))
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(images[rows]), labels[rows])
    loss.backward()
    optimizer.step()
    total += loss.item()
save_file(model.state_dict(), end)
print(total / steps)
