"""Batches, in each framework's arrays."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

import numpy as np

from ._errors import Error
from ._native import Tensor

Framework = Literal["numpy", "torch", "jax", "dlpack"]
Convert = Callable[[Tensor], Any] | None  # None is for NumPy.


class Batch(dict[str, Any]):
    """Arrays by field name, each with a first axis of samples. It is yours to keep and change."""

    __module__ = "stoker"
    _indices = b""

    @property
    def indices(self) -> np.ndarray:
        """Where each sample is in the dataset."""
        return np.frombuffer(self._indices, np.int64)


@cache
def introduce_to_jax() -> None:
    """So that a whole batch can be the argument of a compiled function."""
    import jax

    jax.tree_util.register_pytree_node(
        Batch,
        lambda batch: (tuple(batch.values()), tuple(batch)),
        lambda names, values: Batch(zip(names, values, strict=True)),
    )


def converter(framework: Framework | None, is_on_host: bool) -> Convert:
    if framework == "jax" or "jax" in sys.modules:
        introduce_to_jax()
    if framework == "torch":
        import torch

        # On a GPU, PyTorch must ask for the tensor itself, to name its stream.
        return (
            (lambda tensor: torch.from_dlpack(tensor.__dlpack__()))
            if is_on_host
            else torch.from_dlpack
        )
    if framework == "jax":
        import jax.dlpack

        from_dlpack: Convert = jax.dlpack.from_dlpack
        return from_dlpack
    if framework == "dlpack" or (framework is None and not is_on_host):
        return lambda tensor: tensor
    if framework not in (None, "numpy"):
        raise Error(f"framework is {framework!r}, and must be one of: numpy, torch, jax, dlpack")
    if not is_on_host:
        raise Error("NumPy arrays cannot be on a GPU; give framework='torch', 'jax' or 'dlpack'")
    return None
