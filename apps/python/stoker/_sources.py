"""Where datasets come from."""

import os
import sys
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from . import _native
from ._dataset import Dataset
from ._errors import Error
from ._samples import Structure, as_array, tell
from ._stream import Stream, stream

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
    images = _native.ImageOptions(channels, depth, planes, use_exif)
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
    if is_hugging_face(table):
        classes = classes or getattr(
            table.features.get(dict(chosen).get("label", "label")), "names", ()
        )
        table = table.with_format("arrow", columns=None if chosen else table.format["columns"])[:]
    return Dataset(_native.from_arrow(table.__arrow_c_stream__(), chosen, classes, tell))


class Turn:
    """The one lock for an object, however many datasets are made of it."""

    by_id: ClassVar["weakref.WeakValueDictionary[int, Turn]"] = weakref.WeakValueDictionary()

    def __init__(self) -> None:
        self.lock = threading.RLock()

    @classmethod
    def renew_all(cls) -> None:
        for turn in list(cls.by_id.values()):
            turn.lock = threading.RLock()


# A thread that held one does not exist in the child.
os.register_at_fork(after_in_child=Turn.renew_all)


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
    turn = Turn.by_id.setdefault(id(source), Turn())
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
    return Dataset(
        native, (get, length), classes, names, _native.ImageOptions(channels, depth, (), True)
    )


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") and not hasattr(value, "columns")


def as_source(source: Any) -> tuple[Dataset | Stream, Structure | None]:
    """Whatever a loader is given, with the form of its batches if that is not its samples' own."""
    if isinstance(source, Dataset | Stream):
        return source, None
    if isinstance(source, str | os.PathLike):
        return open(source), None
    if isinstance(source, Mapping):
        return from_arrays(source), None
    if is_array(source) or (isinstance(source, tuple) and source and all(map(is_array, source))):
        structure = Structure()
        rows = (
            tuple(as_array(a, "input") for a in source)
            if isinstance(source, tuple)
            else as_array(source, "input")
        )
        structure.fields(tuple(a[0] for a in rows) if isinstance(rows, tuple) else rows[0])
        return from_arrays(structure.fields(rows)), structure
    has_own_transform = is_hugging_face(source) and source.format["type"] == "custom"
    if (hasattr(source, "__arrow_c_stream__") or is_hugging_face(source)) and not has_own_transform:
        return from_arrow(source), None
    iterable_only = getattr(sys.modules.get("torch.utils.data"), "IterableDataset", ())
    if (
        hasattr(source, "__len__")
        and hasattr(source, "__getitem__")
        and not isinstance(source, iterable_only)
    ):
        return from_object(source), None
    if isinstance(source, Iterable):
        return stream(source), None
    raise TypeError(
        f"a {type(source).__name__} is no dataset: it needs __len__ and __getitem__, or __iter__"
    )


def as_dataset(source: Any) -> Dataset:
    dataset, _ = as_source(source)
    if not isinstance(dataset, Dataset):
        raise TypeError("this takes datasets with an index, and not streams")
    return dataset
