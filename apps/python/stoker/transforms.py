"""Image transforms, which mean what torchvision's do.

A loader takes text such as "random_resized_crop=224,flip,normalize", one of these objects, a
function of your own, or a list of any of them. They work on the field `image`, and those that move
pixels take `mask`, `boxes` and `keypoints` along.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Literal

import numpy as np

from . import _native
from ._errors import Error
from ._samples import with_seed

Size = int | tuple[int, int]
Range = tuple[float, float]
Interpolation = Literal["nearest", "bilinear", "bicubic"]


class Transform:
    """A built-in step. `str` gives its text."""

    def __post_init__(self: Any) -> None:
        _native.Transforms().add_text(str(self))

    def __str__(self: Any) -> str:
        name = re.sub("(?<=.)(?=[A-Z])", "_", type(self).__name__).lower()
        arguments = ":".join(str(part) for value in astuple(self) for part in np.ravel(value))
        return f"{name}={arguments}" if arguments else name


@dataclass(frozen=True)
class Resize(Transform):
    """To a height and a width; or one number, which is the shorter side."""

    size: Size
    interpolation: Interpolation = "bilinear"


@dataclass(frozen=True)
class MaxSide(Transform):
    """Shrinks only an image whose longer side is above `side`."""

    side: int
    interpolation: Interpolation = "bilinear"


@dataclass(frozen=True)
class CenterCrop(Transform):
    """A smaller image is padded with zeros."""

    size: Size


@dataclass(frozen=True)
class RandomCrop(Transform):
    """A smaller image is an error."""

    size: Size


@dataclass(frozen=True)
class PaddedCrop(Transform):
    """A random crop of the image with `padding` zeros on every side."""

    size: Size
    padding: int = 4


@dataclass(frozen=True)
class RandomResizedCrop(Transform):
    """`scale` is the crop's share of the area, and `ratio` its width over its height."""

    size: Size
    scale: Range = (0.08, 1)
    ratio: Range = (3 / 4, 4 / 3)
    interpolation: Interpolation = "bilinear"


@dataclass(frozen=True)
class Flip(Transform):
    """Left for right."""

    probability: float = 0.5


@dataclass(frozen=True)
class VerticalFlip(Transform):
    """Top for bottom."""

    probability: float = 0.5


@dataclass(frozen=True)
class Rotate(Transform):
    """Anticlockwise. One number is the most either way."""

    degrees: float | Range
    interpolation: Interpolation = "nearest"


@dataclass(frozen=True)
class Affine(Transform):
    """`degrees`, `translate` (as a share of each side) and `shear` are the most either way."""

    degrees: float
    translate: float = 0
    scale: Range = (1, 1)
    shear: float = 0
    interpolation: Interpolation = "nearest"


@dataclass(frozen=True)
class Grayscale(Transform):
    """To one channel, or to three equal ones."""

    channels: int = 1


@dataclass(frozen=True)
class RandomGrayscale(Transform):
    """Keeps the number of channels."""

    probability: float = 0.1


@dataclass(frozen=True)
class ColorJitter(Transform):
    """In a random order: three factors from 1 - x to 1 + x, and a turn of the hue by up to 0.5."""

    brightness: float = 0
    contrast: float = 0
    saturation: float = 0
    hue: float = 0


@dataclass(frozen=True)
class RandomErasing(Transform):
    """Sets a random rectangle to `value`."""

    probability: float = 0.5
    scale: Range = (0.02, 0.33)
    ratio: Range = (0.3, 3.3)
    value: float = 0


@dataclass(frozen=True)
class TrivialAugment(Transform):
    """One of fourteen operations at a random strength, as torchvision's `TrivialAugmentWide`."""

    interpolation: Interpolation = "nearest"


@dataclass(frozen=True)
class Normalize(Transform):
    """To float32: integers are scaled to 0..1, and then each channel becomes (x - mean) /
    deviation. By default those are ImageNet's.
    """

    mean: float | Sequence[float] = ()
    deviation: float | Sequence[float] = ()

    def __post_init__(self) -> None:
        if np.size(self.mean) != np.size(self.deviation):
            raise Error(
                f"Normalize has {np.size(self.mean)} means and {np.size(self.deviation)} deviations"
            )
        super().__post_init__()


@dataclass(frozen=True)
class ToType(Transform):
    """The type that is delivered. Integers are scaled to 0..1."""

    dtype: Literal["float32", "float16", "bfloat16"] = "float32"

    def __str__(self) -> str:
        return self.dtype


@dataclass(frozen=True)
class ChannelsLast(Transform):
    """Keeps each pixel's channels together in memory. The shape stays N x C x H x W."""


@dataclass(frozen=True)
class MixUp(Transform):
    """Blends each image of a batch with the one before it. `label` becomes shares, N x classes."""

    alpha: float = 1

    def __str__(self) -> str:
        return f"mixup={self.alpha}"


@dataclass(frozen=True)
class CutMix(Transform):
    """As `MixUp`, but pastes a rectangle."""

    alpha: float = 1

    def __str__(self) -> str:
        return f"cutmix={self.alpha}"


Step = str | Transform | Callable[..., Any]
TransformLike = Step | Iterable[Step] | None


def own_step(function: Callable[..., Any]) -> Callable[[dict[str, Any], int], dict[str, Any]]:
    if type(function).__module__.startswith("torchvision."):
        raise Error(
            "stoker.DataLoader takes Stoker's transforms and functions of a dict of fields; for "
            "torchvision's, use stoker.torch.DataLoader"
        )
    call = with_seed(function)

    def step(sample: dict[str, Any], seed: int) -> dict[str, Any]:
        result = call(sample, seed)
        if result is not None and not isinstance(result, Mapping):
            raise Error(
                f"a transform gave a {type(result).__name__}; it must give the dict of fields, "
                "or change it in place"
            )
        return sample if result is None else dict(result)

    return step


def compile_transforms(steps: TransformLike) -> tuple[_native.Transforms, list[object]]:
    """Also gives the functions that must be kept with the list."""
    transforms = _native.Transforms()
    functions: list[object] = []
    for step in [steps] if isinstance(steps, str | Transform) or callable(steps) else steps or ():
        if isinstance(step, str | Transform):
            transforms.add_text(str(step))
        else:
            functions.append(own_step(step))
            transforms.add_function(functions[-1])
    return transforms, functions
