"""How Python's samples and functions look to the native loader."""

import inspect
import io
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import Error

PICTURES = ("image", "mask")
FILES = (str, bytes, bytearray, os.PathLike, io.BytesIO)


def is_pillow_image(value: object) -> bool:
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(value, module.Image)


def as_array(value: Any, name: str) -> np.ndarray:
    """In a form that a tensor can be a view of. It copies only where it must."""
    array = np.asarray(value.detach() if hasattr(value, "detach") else value)
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind not in "biuf" or size > 8 or (kind, size) == ("u", 8):
        raise Error(
            f"the field '{name}' holds {type(value).__name__} of {array.dtype}, which no tensor "
            "can; convert it, leave it out, or give a collate_fn and no transform"
        )
    if (
        not array.dtype.isnative
        or not array.flags.aligned
        or any(s < 0 or s % size for s in array.strides)
    ):
        return np.array(array, array.dtype.newbyteorder("="), order="C")
    return array


def planes_of(image: Any, channels: int) -> np.ndarray:
    """A Pillow image as its file would be decoded, but that deep greys keep their type."""
    is_deep = image.mode in ("I;16", "F")
    pixels = np.asarray(
        image if is_deep else image.convert({1: "L", 3: "RGB", 4: "RGBA"}[channels])
    )
    return np.atleast_3d(pixels).transpose(2, 0, 1)


def as_field(name: str, value: Any) -> np.ndarray | bytes | str:
    """An array, a file's bytes, or its path. The native side asks for all but plain numbers and
    arrays.
    """
    if isinstance(value, FILES) and name in PICTURES:
        if isinstance(value, io.BytesIO):
            return value.getvalue()
        return bytes(value) if isinstance(value, bytes | bytearray) else os.fsdecode(value)
    if is_pillow_image(value) and name != "mask":
        return planes_of(value, 3)
    array = as_array(value, name)
    return (
        array.astype(np.float32)
        if isinstance(value, list | tuple) and array.dtype == float
        else array
    )


def is_picture(value: object) -> bool:
    is_path = isinstance(value, str) and re.search(r"\.\w{2,4}$", value) is not None
    return (
        is_path
        or is_pillow_image(value)
        or (isinstance(value, FILES) and not isinstance(value, str))
    )


class Structure:
    """Names the parts of samples that are tuples or single values, as the first one suggests."""

    def __init__(self, names: Sequence[str] | None = None) -> None:
        self.given = names
        self.names: Sequence[str] | None = None  # Stays None for dicts.
        self.pack: Callable[[list[Any]], Any] = tuple

    def fields(self, sample: Any) -> dict[str, Any]:
        if type(sample) is dict:
            return sample
        if type(sample) is tuple and self.names is not None and len(sample) == len(self.names):
            return dict(zip(self.names, sample))  # noqa: B905 (it is a third quicker without)
        if isinstance(sample, Mapping):
            return dict(sample)
        is_single = not isinstance(sample, tuple | list) or (
            isinstance(sample, list)
            and self.given is None
            and all(type(v) in (int, float) for v in sample)
        )
        parts = (sample,) if is_single else sample
        if self.names is None:
            self.learn(parts, is_single)
        names = self.names or ()
        if len(parts) != len(names):
            raise Error(f"it has {len(parts)} parts, for the fields {', '.join(names)}")
        return dict(zip(names, parts, strict=True))

    def learn(self, parts: Sequence[Any], is_single: bool) -> None:
        first: Any
        second: Any
        first, second = (*parts, None, None)[:2]
        is_image = is_picture(first) or getattr(first, "ndim", 0) >= 2
        usual = ["image" if is_image else "input", "label"]
        if is_image and self.given is None and not hasattr(parts, "_fields"):
            if is_picture(second):
                raise Error(
                    "the sample has two pictures; name them, as in "
                    'from_object(..., names=["image", "mask"])'
                )
            plane = getattr(second, "shape", ())
            if (
                len(plane) == 2
                and plane == getattr(first, "shape", ())[-2:]
                and "int" in str(second.dtype)
            ):
                usual[1] = "mask"
        usual += [f"field{i}" for i in range(2, len(parts))]
        self.pack = (
            (lambda values: values[0]) if is_single else getattr(type(parts), "_make", tuple)
        )
        self.names = self.given or getattr(parts, "_fields", None) or usual[: len(parts)]

    def restore(self, fields: dict[str, Any]) -> Any:
        """A sample or a batch in the first sample's form, unless its fields have changed."""
        if self.names is None or list(fields) != list(self.names):
            return fields
        return self.pack(list(fields.values()))


def with_channels(structure: Structure, channels: int) -> Callable[[Any], dict[str, Any]]:
    def fields(sample: Any) -> dict[str, Any]:
        named = structure.fields(sample)
        image = named.get("image")
        return named | {"image": planes_of(image, channels)} if is_pillow_image(image) else named

    return fields


def with_seed(function: Callable[..., Any]) -> Callable[[Any, int], Any]:
    """`function` gets a generator too, if it has a parameter `rng` or needs a second argument."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # Such as `list`.
        return lambda value, _: function(value)
    if "rng" in parameters:
        return lambda value, seed: function(value, rng=np.random.default_rng(seed))
    needed = [
        p for p in parameters.values() if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
    ]
    if len(needed) > 1:
        return lambda value, seed: function(value, np.random.default_rng(seed))
    return lambda value, _: function(value)


def as_indices(values: Any, what: str) -> np.ndarray:
    array = np.asarray(values if hasattr(values, "__len__") else list(values))
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise Error(
            f"{what} must be a list of integers, and not {array.dtype} of shape {array.shape}"
        )
    return np.ascontiguousarray(array, np.int64)


def tell(notice: bytes) -> None:
    print("stoker:", notice.decode(errors="backslashreplace"), file=sys.stderr)


def choice(kinds: Any, name: str, value: str | None) -> Any:
    """The member of a native enumeration that `value` spells."""
    choices = {kind.name.lower(): kind for kind in kinds}
    if value is not None and value not in choices:
        raise Error(f"{name} is {value!r}, and must be one of: {', '.join(choices)}")
    return None if value is None else choices[value]
