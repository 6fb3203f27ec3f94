"""Datasets made of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import _native
from ._dataset import Dataset
from ._recognising import as_dataset
from ._samples import choice
from ._sequences import Padding, sequence_fields


def as_records(datasets: Sequence[Dataset]) -> tuple[list[_native.Records], object]:
    parts = [dataset._records() for dataset in datasets]
    return [records for records, _, _ in parts], parts


def join(datasets: Sequence[Dataset], needs_fields: bool) -> tuple[Dataset, Any]:
    """Also gives the native parts. Python's own samples stay as they are, if all are numbered
    alike.
    """
    objects = [d._native for d in datasets if isinstance(d._native, _native.Objects)]
    alike = all(
        (d.classes, d._names) == (datasets[0].classes, datasets[0]._names) for d in datasets
    )
    if datasets and len(objects) == len(datasets) and alike and not needs_fields:
        return datasets[0]._derived(_native.Objects.concatenate(objects), datasets), objects
    records, keep = as_records(datasets)
    return Dataset(_native.Records.concatenate(records), keep), records


def concatenate(datasets: Sequence[Any]) -> Dataset:
    """One after another. Fields are matched by name, and labels are renumbered if the classes
    differ.
    """
    return join([as_dataset(dataset) for dataset in datasets], needs_fields=False)[0]


def zip(*datasets: Any) -> Dataset:
    """Datasets of one size side by side: each sample has all their fields."""
    records, keep = as_records([as_dataset(dataset) for dataset in datasets])
    return Dataset(_native.Records.zip(records), keep)


@dataclass(frozen=True)
class Mixture:
    """Datasets end to end, and the order in which they take turns. A loader takes it as its
    dataset.
    """

    dataset: Dataset
    _order: _native.Sampler


def mix(
    datasets: Sequence[Any],
    weights: Sequence[float],
    *,
    by: Literal["samples", "tokens"] = "samples",
    samples: int | None = None,
    fields: Padding = (),
) -> Mixture:
    """Takes from each dataset in proportion to its weight, evenly throughout an epoch of `samples`.

    Each is read in a shuffled order, and in a new one whenever it is spent. By tokens, a sample
    counts as the length of these `fields`, as in `Sequences`.
    """
    unit = choice(_native.MixBy, "by", by)
    dataset, parts = join(
        [as_dataset(dataset) for dataset in datasets], needs_fields=by == "tokens"
    )
    return Mixture(
        dataset, _native.mixing_sampler(parts, weights, unit, samples or 0, sequence_fields(fields))
    )
