"""torchvision's transforms, v1 and v2, as Stoker's: only where they mean the same."""

import enum
import math
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .. import transforms as ours
from .._errors import Error


class Unknown(Exception):
    """Says why something is left to PyTorch."""


class Pixels(enum.Enum):
    """What a step is given."""

    PILLOW = enum.auto()
    BYTES = enum.auto()
    UNIT = enum.auto()  # float32, from 0 to 1.
    NORMALISED = enum.auto()
    HALVED = enum.auto()  # In 16 bits, where PyTorch would round after each further step.


def require(holds: object, what: str) -> None:
    if not holds:
        raise Unknown(what)


def kind_of(thing: object, package: str) -> str:
    """The name of a class of that package itself, and else "". One with patched methods is not."""
    kind = type(thing)
    if not kind.__module__.startswith(package + "."):
        return ""
    home = sys.modules[package].__path__[0]
    for name in (
        "__getitem__",
        "__getitems__",
        "__call__",
        "forward",
        "transform",
        "make_params",
        "get_params",
    ):
        code = getattr(getattr(kind, name, None), "__code__", None)
        if code is not None and not code.co_filename.startswith(
            (home + os.sep, torch.__path__[0] + os.sep)
        ):
            return ""
    return kind.__name__


def size_of(size: Any) -> Any:
    require(size is not None, "no size")
    sides = [size] if isinstance(size, int) else list(size)
    return sides[0] if len(sides) == 1 else tuple(sides)


def interpolation_of(step: Any, pixels: Pixels, resizes: bool) -> Any:
    name = getattr(step.interpolation, "value", step.interpolation)
    name = {0: "nearest", 2: "bilinear", 3: "bicubic"}.get(name, name)  # Pillow's numbers.
    if resizes and pixels is not Pixels.PILLOW:
        require(
            name == "nearest-exact" or (name != "nearest" and step.antialias), "no antialiasing"
        )
    return "nearest" if name == "nearest-exact" else name


def require_black_fill(step: Any) -> None:
    fill = step.fill if isinstance(step.fill, list | tuple) else [step.fill]
    require(all(value in (0, None) for value in fill), "a fill")


def either_way(bounds: Any, centre: float = 0) -> float:
    """How far a range reaches to both sides of its centre."""
    if bounds is None:
        return 0
    low, high, *rest = bounds
    reach = high - centre
    lowest = max(centre - reach, 0) if centre else -reach
    require(math.isclose(low, lowest, abs_tol=1e-9) and not any(rest), "a lopsided range")
    return float(reach)


def resize(step: Any, pixels: Pixels) -> ours.Transform:
    require(step.max_size is None, "a max_size")
    return ours.Resize(size_of(step.size), interpolation_of(step, pixels, True))


def random_crop(step: Any, _: Pixels) -> ours.Transform:
    sides = set(step.padding) if isinstance(step.padding, list | tuple) else {step.padding or 0}
    require(
        len(sides) == 1 and step.padding_mode == "constant" and not step.pad_if_needed,
        "this padding",
    )
    require_black_fill(step)
    return ours.PaddedCrop(tuple(step.size), sides.pop())


def rotation(step: Any, pixels: Pixels) -> ours.Transform:
    require(not step.expand and step.center is None, "expand or a center")
    require_black_fill(step)
    return ours.Rotate(tuple(step.degrees), interpolation_of(step, pixels, False))


def affine(step: Any, pixels: Pixels) -> ours.Transform:
    across, down = step.translate or (0, 0)
    require(step.center is None and across == down, "a center or unequal shifts")
    require_black_fill(step)
    least, most = step.scale or (1, 1)
    return ours.Affine(
        either_way(step.degrees),
        across,
        (least, most),
        either_way(step.shear),
        interpolation_of(step, pixels, False),
    )


def color_jitter(step: Any, pixels: Pixels) -> ours.Transform:
    require(pixels is not Pixels.NORMALISED, "normalised pixels")
    brightness, contrast, saturation = (
        either_way(r, 1) for r in (step.brightness, step.contrast, step.saturation)
    )
    return ours.ColorJitter(brightness, contrast, saturation, either_way(step.hue))


def erasing(step: Any, pixels: Pixels) -> ours.Transform:
    values = step.value if isinstance(step.value, list | tuple) else [step.value]
    require(len(values) == 1 and isinstance(values[0], int | float), "this value")
    require(pixels is not Pixels.PILLOW, "a Pillow image")
    return ours.RandomErasing(step.p, tuple(step.scale), tuple(step.ratio), values[0])


def trivial_augment(step: Any, pixels: Pixels) -> ours.Transform:
    require(
        pixels in (Pixels.PILLOW, Pixels.BYTES) and step.num_magnitude_bins == 31,
        "floats or other bins",
    )
    require_black_fill(step)
    return ours.TrivialAugment(interpolation_of(step, pixels, False))


STEPS: dict[str, Callable[[Any, Pixels], ours.Transform]] = {
    "Resize": resize,
    "CenterCrop": lambda step, _: ours.CenterCrop(tuple(step.size)),
    "RandomCrop": random_crop,
    "RandomResizedCrop": lambda step, pixels: ours.RandomResizedCrop(
        tuple(step.size), tuple(step.scale), tuple(step.ratio), interpolation_of(step, pixels, True)
    ),
    "RandomHorizontalFlip": lambda step, _: ours.Flip(step.p),
    "RandomVerticalFlip": lambda step, _: ours.VerticalFlip(step.p),
    "RandomRotation": rotation,
    "RandomAffine": affine,
    "Grayscale": lambda step, _: ours.Grayscale(step.num_output_channels),
    "RandomGrayscale": lambda step, _: ours.RandomGrayscale(step.p),
    "ColorJitter": color_jitter,
    "RandomErasing": erasing,
    "TrivialAugmentWide": trivial_augment,
}
FLOATS: dict[Any, Any] = {
    torch.float32: "float32",
    torch.float16: "float16",
    torch.bfloat16: "bfloat16",
}


def flattened(transform: Any) -> Iterator[Any]:
    if isinstance(transform, torch.nn.Module):
        is_altered = (
            transform._forward_hooks or transform._forward_pre_hooks or "forward" in vars(transform)
        )
        require(not is_altered, f"{type(transform).__name__} has hooks")
    if (
        type(transform) in (torch.nn.Sequential, list, tuple)
        or kind_of(transform, "torchvision") == "Compose"
    ):
        for step in getattr(transform, "transforms", transform):
            yield from flattened(step)
    elif transform is not None and kind_of(transform, "torchvision") != "Identity":
        yield transform


def convert(step: Any, kind: str, pixels: Pixels, steps: list[ours.Transform]) -> Pixels:
    """Adds what a step that changes the type comes to, and gives that type."""
    is_pillow = pixels is Pixels.PILLOW
    if kind in ("ToImage", "ToPureTensor", "PILToTensor"):
        require(
            is_pillow if kind == "PILToTensor" else kind == "ToImage" or not is_pillow, "this input"
        )
        if kind == "ToImage":
            require(
                type(step(torch.zeros(1, 1, 1)) + 0) is torch.Tensor, "TVTensor as the return type"
            )
        return Pixels.BYTES if is_pillow else pixels
    if kind == "Normalize":
        require(pixels is Pixels.UNIT, "pixels that are not from 0 to 1")
        if steps and steps[-1] == ours.ToType():
            steps.pop()
        mean, deviation = torch.broadcast_tensors(
            *(torch.as_tensor(x, dtype=torch.float64).flatten() for x in (step.mean, step.std))
        )
        steps.append(ours.Normalize(mean.tolist(), deviation.tolist()))
        return Pixels.NORMALISED
    dtype = torch.get_default_dtype() if kind == "ToTensor" else step.dtype
    require(is_pillow == (kind == "ToTensor") and isinstance(dtype, torch.dtype), "this input")
    is_integer = pixels in (Pixels.PILLOW, Pixels.BYTES)
    if dtype == (torch.uint8 if is_integer else torch.float32):
        return pixels
    require(
        dtype in FLOATS and (not is_integer or getattr(step, "scale", True)),
        f"{dtype} or no scaling",
    )
    steps.append(ours.ToType(FLOATS[dtype]))
    return Pixels.UNIT if dtype == torch.float32 else Pixels.HALVED


def translate(transform: Any, needs_tensor: bool = True) -> list[ours.Transform]:
    """For Pillow images. Raises `Unknown` unless all steps are known exactly."""
    pixels = Pixels.PILLOW
    steps: list[ours.Transform] = []
    conversions = (
        "ToTensor",
        "ToImage",
        "PILToTensor",
        "ToPureTensor",
        "ToDtype",
        "ConvertImageDtype",
        "Normalize",
    )
    for step in flattened(transform):
        kind = kind_of(step, "torchvision")
        name = getattr(step, "__name__", type(step).__name__)
        require(
            kind in STEPS or kind in conversions, f"the transform {name} is not one that Stoker has"
        )
        try:
            require(pixels is not Pixels.HALVED, "16-bit floats")
            if kind in conversions:
                pixels = convert(step, kind, pixels, steps)
            else:
                steps.append(STEPS[kind](step, pixels))
        except (Unknown, Error) as reason:
            raise Unknown(f"Stoker has no {name} with {reason}") from None
    require(
        pixels is not Pixels.PILLOW or not needs_tensor, "the transforms do not end in a tensor"
    )
    if steps == [ours.ToType()]:
        return [ours.Normalize(0, 1)]  # The same, on the quickest path.
    return steps
