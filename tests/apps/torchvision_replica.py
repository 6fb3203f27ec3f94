"""Saves what torchvision makes of an image: IMAGE COUNT EXPRESSION OUT.npy."""

import sys

import numpy as np
import torch
from torchvision.io import decode_image
from torchvision.transforms import v2

path, count, expression, out = sys.argv[1:]
image = decode_image(path)
torch.manual_seed(0)


def every_trivial_augmentation():
    augment = v2.TrivialAugmentWide()
    for name, (magnitudes, signed) in augment._AUGMENTATION_SPACE.items():
        strengths = magnitudes(31, 0, 0)
        for strength in [0.0] * 31 if strengths is None else strengths.tolist():
            for sign in (1, -1 if signed else 1):
                yield augment._apply_image_or_video_transform(
                    image, name, sign * strength, augment.interpolation, {"others": None}
                )


def repeated(transform):
    return (transform(image) for _ in range(int(count)))


results = (
    every_trivial_augmentation() if expression == "all" else repeated(eval(expression, vars(v2)))
)
np.save(out, torch.stack(list(results)).numpy())
