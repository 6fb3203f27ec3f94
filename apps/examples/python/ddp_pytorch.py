"""Data-parallel training. Each rank loads its own share of every step, and all get equally many.

torchrun --standalone --nproc-per-node 2 ddp_pytorch.py fashion-mnist
"""

import sys

import torch
from torch import distributed

import stoker

distributed.init_process_group("gloo")
ranks = {"rank": distributed.get_rank(), "world_size": distributed.get_world_size()}
train, test = (stoker.open(sys.argv[1], split) for split in ("train", "test"))
inputs = train[0]["image"].size
model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(inputs, len(train.classes)))
replica = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.AdamW(replica.parameters(), 3e-3)

loader = stoker.DataLoader(train, 16, True, transform="normalize", framework="torch", **ranks)
for _ in range(3):  # Each pass is the next epoch, with no call to set_epoch.
    for batch in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(replica(batch["image"]), batch["label"]).backward()
        optimizer.step()

# Evaluation repeats no sample, so the ranks' counts add up to the dataset's.
counts = torch.zeros(2)
for batch in stoker.DataLoader(test, 64, transform="normalize", framework="torch", **ranks):
    is_right = model(batch["image"]).argmax(1) == batch["label"]
    counts += torch.tensor([is_right.sum(), len(is_right)])
distributed.all_reduce(counts)
if ranks["rank"] == 0:
    print(f"accuracy {counts[0] / counts[1]:.3f} on {counts[1]:.0f} samples")
distributed.destroy_process_group()
