"""Which samples an epoch has, and in what order. Ranks share out what a sampler gives."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from . import _native
from ._dataset import Dataset
from ._samples import as_indices, with_seed

Sampler = _native.Sampler
SamplerLike = Sampler | Iterable[int] | Callable[..., Iterable[int]]


def weighted_sampler(
    weights: Iterable[float], samples: int | None = None, replacement: bool = True
) -> Sampler:
    """Draws each sample in proportion to its weight: `samples` of them, or as many as there are."""
    values: Any = weights if hasattr(weights, "__len__") else list(weights)
    return _native.weighted_sampler(np.asarray(values).astype(float), samples or 0, replacement)


def balanced_sampler(
    labels: Dataset | Iterable[int], samples: int | None = None, replacement: bool = True
) -> Sampler:
    """Draws each label equally often."""
    numbers = labels.labels() if isinstance(labels, Dataset) else as_indices(labels, "the labels")
    return _native.balanced_sampler(numbers, samples or 0, replacement)


def random_sampler(samples: int | None = None, replacement: bool = True) -> Sampler:
    """Draws every sample with the same chance."""
    return _native.random_sampler(samples or 0, replacement)


def compile_sampler(sampler: SamplerLike) -> tuple[Sampler, object]:
    """Also gives the function that must be kept with it."""
    if isinstance(sampler, Sampler):
        return sampler, None
    draw = None if isinstance(sampler, Iterable) else with_seed(sampler)

    def order(epoch: int, seed: int) -> np.ndarray:
        if hasattr(sampler, "set_epoch"):
            sampler.set_epoch(epoch)
        return as_indices(
            iter(sampler) if isinstance(sampler, Iterable) else draw and draw(epoch, seed),
            "a sampler's indices",
        )

    return _native.own_sampler(order), order
