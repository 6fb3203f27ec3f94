"""Keeps the user's datasets and iterables to one thread at a time."""

import os
import threading
from typing import ClassVar
from weakref import WeakValueDictionary


class Turn:
    """The one lock for an object, however many datasets are made of it."""

    by_id: ClassVar[WeakValueDictionary[int, "Turn"]] = WeakValueDictionary()

    def __init__(self) -> None:
        self.lock = threading.RLock()

    @classmethod
    def at(cls, source: object) -> "Turn":
        return cls.by_id.setdefault(id(source), cls())

    @classmethod
    def renew_all(cls) -> None:
        for turn in list(cls.by_id.values()):
            turn.lock = threading.RLock()


# A thread that held one does not exist in the child.
os.register_at_fork(after_in_child=Turn.renew_all)
