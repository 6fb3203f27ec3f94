import json
import operator
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from . import _native
from ._batches import Batch, Framework, converter
from ._combining import Mixture
from ._dataset import Dataset
from ._errors import Error, SampleError
from ._recognising import as_source
from ._samplers import SamplerLike, compile_sampler
from ._samples import Structure, choice, with_seed
from ._sequences import Sequences
from .transforms import TransformLike, compile_transforms

END = object()


def native_options(**values: Any) -> _native.LoaderOptions:
    """None leaves the native default."""
    options = _native.LoaderOptions()
    for name, value in values.items():
        try:
            if value is not None:
                setattr(options, name, value)
        except TypeError:
            raise TypeError(f"{name} cannot be {value!r}") from None
    return options


class DataLoader:
    """Makes batches on worker threads and delivers them in order. Each pass is the next epoch.

    Args:
        dataset: A `Dataset`, `Stream` or `Mixture`; a path to open; an array, or a dict or tuple of
            them; a table; anything with `__len__` and `__getitem__`; or any iterable.
        batch_size: For one rank, unless `batch_is_global`.
        shuffle: A new order for each epoch, given by `seed` and the epoch's number alone.
        num_workers: Threads that make batches, or 0 for the caller's own. By default they follow
            the load. No batch depends on it.
        transform: See `stoker.transforms`. A function gets a dict of NumPy arrays, and the sample's
            own generator if it has a parameter `rng`. Workers call it at the same time.
        collate_fn: Makes a batch of any kind from a list of samples, and may take an `rng` too.
        framework: Whose arrays a batch holds. None is copied. By default they are NumPy's on the
            CPU, and elsewhere `stoker.Tensor`s, for any `from_dlpack`.
        device: "cpu", "cuda" or "cuda:N".
        sampler: One of Stoker's, an iterable of indices, or a function of the epoch that gives one.
        sequences: How samples of different lengths are padded, grouped or packed.
        rank, world_size: Give both to load this process's share of each step.
        mode: "train" gives all ranks equal steps and replaces a skipped sample; "eval" never
            repeats one. By default it is "train" with `shuffle` or a sampler.
        on_error: "skip" passes over bad samples, up to `max_bad_share`, and tells `on_skip` of
            each.
        timeout: The seconds after which a wait for a batch is a `TimeoutError`.
        views: Independently transformed copies of each image.
        shuffle_buffer: The samples that a stream is shuffled among.
        cache_bytes, resident_bytes, prefetch_bytes: The most memory for decoded images, for keeping
            the dataset on the GPU, and for batches made ahead.
        trace: Keeps a timeline for `write_trace`.
    """

    __module__ = "stoker"

    def __init__(
        self,
        dataset: Any,
        batch_size: int = 32,
        shuffle: bool = False,
        *,
        seed: int = 0,
        drop_last: bool = False,
        num_workers: int | None = None,
        transform: TransformLike = None,
        collate_fn: Callable[..., Any] | None = None,
        framework: Framework | None = None,
        device: Any = "cpu",
        sampler: SamplerLike | None = None,
        sequences: Sequences | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        batch_is_global: bool = False,
        mode: Literal["train", "eval"] | None = None,
        on_error: Literal["raise", "skip"] = "raise",
        max_bad_share: float | None = None,
        on_skip: Callable[[SampleError], object] | None = None,
        timeout: float | None = None,
        views: int = 1,
        shuffle_buffer: int | None = None,
        cache_bytes: int | None = None,
        resident_bytes: int | None = None,
        prefetch_bytes: int | None = None,
        trace: bool = False,
    ) -> None:
        self.dataset = dataset
        self.batch_size = operator.index(batch_size)
        self._framework = framework
        self._convert = converter(framework, str(device) == "cpu")
        if collate_fn is not None and framework is not None:
            raise Error(
                "a collate_fn makes the batches, so framework has no say; convert them in it"
            )
        transforms, functions = compile_transforms(transform)
        order, draw = compile_sampler(sampler) if sampler is not None else (None, None)
        tell = on_skip and (lambda error: on_skip(error))
        self._keep: list[object] = [functions, draw, tell]  # What the native side refers to.
        options = native_options(
            batch_size=batch_size,
            shuffle=bool(shuffle),
            seed=seed,
            drop_last=bool(drop_last),
            num_workers=num_workers,
            transform=transforms,
            sampler=order,
            sequences=sequences and sequences._compiled(),
            rank=rank,
            world_size=world_size,
            batch_is_global=batch_is_global,
            mode=choice(_native.Mode, "mode", mode),
            on_error=choice(_native.OnError, "on_error", on_error),
            max_bad_share=max_bad_share,
            timeout=float(timeout or 0),
            views=views,
            shuffle_buffer=shuffle_buffer,
            cache_bytes=cache_bytes,
            resident_bytes=resident_bytes,
            prefetch_bytes=prefetch_bytes,
            trace=trace,
        )
        options.set_device(str(device))
        if tell:
            options.set_on_skip(tell)
        self._may_change = bool(functions) or collate_fn is not None
        needs_fields = collate_fn is None or bool(str(transforms)) or sequences is not None
        self._native, self._restore = self._make(options, collate_fn, needs_fields)

    def _make(
        self,
        options: _native.LoaderOptions,
        collate_fn: Callable[..., Any] | None,
        needs_fields: bool,
    ) -> tuple[_native.StackingLoader | _native.CollatingLoader, Callable[[Any], Any] | None]:
        given, mixing = (
            (self.dataset.dataset, self.dataset._order)
            if isinstance(self.dataset, Mixture)
            else (self.dataset, _native.Sampler())
        )
        source, form = as_source(given, as_objects=not needs_fields)
        self._may_change |= not getattr(source._native, "is_steady", False)
        is_own = (
            isinstance(source, Dataset)
            and hasattr(self.dataset, "__len__")
            and len(self.dataset) == len(source)
        )
        self._size = len(self.dataset) if is_own else None
        self._is_stream = not isinstance(source, Dataset)
        native: Any = source._native
        structure = Structure(source._names)
        if isinstance(source, Dataset) and needs_fields:
            native, structure, keep = source._records()
            self._keep.append(keep)
        fields = structure.fields if needs_fields else None
        restore = (form or structure).restore
        self._keep += [source, fields]
        if collate_fn is None:
            is_named = isinstance(source._native, _native.Records) and (
                form is None or form.names is None
            )
            return _native.StackingLoader.make(
                native, fields, mixing, options
            ), None if is_named else restore
        call = with_seed(collate_fn)

        def collate(samples: list[Any], seed: int) -> Any:
            return call([restore(sample) for sample in samples] if needs_fields else samples, seed)

        self._keep.append(collate)
        return _native.CollatingLoader.make(native, fields, mixing, collate, options), None

    def __iter__(self) -> Iterator[Any]:
        """The next epoch. A worker's exception is raised here, after the batches before it."""
        if self._size is not None and len(self.dataset) != self._size:
            raise Error(
                f"the dataset has {len(self.dataset)} samples now, and had {self._size}; "
                "make a new loader"
            )
        if self._may_change:  # Between passes, after workers had begun on this one.
            self._native.set_epoch(self._native.next_epoch())
        number = self._native.open_pass()
        advance, convert, restore = self._native.next, self._convert, self._restore
        try:
            while (batch := advance(number, Batch, convert, END)) is not END:
                yield batch if restore is None else restore(batch)
        finally:
            self._native.close_pass(number)

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        if self._is_stream:
            raise TypeError("the length of a stream is not known")
        return self._native.size()

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> str:
        raise TypeError("a stoker.DataLoader cannot be pickled; save its state_dict()")

    def peek(self) -> Any:
        """The batch that comes next. Nothing moves on."""
        batch = self._native.peek(Batch, self._convert)
        return batch if self._restore is None else self._restore(batch)

    @property
    def samples(self) -> int:
        """This rank's samples in a whole epoch."""
        return self._native.items()

    @property
    def fields(self) -> list[_native.Field]:
        """Of one sample, as it is delivered."""
        return self._stacking("has no fields").fields()

    @property
    def next_epoch(self) -> int:
        return self._native.next_epoch()

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass that epoch, from a restored position if that is in it."""
        self._native.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """What was delivered, as plain values that fit in any checkpoint."""
        return dict(json.loads(self._native.state()))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from there, on any workers, ranks and device. It raises, and
        changes nothing, if the data or the order would differ.
        """
        self._native.load_state(json.dumps(dict(state)))

    def progress(self) -> _native.Progress:
        return self._native.progress()

    def statistics(self) -> _native.Statistics:
        return self._native.statistics()

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        """The timeline so far, for Perfetto. It needs `trace=True`."""
        self._native.write_trace(path)

    def _stacking(self, lack: str) -> _native.StackingLoader:
        if not isinstance(self._native, _native.StackingLoader):
            raise Error(f"a loader with a collate_fn {lack}")
        return self._native
