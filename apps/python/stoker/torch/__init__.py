"""`from stoker.torch import DataLoader`, in place of `from torch.utils.data import DataLoader`.

Every other name of `torch.utils.data` can be imported from here too, and is PyTorch's own.
"""

from typing import Any

import torch.utils.data

from ._loader import DataLoader

__all__ = ["DataLoader"]
__all__ += torch.utils.data.__all__


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(torch.utils.data, name)
