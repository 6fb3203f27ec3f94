import sys
from abc import ABCMeta
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar

import torch
from torch.utils import data

from .._dataset import Dataset
from ._datasets import Plan, Samples, plan_for
from ._epoch import Epoch
from ._transforms import Unknown, require

T_co = TypeVar("T_co", covariant=True)

FEWEST_ROWS = 48
SAMPLERS = (
    data.SequentialSampler,
    data.RandomSampler,
    data.SubsetRandomSampler,
    data.WeightedRandomSampler,
    data.DistributedSampler,
)


@cache
def say_once(line: str) -> None:
    print("stoker.torch:", line, file=sys.stderr)


class StandsIn(ABCMeta):
    """A script that asks whether something is a `DataLoader` means PyTorch's too."""

    def __instancecheck__(cls, thing: object) -> bool:
        return (
            isinstance(thing, data.DataLoader)
            if cls is DataLoader
            else super().__instancecheck__(thing)
        )


class DataLoader(data.DataLoader[T_co], metaclass=StandsIn):
    """`torch.utils.data.DataLoader`, with the same arguments, samplers and seeding.

    Datasets and transforms that Stoker knows exactly are loaded by its own threads. Anything else
    is PyTorch's, whole. It says once on standard error which it is, and why.

    With a dataset of Stoker's own, it takes a `transform`, and gives the fields as a list.
    """

    __module__ = "stoker.torch"

    def __init__(self, dataset: Any, *args: Any, transform: Any = None, **kwargs: Any) -> None:
        if isinstance(dataset, Dataset):
            dataset = Samples(dataset, transform)
        elif transform is not None:
            raise TypeError("transform is for a stoker.Dataset; give any other dataset its own")
        super().__init__(dataset, *args, **kwargs)
        self.__given_up: str | None = None
        self.__seed: int | None = None

    def why_not_native(self) -> str | None:
        """The reason that the next pass would be left to PyTorch, or None."""
        try:
            self.__plan()
        except Unknown as reason:
            return str(reason)
        return None

    def __plan(self) -> Plan:
        """Made for each pass, since scripts change transforms and targets between them."""
        require(
            self.__given_up is None,
            f"too many batches failed natively, the last with: {self.__given_up}",
        )
        is_tiny = type(self.dataset) is data.TensorDataset and len(self.dataset) < FEWEST_ROWS
        require(
            not is_tiny, f"a pass over fewer than {FEWEST_ROWS} rows is over before ours starts"
        )
        plan = plan_for(self.dataset)
        require(self.batch_sampler is not None, "batch_size is None")
        require(
            type(self.batch_sampler) is data.BatchSampler,
            f"the batch sampler is a {type(self.batch_sampler).__name__}",
        )
        sampler: Any = getattr(self.batch_sampler, "sampler", None)
        require(type(sampler) in SAMPLERS, f"the sampler is a {type(sampler).__name__}")
        if type(sampler) is data.RandomSampler and sampler.generator is not None:
            draws_once = not sampler.replacement and len(sampler) <= len(sampler.data_source)
            require(draws_once, "reading its sampler ahead would move its generator on")
        require(self.collate_fn is data.default_collate, "it has a collate_fn")
        collate = data._utils.collate
        require(
            collate.default_collate_fn_map[torch.Tensor] is collate.collate_tensor_fn,
            "default_collate was changed",
        )
        require(
            type(self)._get_iterator is data.DataLoader._get_iterator,
            "it has an iterator of its own",
        )
        require(self.worker_init_fn is None or self.num_workers == 0, "it has a worker_init_fn")
        require(self.timeout == 0 or self.num_workers > 0, "it has a timeout and no workers")
        return plan

    def __give_up(self, reason: str) -> None:
        self.__given_up = reason
        say_once(f"PyTorch's own loader takes over, since {self.why_not_native()}")

    def __iter__(self) -> Iterator[Any]:
        try:
            plan = self.__plan()
        except Unknown as reason:
            say_once(f"using PyTorch's own loader, since {reason}")
            batches: Iterator[Any] = super().__iter__()
            return batches
        say_once(
            f"loading {plan.name} natively, since it, its transforms and its sampler are known"
        )
        # PyTorch draws one seed for each set of workers that it starts.
        if self.__seed is None or not self.persistent_workers:
            self.__seed = int(torch.empty((), dtype=torch.int64).random_(generator=self.generator))
        else:
            self.__seed = (self.__seed + (1 << 40)) % (1 << 63)  # Past those of the epoch's runs.
        return Epoch(self, plan, self.__seed, self.__give_up)
