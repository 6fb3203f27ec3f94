import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal

from . import _native
from ._batches import Batch, converter
from ._loader import DataLoader
from ._samples import choice


class MultiDeviceIterator:
    """One pipeline that feeds several devices: batch i of an epoch goes to device i mod D.

    It reads as `loader` would from its next pass on, and leaves `loader` as it is. Any thread may
    call any method. Iterating gives a list with a batch for each device, and then moves on to the
    next epoch.

    Args:
        host_buffer, device_prefetch: The most batches that wait for each device on the host, and on
            it.
        tail: What becomes of a short last round. By default it is repeated in training, and kept in
            evaluation.
        timeout: The seconds after which a device that holds up the others is a `TimeoutError`.
    """

    __module__ = "stoker"

    def __init__(
        self,
        loader: DataLoader,
        devices: Sequence[Any],
        *,
        host_buffer: int = 2,
        device_prefetch: int = 2,
        tail: Literal["keep", "repeat", "drop"] | None = None,
        timeout: float = 60,
    ) -> None:
        names = [str(device) for device in devices]
        self._loader = loader
        self._convert = converter(loader._framework, all(name == "cpu" for name in names))
        self._restore = loader._restore or (lambda batch: batch)
        model = loader._stacking("cannot feed several devices")
        self._native = _native.Feed(
            model,
            names,
            host_buffer,
            device_prefetch,
            choice(_native.Tail, "tail", tail),
            timedelta(seconds=timeout),
        )

    def next(self, shard: int) -> Any:
        """The next batch for device number `shard`, or None at the end of the epoch."""
        batch = self._native.next(shard, Batch, self._convert)
        return None if batch is None else self._restore(batch)

    def next_all(self) -> list[Any] | None:
        """A batch for each device, or None at the end of the epoch."""
        return [
            self._restore(batch) for batch in self._native.next_all(Batch, self._convert)
        ] or None

    def __iter__(self) -> Iterator[list[Any]]:
        yield from iter(self.next_all, None)
        self.restart()

    @property
    def epoch(self) -> int:
        return self._native.epoch()

    def restart(self, epoch: int | None = None) -> None:
        """Goes to that epoch, or to the next. Calls that are waiting raise."""
        self._native.restart(epoch)

    def statistics(self) -> _native.Statistics:
        return self._native.statistics()

    def state_dict(self) -> dict[str, Any]:
        """What each device has taken. If they have taken equally many, it loads on any number."""
        return dict(json.loads(self._native.state()))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._native.load_state(json.dumps(dict(state)))
