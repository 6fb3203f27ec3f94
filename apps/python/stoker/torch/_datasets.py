"""The datasets that are known exactly, each as a way to load a run of its indices natively."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils import data

from .. import _native
from .. import transforms as ours
from .._dataset import Dataset
from .._sources import from_arrays
from ..transforms import TransformLike, compile_transforms
from ._transforms import Unknown, kind_of, require, translate

PLAIN_TYPES = {
    torch.bool,
    torch.uint8,
    torch.int8,
    torch.int16,
    torch.int32,
    torch.int64,
    torch.float16,
    torch.float32,
    torch.float64,
}


@dataclass
class Plan:
    """Indices here are those of the innermost dataset."""

    samples: Callable[[np.ndarray], Dataset]
    transforms: TransformLike = None
    labels: Callable[[np.ndarray], Any] | None = None  # For one batch.
    is_cheap: bool = False  # Whether a thread would cost more than it saves.
    subsets: Sequence[Any] = ()  # From the outermost in.
    size: int = 0
    name: str = ""

    @property
    def is_random(self) -> bool:
        fixed = (ours.Resize, ours.CenterCrop, ours.Grayscale, ours.Normalize, ours.ToType)
        steps = self.transforms
        return (
            not all(isinstance(step, fixed) for step in steps)
            if isinstance(steps, list)
            else steps is not None
        )

    def resolve(self, indices: list[int]) -> np.ndarray:
        for subset in self.subsets:
            indices = (
                subset[indices].tolist()
                if isinstance(subset, np.ndarray | torch.Tensor)
                else [subset[i] for i in indices]
            )
        array = np.array(indices)
        if (
            array.dtype != np.int64
            or array.ndim != 1
            or array.min() < -self.size
            or array.max() >= self.size
        ):
            raise Unknown("the sampler gave something other than the indices of samples")
        return np.where(array < 0, array + self.size, array)


class Samples(data.Dataset[Any]):
    """Stoker's own dataset and transforms, as PyTorch's loader reads: in tuples of tensors."""

    def __init__(self, dataset: Dataset, transform: Any) -> None:
        self.source = dataset
        first = transform[0] if isinstance(transform, list | tuple) and transform else transform
        is_theirs = isinstance(first, torch.nn.Module) or kind_of(first, "torchvision")
        try:
            self.transform = translate(transform, needs_tensor=False) if is_theirs else transform
        except Unknown as reason:
            raise ValueError(
                f"{reason}; give Stoker's transforms, or a function of the fields"
            ) from None
        self._records = dataset._records()
        self._transforms = compile_transforms(self.transform)

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, ...]:
        seed = int(torch.empty((), dtype=torch.int64).random_())
        fields = self._records[0].transformed(range(len(self))[index], self._transforms[0], seed)
        return tuple(torch.from_dlpack(value) for value in fields.values())

    @property
    def classes(self) -> list[str]:
        return self.source.classes


def of_samples(dataset: Samples) -> Plan:
    records = Dataset(dataset._records[0], dataset._records)
    return Plan(records.select, dataset.transform)


def of_tensors(dataset: Any) -> Plan:
    for tensor in dataset.tensors:
        is_plain = type(tensor) is torch.Tensor and tensor.is_cpu and tensor.layout == torch.strided
        require(
            is_plain and not (tensor.requires_grad or tensor.is_neg()),
            "a tensor is not a plain one on the CPU",
        )
        require(tensor.shape[:1] == (len(dataset),), "the tensors differ in length")
        require(
            tensor.dtype in PLAIN_TYPES and tensor.ndim < 8 and tensor.numel() > 0,
            f"a tensor is {tensor.dtype} {list(tensor.shape)}",
        )
    arrays = from_arrays({f"field{i}": tensor for i, tensor in enumerate(dataset.tensors)})
    return Plan(arrays.select, is_cheap=True)


def of_images(
    dataset: Any, samples: Callable[[np.ndarray], Dataset], label: Callable[[np.ndarray], Any]
) -> Plan:
    require(dataset.target_transform is None, "the dataset has a target_transform")
    return Plan(samples, translate(dataset.transform), label)


def of_folder(dataset: Any) -> Plan:
    import torchvision

    folder = torchvision.datasets.folder
    is_pillow = dataset.loader is folder.default_loader and torchvision.get_image_backend() == "PIL"
    require(is_pillow or dataset.loader is folder.pil_loader, "the dataset has a loader of its own")
    as_pillow_reads = _native.ImageOptions(3, 8, (), False, True)

    def files(indices: np.ndarray) -> Dataset:
        paths = [os.fsencode(dataset.samples[i][0]) for i in indices.tolist()]
        return Dataset(_native.from_image_files(paths, as_pillow_reads))

    return of_images(
        dataset,
        files,
        lambda rows: data.default_collate([dataset.samples[i][1] for i in rows.tolist()]),
    )


def of_mnist(dataset: Any) -> Plan:
    images, targets = dataset.data, dataset.targets
    require(
        type(images) is torch.Tensor
        and images.is_cpu
        and images.dtype == torch.uint8
        and images.ndim == 3,
        "its data was replaced",
    )

    def labels(rows: np.ndarray) -> torch.Tensor:
        if isinstance(targets, torch.Tensor) and targets.is_cpu and targets.ndim == 1:
            return targets[torch.from_numpy(rows)].long()
        return torch.tensor([int(targets[i]) for i in rows.tolist()])

    return of_images(dataset, from_arrays(image=images.unsqueeze(1)).select, labels)


def of_cifar(dataset: Any) -> Plan:
    images = dataset.data
    require(
        isinstance(images, np.ndarray) and images.dtype == np.uint8 and images.shape[3:] == (3,),
        "its data was replaced",
    )
    arrays = from_arrays(image=images.transpose(0, 3, 1, 2))
    return of_images(
        dataset,
        arrays.select,
        lambda rows: data.default_collate([dataset.targets[i] for i in rows.tolist()]),
    )


KNOWN: dict[str, Callable[[Any], Plan]] = {
    "TensorDataset": of_tensors,
    "ImageFolder": of_folder,
    **dict.fromkeys(("MNIST", "FashionMNIST", "KMNIST", "EMNIST"), of_mnist),
    **dict.fromkeys(("CIFAR10", "CIFAR100"), of_cifar),
}


def plan_for(dataset: Any) -> Plan:
    """As the dataset is now. Raises `Unknown` for any other type, subclasses too."""
    subsets = []
    while kind_of(dataset, "torch") == "Subset":
        subsets.append(dataset.indices)
        dataset = dataset.dataset
    kind = kind_of(dataset, "torchvision") or kind_of(dataset, "torch")
    make = of_samples if type(dataset) is Samples else KNOWN.get(kind)
    if make is None:
        raise Unknown(
            f"the dataset is a {type(dataset).__name__}, which Stoker does not know exactly"
        )
    plan = make(dataset)
    plan.subsets, plan.size = subsets, len(dataset)
    plan.name = "a stoker.Dataset" if make is of_samples else type(dataset).__name__
    return plan
