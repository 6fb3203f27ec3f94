from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, astuple, dataclass

from . import _native

Padding = str | Sequence[str] | Mapping[str, float]


def sequence_fields(fields: Padding) -> list[_native.SequenceField]:
    names = [fields] if isinstance(fields, str) else fields
    return [
        _native.SequenceField(name, fields[name] if isinstance(fields, Mapping) else 0)
        for name in names
    ]


@dataclass(frozen=True)
class Sequences:
    """How samples of different lengths become batches. A padded field `x` comes with `x_lengths`
    and `x_mask`. Each of `sort_by_length`, `buckets`, `token_budget` and `pack_length` groups like
    lengths.
    """

    fields: Padding = ()
    """Names, or a dict of each one's padding. By default the one field that has an axis and is no
    image.
    """
    _: KW_ONLY
    max_length: int = 0
    """If not 0, longer samples lose their ends."""
    multiple: int = 1
    """A batch's length is rounded up to a multiple of this."""
    pad_left: bool = False
    sort_by_length: bool = False
    buckets: Sequence[int] = ()
    """Ascending lengths. A sample is padded to the first that it fits."""
    token_budget: int = 0
    """In place of the batch size: the most tokens in a batch, with padding."""
    pack_length: int = 0
    """Packs whole samples into rows of this length, with `segment_ids` and `positions`."""
    window: int = 8192
    """Grouping chooses among this many samples at a time."""

    def _compiled(self) -> _native.Sequences:
        return _native.Sequences(sequence_fields(self.fields), *astuple(self)[1:])
