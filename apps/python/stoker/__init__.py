"""A data loader whose batches are the same bytes on any number of threads and after any resume.

photos = stoker.open("photos", split="train")
for batch in stoker.DataLoader(photos, 64, shuffle=True, transform="resize=64:64,normalize"):
    batch["image"], batch["label"]
"""

from . import transforms
from ._batches import Batch
from ._combining import Mixture, concatenate, mix, zip
from ._dataset import Dataset
from ._errors import Error, SampleError, TimeoutError
from ._loader import DataLoader
from ._multi_device import MultiDeviceIterator
from ._native import Field, MixedCount, Progress, Statistics, Tensor, gpu_models, set_thread_budget
from ._native import version as __version__
from ._opening import list_splits, open, open_stream
from ._samplers import Sampler, balanced_sampler, random_sampler, weighted_sampler
from ._sequences import Sequences
from ._sources import from_arrays, from_arrow, from_object
from ._stream import Stream, stream

__all__ = [
    "Batch",
    "DataLoader",
    "Dataset",
    "Error",
    "Field",
    "MixedCount",
    "Mixture",
    "MultiDeviceIterator",
    "Progress",
    "SampleError",
    "Sampler",
    "Sequences",
    "Statistics",
    "Stream",
    "Tensor",
    "TimeoutError",
    "__version__",
    "balanced_sampler",
    "concatenate",
    "from_arrays",
    "from_arrow",
    "from_object",
    "gpu_models",
    "list_splits",
    "mix",
    "open",
    "open_stream",
    "random_sampler",
    "set_thread_budget",
    "stream",
    "transforms",
    "weighted_sampler",
    "zip",
]
