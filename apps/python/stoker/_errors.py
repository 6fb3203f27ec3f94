import builtins
import traceback
import weakref
from types import FunctionType


class Error(RuntimeError):
    """Bad data or bad settings. The message names the thing, the value and the remedy."""

    __module__ = "stoker"


class SampleError(Error):
    """The sample `index` could not be read."""

    __module__ = "stoker"
    index: int


class TimeoutError(Error, builtins.TimeoutError):
    """Something took longer than its time-out. The message says what."""

    __module__ = "stoker"


class Parked:
    """Gives an exception back when it is called. Its traceback may lead to the loader, so it is
    kept by the function that raised it, where the collector can see that cycle.
    """

    def __init__(self, error: BaseException, function: object) -> None:
        text = "".join(traceback.format_exception_only(error)).strip()
        self.text = text.encode(errors="backslashreplace").decode()
        keeper = function if isinstance(function, FunctionType) else self
        self.keeper = weakref.ref(keeper)
        vars(keeper).setdefault("raised", weakref.WeakKeyDictionary())[self] = error

    def __call__(self) -> BaseException:
        raised: dict[Parked, BaseException] = getattr(self.keeper(), "raised", {})
        return raised.get(self) or Error(self.text)


def as_raised(error: BaseException) -> BaseException:
    """The user's own exception keeps its type and traceback, and a note names its sample."""
    cause = error.__cause__
    if isinstance(error, SampleError) and cause is not None:
        cause.add_note(f"stoker: in {error}".partition("\n")[0])
        error = cause
    if isinstance(error, StopIteration):  # It would end the loop as if the epoch were over.
        wrapped = Error("a function that the loader called raised StopIteration")
        wrapped.__cause__ = error
        return wrapped
    return error
