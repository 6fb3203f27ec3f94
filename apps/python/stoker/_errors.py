import builtins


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
