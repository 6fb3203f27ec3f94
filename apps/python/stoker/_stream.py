import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

from . import _native
from ._turns import Turn


class Stream:
    """Samples that come one after another, in a number that is not known. `stream` makes one."""

    __module__ = "stoker"

    def __init__(self, native: _native.Stream, keep: object, names: Sequence[str] | None) -> None:
        self._native = native
        self._keep = keep  # The functions that the native side refers to.
        self._names = names

    def map(self, function: Callable[[Any], Any]) -> "Stream":
        """`function(sample)` in place of each. Workers call it at the same time, and a resume does
        not repeat it for the samples that it passes over.
        """

        def call(sample: Any) -> Any:
            return function(sample)

        return Stream(self._native.map(call), (self._keep, call), None)

    def filter(self, predicate: Callable[[Any], object]) -> "Stream":
        def keeps(sample: Any) -> bool:
            return bool(predicate(sample))

        return Stream(self._native.filter(keeps), (self._keep, keeps), self._names)

    def slice(self, start: int, stop: int = sys.maxsize) -> "Stream":
        return Stream(self._native.slice(start, stop), self._keep, self._names)


class Handle:
    """Stands for an iterator on the native side, which would hide a cycle through it."""


def stream(
    source: Iterable[Any] | Callable[[int], Iterable[Any]],
    *,
    names: Sequence[str] | None = None,
    classes: Sequence[str] = (),
    fingerprint: str = "",
) -> Stream:
    """A stream of an iterable, or of what a function gives for each epoch's number.

    An iterator, such as a generator, serves one pass, and a second is an error. One thread at a
    time advances it. The other arguments are as for `from_object`.
    """

    turn = Turn.at(source)
    iterators: WeakKeyDictionary[Handle, Iterator[Any]] = WeakKeyDictionary()

    def start(epoch: int) -> Handle:
        handle = Handle()
        with turn.lock:
            iterators[handle] = iter(source if isinstance(source, Iterable) else source(epoch))
        return handle

    def advance(handle: Handle, is_stopped: _native.Stop) -> tuple[Any, ...]:
        with (
            turn.lock
        ):  # A pass that was left must not read on, in a file that the next has rewound.
            return () if is_stopped else tuple(islice(iterators[handle], 1))

    native = _native.Stream.own(start, advance, not isinstance(source, Iterator))
    native.classes = list(classes)
    native.fingerprint = fingerprint
    return Stream(native, (start, advance), names)
