"""Trains in PyTorch on a folder with train and test parts, to set accuracies beside Stoker's."""

import argparse
from pathlib import Path

import torch
import torchvision
from pytorch_models import resnet9
from safetensors.torch import load_file
from torch import nn
from torchvision.transforms import v2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--weights", help="of a resnet18 to fine-tune with AdamW; without them, resnet9 with SGD"
    )
    parser.add_argument("--epochs", type=int, required=True)
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(0)
    if args.weights:
        model = torchvision.models.resnet18()
        model.load_state_dict(load_file(args.weights))
        model.fc = nn.Linear(512, 10)
        optimizer = torch.optim.AdamW(model.parameters(), args.lr, weight_decay=0.05)
        crop, fit, rows = v2.RandomResizedCrop(224, (0.7, 1)), v2.Resize(224), 32
    else:
        model = resnet9(10)
        optimizer = torch.optim.SGD(
            model.parameters(), args.lr, 0.9, weight_decay=2e-3, nesterov=True
        )
        crop, fit, rows = v2.RandomCrop(32, 4, padding_mode="reflect"), v2.Identity(), 64
    model.to(args.device, memory_format=torch.channels_last)
    to_tensor = [
        v2.ToImage(),
        v2.ToDtype(torch.float32, True),
        v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]

    def loader(part: str, *steps: nn.Module) -> torch.utils.data.DataLoader:
        data = torchvision.datasets.ImageFolder(args.data / part, v2.Compose([*steps, *to_tensor]))
        return torch.utils.data.DataLoader(
            data, rows, shuffle=True, num_workers=args.workers, persistent_workers=args.workers > 0
        )

    training = loader("train", crop, v2.RandomHorizontalFlip())
    steps = args.epochs * len(training)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, args.lr, steps, pct_start=0.2, cycle_momentum=False
    )
    for _ in range(args.epochs):
        for images, labels in training:
            optimizer.zero_grad()
            logits = model(images.to(args.device))
            nn.functional.cross_entropy(
                logits, labels.to(args.device), label_smoothing=0.1
            ).backward()
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        right = [
            model.eval()(images.to(args.device)).argmax(1).cpu() == labels
            for images, labels in loader("test", fit)
        ]
    print(f"accuracy {torch.cat(right).float().mean():.2%}")


if __name__ == "__main__":
    main()
