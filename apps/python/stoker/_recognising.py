"""Tells what kind of source a loader or a combinator was given."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ._dataset import Dataset
from ._errors import Error
from ._opening import open
from ._samples import Structure
from ._sources import from_arrays, from_arrow, from_object, is_hugging_face
from ._stream import Stream, stream


class Rows:
    def __init__(self, count: int, get: Callable[[int], Any]) -> None:
        self.count, self.get = count, get

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> Any:
        return self.get(index)


def as_column(values: Any) -> np.ndarray:
    """A list's strings and objects stay as they are."""
    if hasattr(values, "__array__"):
        return np.asarray(values.detach() if hasattr(values, "detach") else values)
    are_numbers = all(isinstance(value, int | float | np.number) for value in values)
    return np.asarray(values) if are_numbers else np.fromiter(values, object)


def of_columns(source: Any, as_objects: bool) -> tuple[Dataset, Structure | None]:
    """An array, or a dict or a tuple of arrays and lists."""
    parts = (
        source.values()
        if isinstance(source, Mapping)
        else source
        if isinstance(source, tuple)
        else [source]
    )
    columns = [as_column(part) for part in parts]
    counts = {len(column) for column in columns}
    if len(counts) != 1 or 0 in counts:
        raise Error(f"the arrays must have one length above 0, and have {[*map(len, columns)]}")

    def pack(values: list[Any]) -> Any:
        if isinstance(source, Mapping):
            return dict(zip(source, values, strict=True))
        return tuple(values) if isinstance(source, tuple) else values[0]

    rows = Rows(counts.pop(), lambda index: pack([column[index] for column in columns]))
    if as_objects or any(column.dtype.kind in "OUS" for column in columns):
        return from_object(rows, thread_safe=True), None
    structure = Structure()
    names = structure.fields(rows[0])
    return from_arrays(dict(zip(names, columns, strict=True))), structure


def rows_of_table(source: Any) -> Rows:
    import pyarrow

    table = pyarrow.table(source)
    table = table.select([name for name in table.column_names if not name.startswith("__index_")])
    return Rows(len(table), lambda index: table.slice(index, 1).to_pylist()[0])


def as_source(source: Any, as_objects: bool = False) -> tuple[Dataset | Stream, Structure | None]:
    """Also gives the form of its batches, if that is not its samples' own. With `as_objects`,
    arrays and tables keep the values that tensors cannot hold.
    """
    if isinstance(source, Dataset | Stream):
        return source, None
    if isinstance(source, str | os.PathLike):
        return open(source), None
    if is_hugging_face(source):
        needs_python = as_objects or source.format["type"] == "custom"
        return from_object(source) if needs_python else from_arrow(source), None
    if hasattr(source, "__array__") and not hasattr(source, "columns"):
        return of_columns(source, as_objects)
    if hasattr(source, "__arrow_c_stream__"):
        return from_object(rows_of_table(source)) if as_objects else from_arrow(source), None
    if isinstance(source, Mapping) or (
        isinstance(source, tuple) and any(hasattr(part, "__array__") for part in source)
    ):
        return of_columns(source, as_objects)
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
