"""One pass on the native path. PyTorch's own sampler gives the order."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any

import torch
from torch.utils import data

from .._errors import Error, TimeoutError
from .._loader import DataLoader
from ._datasets import Plan
from ._transforms import Unknown

RUN = 1 << 16  # Samples are drawn this many at a time, since a sampler may be all but endless.


class Epoch(Iterator[Any]):
    """As with PyTorch's iterators, threads can share it, and it goes on after an exception."""

    def __init__(self, loader: Any, plan: Plan, seed: int, give_up: Callable[[str], None]) -> None:
        self._loader = loader
        self._lock = threading.RLock()
        self._num_yielded = 0
        batches = Batches(loader, plan, seed, give_up)
        self._batches = (
            Pinned(batches) if loader.pin_memory and torch.accelerator.is_available() else batches
        )

    def __next__(self) -> Any:
        with self._lock:
            batch = next(self._batches)
            self._num_yielded += 1
        return batch

    def __len__(self) -> int:
        return len(self._loader)


class Pinned(Iterator[Any]):
    """One batch ahead, on a thread, so that the copy holds up no training step."""

    def __init__(self, batches: Iterator[Any]) -> None:
        device = torch.accelerator.current_device_index()
        self.thread = ThreadPoolExecutor(
            1, initializer=torch.accelerator.set_device_index, initargs=(device,)
        )
        self.pin_next = lambda: data._utils.pin_memory.pin_memory(next(batches))
        self.coming: Future[Any] | None = None

    def __next__(self) -> Any:
        ready = self.coming or self.thread.submit(self.pin_next)
        is_over = isinstance(ready.exception(), StopIteration)
        self.coming = ready if is_over else self.thread.submit(self.pin_next)
        return ready.result()


class Batches(Iterator[Any]):
    """A batch that fails natively is made again by PyTorch, which may read the file, or else raises
    the error that the script expects. If that is frequent, PyTorch gets the rest.
    """

    def __init__(self, loader: Any, plan: Plan, seed: int, give_up: Callable[[str], None]) -> None:
        self.loader, self.plan, self.seed, self.give_up = loader, plan, seed, give_up
        self.lists = iter(loader.batch_sampler)
        # With workers, PyTorch draws from the sampler at once; without, at the first batch.
        self.run: deque[list[int]] = deque(islice(self.lists, 1 if loader.num_workers > 0 else 0))
        self.native: Iterator[Any] | None = None  # Of what is left of the run.
        self.rest: Iterator[Any] | None = None
        self.taken = self.failed = 0

    def __next__(self) -> Any:
        if self.rest is not None:
            return next(self.rest)
        if not self.run:
            self.draw_run()
        # If it raises, the next call starts another.
        native, self.native = self.native, None
        try:
            native = native or natively(
                self.plan, list(self.run), self.next_seed(), self.loader.timeout
            )
            batch = next(native)
        except TimeoutError:
            raise
        except (Error, Unknown, LookupError) as error:
            return self.by_pytorch(error)
        self.take()
        self.native = native if self.run else None
        return batch

    def take(self) -> list[int]:
        self.taken += 1
        return self.run.popleft()

    def draw_run(self) -> None:
        """The first batch comes alone, for a script that wants no more. So does the last, if asking
        for it makes the sampler draw from a lasting generator.
        """
        batcher = self.loader.batch_sampler
        left = len(batcher) - self.taken - (getattr(batcher.sampler, "generator", None) is not None)
        count = min(RUN // batcher.batch_size, left) if self.taken > 0 else 1
        self.run.extend(islice(self.lists, max(count, 1)))
        if not self.run:
            raise StopIteration

    def next_seed(self) -> int:
        """With no workers, PyTorch's transforms draw from the global generator."""
        if self.loader.num_workers == 0 and self.plan.is_random:
            return int(torch.empty((), dtype=torch.int64).random_())
        return self.seed + self.taken

    def by_pytorch(self, error: Exception) -> Any:
        self.failed += 1
        generator = torch.Generator().manual_seed(self.seed + self.taken)
        if self.failed <= 2 + self.taken / 100:
            return next(
                iter(
                    data.DataLoader(
                        self.loader.dataset, batch_sampler=[self.take()], generator=generator
                    )
                )
            )
        self.give_up(str(error))
        workers = self.loader.num_workers
        context = self.loader.multiprocessing_context
        self.rest = iter(
            data.DataLoader(
                self.loader.dataset,
                batch_sampler=chain(self.run, self.lists),
                num_workers=workers,
                multiprocessing_context=context,
                generator=generator,
            )
        )
        return next(self.rest)


def natively(plan: Plan, run: list[list[int]], seed: int, timeout: float) -> Iterator[Any]:
    size = len(run[0])
    indices = plan.resolve(list(chain.from_iterable(run)))
    loader = DataLoader(
        plan.samples(indices),
        size,
        seed=seed,
        num_workers=0 if plan.is_cheap and not timeout else None,
        transform=plan.transforms,
        framework="torch",
        rank=0,
        world_size=1,
        timeout=timeout,
    )
    for number, batch in enumerate(loader):
        values = list(batch.values())
        if plan.labels is not None:
            values.append(plan.labels(indices[number * size : (number + 1) * size]))
        yield values
