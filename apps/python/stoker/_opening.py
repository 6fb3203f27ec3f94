"""Data in files, here or at an address."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from . import _native
from ._dataset import Dataset
from ._errors import Error
from ._samples import tell
from ._stream import Stream

PathLike = str | os.PathLike[str]
P = ParamSpec("P")
T = TypeVar("T")
Names = str | Sequence[str]
Columns = Names | Mapping[str, str] | None


def as_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def column_pairs(columns: Columns) -> list[tuple[str, str]]:
    """Each field's name and its column's."""
    if isinstance(columns, Mapping):
        return list(columns.items())
    return [(name, name) for name in as_names(columns or ())]


def open_options(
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
    columns: Columns = None,
    drop: Names = (),
    label: str | None = None,
    table: str | None = None,
    encoding: str = "UTF-8",
    delimiter: str | None = None,
    header_row: int | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    missing: Names = (),
    text: Names = (),
    disk_cache: int | None = None,
    disk_cache_dir: PathLike = "",
    slow_disk: bool = False,
) -> _native.OpenOptions:
    decimal = {"point": ".", "comma": ","}.get(decimal or "", decimal)
    for name, mark in (("delimiter", delimiter), ("decimal", decimal)):
        if mark is not None and len(mark.encode()) != 1:
            raise Error(f"{name} is {mark!r}, and must be one ASCII character")
    spelling = _native.TableOptions(
        column_pairs(columns),
        as_names(drop),
        label or "",
        table or "",
        encoding,
        delimiter or "",
        header_row,
        decimal or "",
        date_order or "",
        as_names(missing),
        as_names(text),
    )
    return _native.OpenOptions(
        split or "",
        format or "",
        _native.ImageOptions(channels, depth, planes, use_exif, False),
        classes,
        _native.TokenOptions(context or 0, stride or 0, token_type or "", vocabulary or 0),
        spelling,
        disk_cache,
        disk_cache_dir,
        slow_disk,
        tell,
    )


def takes_open_options(
    make: Callable[P, _native.OpenOptions],
) -> Callable[
    [Callable[[PathLike, _native.OpenOptions], T]], Callable[Concatenate[PathLike, P], T]
]:
    """Has a function take the arguments of `make` in place of its result."""

    def decorate(
        function: Callable[[PathLike, _native.OpenOptions], T],
    ) -> Callable[Concatenate[PathLike, P], T]:
        @wraps(function)
        def call(data: PathLike, *arguments: P.args, **named: P.kwargs) -> T:
            return function(data, make(*arguments, **named))

        own = inspect.signature(function)
        parameters = [own.parameters["data"], *inspect.signature(make).parameters.values()]
        call.__dict__["__signature__"] = own.replace(parameters=parameters)
        return cast("Callable[Concatenate[PathLike, P], T]", call)

    return decorate


@takes_open_options(open_options)
def open(data: PathLike, options: _native.OpenOptions) -> Dataset:
    """Opens a file, a folder, a glob or a brace range, here or at an http(s):// or s3:// address;
    or one of "fashion-mnist", "mnist" and "cifar10".

    `split` is "train", "val" or "test"; by default it is "train", or all of data in one piece. The
    format is recognised. `classes` to `use_exif` say how image files are numbered and decoded, and
    the next four how tokens are cut into windows. `columns` picks some, or maps fields to them, as
    in `{"image": "photo", "label": "species"}`. The rest are the command line's flags of their
    names; `disk_cache` is in bytes.
    """
    return Dataset(_native.open(data, options))


@takes_open_options(open_options)
def list_splits(data: PathLike, options: _native.OpenOptions) -> list[str]:
    """Those that `open` finds among "train", "val" and "test"; none if the data is in one piece."""
    return _native.list_splits(data, options)


def open_stream(data: PathLike, seed: int | None = None, **options: Any) -> Stream:
    """WebDataset shards as a stream, which needs no index and so starts at once. With a `seed`,
    each epoch takes the shards in a new order, eight at a time. The options are `open`'s.
    """
    return Stream(_native.open_stream(data, open_options(**options), seed), None, None)
