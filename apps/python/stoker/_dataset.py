import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np

from . import _native
from ._samples import Structure, as_indices, with_channels
from .transforms import Normalize, TransformLike, compile_transforms


class Dataset:
    """Samples by index. `open` and the `from_` functions make one, and the methods make others that
    share its data. A slice or a list of indices gives a dataset too.
    """

    __module__ = "stoker"

    def __init__(
        self,
        native: _native.Records | _native.Objects,
        keep: object = None,
        classes: Sequence[str] = (),
        names: Sequence[str] | None = None,
        images: _native.ImageOptions | None = None,
        channels: int = 3,
    ) -> None:
        self._native = native
        self._keep = keep  # The functions that the native side refers to.
        self._classes = list(classes)
        self._names = names
        self._images = images
        self._channels = channels

    def _derived(self, native: _native.Records | _native.Objects, keep: object = None) -> "Dataset":
        return Dataset(
            native, (self._keep, keep), self.classes, self._names, self._images, self._channels
        )

    def _records(self) -> tuple[_native.Records, Structure, object]:
        """With named fields, which may take reading a sample; and what must be kept with those."""
        structure = Structure(self._names)
        if isinstance(self._native, _native.Records):
            return self._native, structure, self._keep
        fields = (
            structure.fields if self._channels == 3 else with_channels(structure, self._channels)
        )
        records = self._native.to_records(fields, self._classes)
        return (
            records.with_images(self._images) if self._images else records,
            structure,
            (self._keep, fields),
        )

    def _from_records(self, make: Callable[[_native.Records], _native.Records]) -> "Dataset":
        records, _, keep = self._records()
        return Dataset(make(records), keep)

    def __len__(self) -> int:
        return len(self._native)

    @overload
    def __getitem__(self, key: slice | Sequence[int] | np.ndarray) -> "Dataset": ...
    @overload
    def __getitem__(self, key: int) -> Any: ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            start, stop, step = key.indices(len(self))
            return (
                self._derived(self._native.slice(start, stop, step))
                if step > 0
                else self.select(range(start, stop, step))
            )
        if isinstance(key, str):
            raise TypeError(
                f"a dataset is indexed by numbers; for one field, use keep_fields({key!r})"
            )
        if np.ndim(key) > 0:
            return self.select(key)
        index = operator.index(key)
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no sample {index} among {len(self)}")
        return self._native.get(index % len(self))

    def __iter__(self) -> Iterator[Any]:
        for index in range(len(self)):
            yield self._native.get(index)

    def __repr__(self) -> str:
        fields = self.fields if isinstance(self._native, _native.Records) else ["Python objects"]
        return f"<Dataset of {len(self):,} samples: {', '.join(map(str, fields))}>"

    def __reduce__(self) -> str:
        raise TypeError("a stoker.Dataset cannot be pickled; open it again in each process")

    @property
    def classes(self) -> list[str]:
        """The name of each value of `label`."""
        return (
            self._native.classes
            if isinstance(self._native, _native.Records)
            else list(self._classes)
        )

    @property
    def fields(self) -> list[_native.Field]:
        return self._records()[0].fields

    def name(self, index: int) -> str:
        """Where a sample comes from, such as its path, or "" if there is only its index."""
        return self._native.name(index)

    def labels(self) -> np.ndarray:
        """The `label` of every sample. No image file is read for it."""
        records, _, _keep = self._records()
        return np.asarray(records.labels())

    def select(self, indices: Iterable[int]) -> "Dataset":
        """The samples at `indices`, in that order."""
        return self._derived(self._native.select(as_indices(indices, "the indices")))

    def repeat(self, times: int) -> "Dataset":
        return self._derived(self._native.repeat(times))

    def map(self, function: Callable[[Any], Any]) -> "Dataset":
        """`function(sample)` in place of each sample, whose image files it gets decoded. Workers
        call it at the same time. For random changes use a transform, which has a generator.
        """
        native = (
            self._native.to_objects() if isinstance(self._native, _native.Records) else self._native
        )

        def call(sample: Any) -> Any:
            return function(sample)

        return Dataset(
            native.map(call), (self._keep, call), self.classes, None, self._images, self._channels
        )

    def filter(
        self, predicate: Callable[[Any], object], fields: Sequence[str] | None = None
    ) -> "Dataset":
        """The samples that `predicate` is true of. It reads them all now: with `fields`, only
        those.
        """

        def keeps(sample: Any) -> bool:
            return bool(predicate(sample))

        if fields is None:
            return self._derived(self._native.filter(keeps))
        return self._from_records(lambda records: records.filter_by(fields, keeps))

    def keep_fields(self, *names: str) -> "Dataset":
        return self._from_records(lambda records: records.keep_fields(names))

    def sliding_windows(self, length: int, step: int = 1) -> "Dataset":
        """Every run of `length` samples that starts at a multiple of `step`, stacked field by
        field.
        """
        return self._from_records(lambda records: records.sliding_windows(length, step))

    def random_split(self, shares: Sequence[float], seed: int = 0) -> list["Dataset"]:
        """A part for each share. They depend on the seed alone, so every rank makes the same."""
        return [self._derived(part) for part in self._native.random_split(shares, seed)]

    def stratified_split(self, shares: Sequence[float], seed: int = 0) -> list["Dataset"]:
        """As `random_split`, with each part getting its share of each `label`."""
        return [
            self.select(part) for part in _native.stratified_indices(self.labels(), shares, seed)
        ]

    def measure_normalize(self, before: TransformLike = None) -> Normalize:
        """The transform that gives the images mean 0 and deviation 1, after those `before`."""
        records, _, _keep = self._records()
        transforms, _functions = compile_transforms(before)
        return Normalize(*records.measure_normalize(transforms))
