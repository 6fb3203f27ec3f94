"""Stoker's models in PyTorch, with the same names for their weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def small_model(name: str) -> nn.Sequential:
    """`mlp` or `cnn`, for Fashion-MNIST."""
    if name == "mlp":
        layers = [nn.Flatten(), nn.Linear(784, 256), nn.ReLU(True), nn.Linear(256, 128)]
    else:
        layers = [*unit(1, 32), nn.MaxPool2d(2), *unit(32, 64), nn.MaxPool2d(2)]
        layers += [nn.Flatten(), nn.Linear(64 * 7 * 7, 128)]
    return nn.Sequential(*layers, nn.ReLU(True), nn.Linear(128, 10))


def unit(inputs: int, outputs: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(True),
    ]


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class ScaledMaximum(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.amax((2, 3)) / 8


def resnet9(classes: int) -> nn.Sequential:
    layers = unit(3, 64)
    for channels in (128, 256, 512):
        layers += [*unit(channels // 2, channels), nn.MaxPool2d(2)]
        if channels != 256:
            layers += [Residual(*unit(channels, channels), *unit(channels, channels))]
    return nn.Sequential(*layers, ScaledMaximum(), nn.Linear(512, classes))


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.ln_1, self.ln_2 = (nn.LayerNorm(width, bias=False) for _ in range(2))
        self.attn = nn.ModuleDict(
            {"c_attn": nn.Linear(width, 3 * width, False), "c_proj": nn.Linear(width, width, False)}
        )
        self.mlp = nn.ModuleDict(
            {
                "c_fc": nn.Linear(width, 4 * width, False),
                "c_proj": nn.Linear(4 * width, width, False),
            }
        )

    def forward(self, x: Tensor) -> Tensor:
        parts = self.attn.c_attn(self.ln_1(x)).chunk(3, 2)
        heads = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.attn.c_proj(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp.c_proj(functional.gelu(self.mlp.c_fc(self.ln_2(x))))


class Gpt(nn.Module):
    def __init__(
        self,
        vocabulary: int = 256,
        context: int = 64,
        layers: int = 4,
        heads: int = 4,
        width: int = 128,
    ) -> None:
        super().__init__()
        self.transformer = nn.ModuleDict(
            {
                "wte": nn.Embedding(vocabulary, width),
                "wpe": nn.Embedding(context, width),
                "h": nn.Sequential(*(Block(width, heads) for _ in range(layers))),
                "ln_f": nn.LayerNorm(width, bias=False),
            }
        )
        for weight in self.parameters():
            if weight.ndim == 2:
                torch.nn.init.normal_(weight, std=0.02)

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.transformer
        x = parts.wte(tokens) + parts.wpe.weight[: tokens.shape[1]]
        return functional.linear(parts.ln_f(parts.h(x)), parts.wte.weight)
