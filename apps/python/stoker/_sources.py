"""Where datasets come from."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._dataset import Dataset
from ._errors import Error
from ._opening import Columns, column_pairs
from ._samples import as_array, tell
from ._turns import Turn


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
    columns: Columns = None,
    *,
    classes: Sequence[str] = (),
) -> Dataset:
    """The rows of a pandas, Polars or PyArrow table, a Hugging Face dataset, or anything else with
    `__arrow_c_stream__`, whose memory it shares.

    `columns` picks some, or maps fields to them, as in `{"image": "img", "label": "species"}`. By
    default it takes all that can be held, and names the rest on standard error.
    """
    chosen = column_pairs(columns)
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
