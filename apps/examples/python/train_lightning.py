"""Lightning takes the loader as it is, and keeps its state in each checkpoint.

python train_lightning.py fashion-mnist
"""

import sys

import lightning
import torch

import stoker


class Classifier(lightning.LightningModule):
    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(inputs, classes))

    def training_step(self, batch: stoker.Batch) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(self.layers(batch["image"]), batch["label"])

    def validation_step(self, batch: stoker.Batch) -> None:
        is_right = self.layers(batch["image"]).argmax(1) == batch["label"]
        self.log("accuracy", is_right.float().mean(), batch_size=len(is_right))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 3e-3)


if __name__ == "__main__":
    train, test = (stoker.open(sys.argv[1], split) for split in ("train", "test"))
    trainer = lightning.Trainer(max_epochs=3, logger=False, enable_progress_bar=False)
    trainer.fit(
        Classifier(train[0]["image"].size, len(train.classes)),
        stoker.DataLoader(train, 32, shuffle=True, transform="normalize", framework="torch"),
        stoker.DataLoader(test, 64, transform="normalize", framework="torch"),
    )
    print(f"accuracy {trainer.callback_metrics['accuracy']:.3f}")
