"""Where datasets come from."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._dataset import Dataset
from ._errors import Error
from ._samples import as_array, tell
from ._turns import Turn

PathLike = str | os.PathLike[str]


def open(
    data: PathLike,
    split: str | None = None,
    *,
    format: str | None = None,
    classes: Sequence[str] = (),
    channels: int = 3,
    depth: int = 8,
    planes: Sequence[int] = (),
    use_exif: bool = True,
    context: int | None = None,
    stride: int | None = None,
    token_type: str | None = None,
    vocabulary: int | None = None,
) -> Dataset:
    """Opens a file, a folder, or one of "fashion-mnist", "mnist" and "cifar10".

    `split` is "train", "val" or "test"; by default it is "train", or all of data in one piece. The
    format is recognised. `classes` to `use_exif` say how image files are numbered and decoded, and
    the last four how a token file is cut into windows.
    """
    images = _native.ImageOptions(channels, depth, planes, use_exif, False)
    tokens = _native.TokenOptions(context or 0, stride or 0, token_type or "", vocabulary or 0)
    return Dataset(_native.open(data, split or "", format or "", images, classes, tokens, tell))


def list_splits(data: PathLike) -> list[str]:
    """Those that `open` finds among "train", "val" and "test"; none if the data is in one piece."""
    return _native.list_splits(data)


def from_arrays(
    arrays: Mapping[str, Any] | None = None, /, *, classes: Sequence[str] = (), **named: Any
) -> Dataset:
    """A dataset whose sample i is row i of each array, as in `from_arrays(image=x, label=y)`.

    Arrays, memory maps and CPU tensors are shared, so leave them unchanged during a pass. Only one
    that is reversed, misaligned or of the other byte order is copied.
    """
    columns = {name: as_array(array, name) for name, array in {**(arrays or {}), **named}.items()}
    if not columns:
        raise Error("from_arrays needs at least one array")
    return Dataset(_native.from_arrays(columns, classes))


def is_pandas(source: object) -> bool:
    return isinstance(source, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def is_hugging_face(source: object) -> bool:
    return isinstance(source, getattr(sys.modules.get("datasets"), "Dataset", ()))


def from_arrow(
    table: Any,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    *,
    classes: Sequence[str] = (),
) -> Dataset:
    """The rows of a pandas, Polars or PyArrow table, a Hugging Face dataset, or anything else with
    `__arrow_c_stream__`, whose memory it shares.

    `columns` picks some, or maps fields to them, as in `{"image": "img", "label": "species"}`. By
    default it takes all that tensors can hold, and names the rest on standard error.
    """
    chosen = list(
        columns.items()
        if isinstance(columns, Mapping)
        else ((c, c) for c in ([columns] if isinstance(columns, str) else columns or ()))
    )
    label = dict(chosen).get("label", "label")
    if is_pandas(table) and label in table:
        categories = getattr(table[label].dtype, "categories", ())
        classes = classes or [name for name in categories if isinstance(name, str)]
    if is_hugging_face(table):
        classes = classes or getattr(table.features.get(label), "names", ())
        table = table.with_format("arrow", columns=None if chosen else table.format["columns"])[:]
    return Dataset(_native.from_arrow(table.__arrow_c_stream__(), chosen, classes, tell))


def from_object(
    source: Any,
    *,
    thread_safe: bool | None = None,
    names: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    channels: int = 3,
    depth: int = 8,
    lengths: Sequence[int] | None = None,
    fingerprint: str = "",
) -> Dataset:
    """A dataset of anything with `__len__` and `__getitem__`.

    One thread at a time calls it, unless `thread_safe` or its attribute of that name is true. A
    sample is a dict, a tuple whose parts have these `names`, or one value. Its `image` and `mask`
    may be a file's path or bytes, which workers decode to these `channels` and `depth`. `lengths`
    spares reading sequences to group them. A loader's state is refused over another `fingerprint`.
    """
    turn = Turn.at(source)
    is_shared = (
        getattr(source, "thread_safe", False) is True if thread_safe is None else thread_safe
    )

    def get(index: int) -> Any:
        if is_shared:
            return source[index]
        with turn.lock:
            return source[index]

    if classes is None:
        own = getattr(source, "classes", None)
        classes = [str(name) for name in own] if isinstance(own, list | tuple) else ()
    length = None if lengths is None else lambda index: int(lengths[index])
    native = _native.Objects.own(len(source), get, length, fingerprint)
    images = _native.ImageOptions(channels, depth, (), True, False)
    return Dataset(native, (get, length), classes, names, images, channels)
