"""One pass on the native path. PyTorch's own sampler gives the order."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any


import torch
from torch.utils import data

from .._errors import Error, TimeoutError
from .._loader import DataLoader
from ._datasets import Plan
from ._transforms import Unknown

RUN = 1 << 16  # Samples are drawn this many at a time, since a sampler may be all but endless.

Lists = list[list[int]]


class Epoch(Iterator[Any]):
    def __init__(self, loader: Any, plan: Plan, seed: int, give_up: Callable[[str], None]) -> None:
        self._loader = loader
        # With workers, PyTorch draws from the sampler at once; without, at the first batch.
        lists = iter(loader.batch_sampler)
        first = list(islice(lists, 1 if loader.num_workers > 0 else 0))
        batches = Batches(loader, plan, seed, give_up).all(chain(first, lists))
        self._batches = (
            pinned(batches) if loader.pin_memory and torch.accelerator.is_available() else batches
        )

    def __next__(self) -> Any:
        return next(self._batches)

    def __len__(self) -> int:
        return len(self._loader)


def pinned(batches: Iterator[Any]) -> Iterator[Any]:
    """One batch ahead, on a thread, so that the copy holds up no training step."""
    device = torch.accelerator.current_device_index()

    def pin_next() -> Any:
        torch.accelerator.set_device_index(device)
        return [data._utils.pin_memory.pin_memory(batch) for batch in islice(batches, 1)]

    with ThreadPoolExecutor(1) as thread:
        ready = pin_next()
        while ready:
            coming = thread.submit(pin_next)
            yield ready[0]
            ready = coming.result()


class Batches:
    """A batch that fails natively is made again by PyTorch, which may read the file, or else raises
    the error that the script expects. If that is frequent, PyTorch gets the rest.
    """

    def __init__(self, loader: Any, plan: Plan, seed: int, give_up: Callable[[str], None]) -> None:
        self.loader = loader
        self.plan = plan
        self.seed = seed
        self.give_up = give_up
        self.made = self.failed = 0

    def all(self, lists: Iterator[list[int]]) -> Iterator[Any]:
        size = self.loader.batch_sampler.batch_size
        holds_back = getattr(self.loader.batch_sampler.sampler, "generator", None) is not None
        # The first comes alone, for a script that wants no more.
        run = list(islice(lists, 1))
        while run:
            done = self.made
            try:
                for batch in self.natively(run):
                    self.made += 1
                    yield batch
            except (Error, Unknown) as error:
                if isinstance(error, TimeoutError) or (
                    isinstance(error, Error) and self.plan.labels is None
                ):
                    raise
                run = run[self.made - done :]
                self.failed += 1
                if self.failed > 2 + self.made / 100 or isinstance(error, Unknown):
                    self.give_up(str(error))
                    yield from self.by_pytorch(chain(run, lists), self.loader.num_workers)
                    return
                yield from self.by_pytorch(iter([run.pop(0)]), 0)
            else:
                run = []
            # So does the last, if asking for it makes the sampler draw from a lasting generator.
            left = len(self.loader) - self.made - self.failed - holds_back
            run = run or list(islice(lists, max(min(RUN // size, left), 1)))

    def natively(self, run: Lists) -> Iterator[Any]:
        size = len(run[0])
        indices = self.plan.resolve(list(chain.from_iterable(run)))
        alone = self.plan.is_cheap and not self.loader.timeout
        loader = DataLoader(
            self.plan.samples(indices),
            size,
            seed=self.seed + self.made,
            num_workers=0 if alone else None,
            transform=self.plan.transforms,
            framework="torch",
            rank=0,
            world_size=1,
            timeout=self.loader.timeout,
        )
        labels = self.plan.labels
        for number, batch in enumerate(loader):
            values = list(batch.values())
            yield (
                [*values, labels(indices[number * size : (number + 1) * size])]
                if labels
                else values
            )

    def by_pytorch(self, lists: Iterator[list[int]], workers: int) -> Iterator[Any]:
        generator = torch.Generator().manual_seed(self.seed + self.made + self.failed)
        context = self.loader.multiprocessing_context if workers else None
        yield from (
            data.DataLoader(
                self.loader.dataset,
                batch_sampler=lists,
                num_workers=workers,
                multiprocessing_context=context,
                generator=generator,
            )
        )
