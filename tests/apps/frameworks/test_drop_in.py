"""`stoker.torch.DataLoader` beside PyTorch's own."""

import copy
import gzip
import itertools
import pickle

import numpy as np
import pytest
from images import save, scene
from PIL import Image
from python_package import sk

torch = pytest.importorskip("torch", reason="runs under --full, in the frameworks' own Python")

import torchvision.transforms as v1  # noqa: E402
from torch.utils import data  # noqa: E402
from torchvision import datasets, tv_tensors  # noqa: E402
from torchvision.transforms import v2  # noqa: E402

from stoker.torch import DataLoader  # noqa: E402


@pytest.fixture
def folder(tmp_path):
    """Its classes sort otherwise as numbers, and its first photo asks to be turned."""
    exif = Image.Exif()
    exif[0x0112] = 6
    for i in range(12):
        image = scene(40 + i, 60 - i, i).convert("L" if i == 4 else "RGB")
        options = {"exif": exif} if i == 0 else {}
        save(
            image,
            tmp_path / "photos" / str(8 + i % 3) / f"{i}.{'png' if i % 5 == 1 else 'jpg'}",
            **options,
        )
    return tmp_path / "photos"


@pytest.fixture(autouse=True)
def _tiny_tensors_go_native(monkeypatch):
    monkeypatch.setattr(sk.torch._loader, "FEWEST_ROWS", 3)


def cifar(transform, count=30):
    dataset = datasets.CIFAR10.__new__(datasets.CIFAR10)
    datasets.VisionDataset.__init__(dataset, "", transform=transform)
    dataset.data = np.stack([scene(32, 32, i % 30) for i in range(count)])
    dataset.targets = [i % 10 for i in range(count)]
    return dataset


def passes(kind, make, epochs=3, leave_after=None):
    """The batches, and the draws that the script itself gets in between."""
    torch.manual_seed(5)
    loader = make(kind)
    seen = []
    for epoch in range(epochs):
        getattr(loader.sampler, "set_epoch", id)(epoch)
        batches = iter(loader)
        is_sized = not isinstance(loader.dataset, data.IterableDataset)
        seen.append((len(loader), is_sized and len(batches), torch.rand(1)))
        seen += [(batch, torch.rand(1)) for batch in itertools.islice(batches, leave_after)]
    if kind is DataLoader:
        seen.append(loader.why_not_native())
    return seen


def structure(value):
    return (type(value), *map(structure, value)) if isinstance(value, list | tuple) else type(value)


def assert_alike(make, native=True, atol=0, **options):
    *ours, reason = passes(DataLoader, make, **options)
    theirs = passes(data.DataLoader, make, **options)
    assert (reason is None) == native, reason
    assert structure(ours) == structure(theirs)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=atol)


def seeded():
    return torch.Generator().manual_seed(1)


SETTINGS = {
    "plain": lambda d: {},
    "shuffled": lambda d: {"batch_size": 4, "shuffle": True},
    "dropping": lambda d: {"batch_size": 4, "shuffle": True, "drop_last": True},
    "too few": lambda d: {"batch_size": 40, "drop_last": True},
    "generator": lambda d: {"batch_size": 4, "shuffle": True, "generator": seeded()},
    "workers": lambda d: {"batch_size": 4, "shuffle": True, "num_workers": 1, "timeout": 9},
    "persistent": lambda d: {
        "batch_size": 4,
        "shuffle": True,
        "num_workers": 1,
        "persistent_workers": True,
    },
    "replacement": lambda d: {"batch_size": 4, "sampler": data.RandomSampler(d, True, 70)},
    "weighted": lambda d: {
        "batch_size": 5,
        "sampler": data.WeightedRandomSampler(range(len(d)), 17),
    },
    "subset": lambda d: {
        "batch_size": 2,
        "sampler": data.SubsetRandomSampler(np.array([1, 5, -2])),
    },
    "distributed": lambda d: {"batch_size": 4, "sampler": data.DistributedSampler(d, 3, 2, seed=7)},
    "batches": lambda d: {"batch_sampler": data.BatchSampler(data.RandomSampler(d), 6, False)},
}


@pytest.mark.parametrize("leave_after", [None, 2])
@pytest.mark.parametrize("setting", SETTINGS)
def test_order_and_seeding_are_pytorchs(setting, leave_after):
    columns = torch.randn(30, 3, 2).transpose(1, 2), torch.arange(30), torch.arange(30) > 9
    whole = data.TensorDataset(*columns)
    part = data.Subset(data.random_split(whole, [0.9, 0.1])[0], torch.arange(2, 25))
    for dataset in (whole, part):
        assert_alike(
            lambda kind, d=dataset: kind(d, **SETTINGS[setting](d)), leave_after=leave_after
        )


def test_a_sampler_that_is_all_but_endless_is_read_as_it_goes():
    dataset = data.TensorDataset(torch.arange(9))
    assert_alike(
        lambda kind: kind(dataset, 4096, sampler=data.RandomSampler(dataset, True, 10**15)),
        epochs=1,
        leave_after=40,
    )


def fixed_lists(t):
    to_float = [t.ToTensor()] if t is v1 else [t.ToImage(), t.ToDtype(torch.float32, scale=True)]
    return [
        [t.Resize(30), t.CenterCrop(24), *to_float, t.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.4])],
        [
            t.Resize((20, 31), v1.InterpolationMode.BICUBIC),
            t.RandomVerticalFlip(1),
            t.PILToTensor(),
        ],
        [
            t.Compose([t.Resize((16, 16), Image.NEAREST), t.Grayscale()]),
            *to_float,
            t.Normalize((0.5,), (0.5,)),
        ],
        [*to_float, t.CenterCrop(70), t.Resize(35), t.ConvertImageDtype(torch.float16)],
        [t.CenterCrop((20, 30)), t.RandomHorizontalFlip(1), *to_float],
    ]


@pytest.mark.parametrize("steps", [*fixed_lists(v1), *fixed_lists(v2)])
def test_image_folders_give_pytorchs_pixels(steps, folder):
    dataset = datasets.ImageFolder(folder, v1.Compose(steps))
    ours, theirs = DataLoader(dataset, 5), data.DataLoader(dataset, 5)
    assert ours.why_not_native() is None
    for (images, labels), (expected, wanted) in zip(ours, theirs, strict=True):
        assert (type(images), images.dtype, images.shape) == (
            type(expected),
            expected.dtype,
            expected.shape,
        )
        assert (labels.dtype, labels.tolist()) == (wanted.dtype, wanted.tolist())
        level = (expected.max() - expected.min()) / 255
        gaps = (images.float() - expected.float()).abs() / level
        assert gaps.mean() < 0.5 and gaps.max() < 5


def test_mnist_and_cifar_are_read_as_they_are_now(tmp_path, toy):
    raw = tmp_path / "FashionMNIST" / "raw"
    raw.mkdir(parents=True)
    for file in (tmp_path / "toy").iterdir():
        (raw / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    mnist = datasets.FashionMNIST(tmp_path, transform=v1.ToTensor())
    for dataset in (mnist, cifar(v1.ToTensor())):

        def make(kind, d=dataset):
            return kind(data.Subset(d, range(5, 30)), 8, True)

        assert_alike(make, atol=1e-6)
        loader = DataLoader(dataset, 8)
        next(iter(loader))
        dataset.targets[0], dataset.transform = 77, v1.PILToTensor()
        dataset.data[0] = 9
        images, labels = next(iter(loader))
        assert (labels[0], images[0].unique().tolist()) == (77, [9])


def random_steps(t):
    return [
        t.RandomResizedCrop(16, scale=(0.3, 1)),
        t.RandomCrop(32, padding=4),
        t.RandomCrop((20, 9)),
        t.RandomHorizontalFlip(0.3),
        t.RandomRotation((10, 50)),
        t.RandomAffine(20, (0.1, 0.1), (0.8, 1.1), 10),
        t.ColorJitter(0.4, 1.2, 0.4, 0.1),
        t.RandomGrayscale(0.3),
        t.TrivialAugmentWide(),
        t.Compose([t.PILToTensor(), t.RandomErasing(0.7, value=200)]),
    ]


@pytest.mark.parametrize(
    "step", [*random_steps(v1), *random_steps(v2)], ids=lambda s: type(s).__name__
)
def test_random_transforms_have_pytorchs_distributions(step):
    count = 3000
    dataset = data.Subset(
        cifar(v2.Compose([step, v2.ToImage(), v2.ToDtype(torch.float32, True)]), 1), [0] * count
    )
    torch.manual_seed(0)
    loader = DataLoader(dataset, count)
    assert loader.why_not_native() is None
    [(ours, _)], [(again, _)], [(theirs, _)] = loader, loader, data.DataLoader(dataset, count)
    assert not torch.equal(ours, again)
    assert (ours.mean(0) - theirs.mean(0)).abs().mean() < 0.008
    assert (ours.std(0) - theirs.std(0)).abs().mean() < 0.008
    torch.manual_seed(0)
    assert torch.equal(next(iter(loader))[0], ours)


class Doubled(data.TensorDataset):
    def __getitem__(self, index):
        return 2 * self.tensors[0][index]


class OwnFlip(v1.RandomHorizontalFlip):
    def forward(self, image):
        return image


class Counting(data.IterableDataset):
    def __iter__(self):
        return iter(range(5))

    def __len__(self):
        return 5


def hooked():
    step = v1.CenterCrop(8)
    step.register_forward_hook(lambda _, __, image: image.rotate(90))
    return step


TENSORS = data.TensorDataset(torch.arange(9.0))
LEFT_TO_PYTORCH = {
    "Doubled": (Doubled(torch.arange(9)), {}),
    "fewer than": (data.TensorDataset(torch.arange(2)), {}),
    "Counting": (Counting(), {}),
    "list": ([{"text": 1}] * 3, {}),
    "bfloat16": (data.TensorDataset(torch.ones(3, dtype=torch.bfloat16)), {}),
    "plain": (data.TensorDataset(torch.ones(3, requires_grad=True)), {}),
    "collate_fn": (TENSORS, {"collate_fn": len, "batch_size": 4}),
    "batch_size": (TENSORS, {"batch_size": None}),
    "the sampler is a list": (TENSORS, {"sampler": [3, 1]}),
    "batch sampler": (TENSORS, {"batch_sampler": [[3], [1, 2]]}),
    "worker_init_fn": (TENSORS, {"worker_init_fn": torch.manual_seed, "num_workers": 1}),
    **{
        reason: (cifar(v1.Compose([step, v1.ToTensor()]), 4), {"batch_size": 3})
        for reason, step in {
            "OwnFlip": OwnFlip(),
            "Lambda": v1.Lambda(lambda image: image),
            "hooks": hooked(),
            "GaussianBlur": v1.GaussianBlur(3),
            "padding": v1.RandomCrop(32, 4, padding_mode="reflect"),
            "fill": v2.RandomRotation(9, fill=99),
            "lopsided": v1.ColorJitter((1, 2)),
            "lanczos": v1.Resize(9, v1.InterpolationMode.LANCZOS),
        }.items()
    },
    "scaling": (cifar(v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32)]), 4), {}),
    "antialiasing": (cifar(v1.Compose([v1.ToTensor(), v1.Resize(9, antialias=False)]), 4), {}),
}


@pytest.mark.parametrize("reason", LEFT_TO_PYTORCH)
def test_anything_else_is_pytorchs_and_says_why_once(reason, capsys):
    dataset, options = LEFT_TO_PYTORCH[reason]
    sk.torch._loader.say_once.cache_clear()
    assert_alike(lambda kind: kind(dataset, **options), native=False)
    [line] = capsys.readouterr().err.splitlines()
    assert "PyTorch's own loader" in line and reason in line


def test_files_that_only_pillow_reads_and_errors_are_pytorchs(folder, capsys):
    transform = v1.Compose([v1.CenterCrop(8), v1.PILToTensor()])
    save(scene(9, 9), folder / "9" / "odd.ppm")
    assert_alike(lambda kind: kind(datasets.ImageFolder(folder, transform), 2, True))
    for i in range(30):
        save(scene(9, 9, i), folder / "9" / f"{i}.ppm")
    assert_alike(
        lambda kind: kind(datasets.ImageFolder(folder, transform), 2, True), native=False, epochs=1
    )
    assert "takes over" in capsys.readouterr().err
    (folder / "10" / "0.jpg").write_bytes(b"no image")
    with pytest.raises(Image.UnidentifiedImageError):
        list(DataLoader(datasets.ImageFolder(folder, transform), 2))
    (folder / "10" / "0.jpg").unlink()
    with pytest.raises(RuntimeError, match="stack expects each tensor to be equal size"):
        list(DataLoader(datasets.ImageFolder(folder, v1.ToTensor()), 2))
    with pytest.raises(IndexError):
        list(DataLoader(data.Subset(TENSORS, [0, 9])))
    assert_alike(
        lambda kind: kind(data.Subset(datasets.ImageFolder(folder, v1.PILToTensor()), range(8)))
    )


@pytest.mark.parametrize("workers", [0, 1])
def test_a_pass_goes_on_after_an_exception(workers, folder):
    dataset = datasets.ImageFolder(folder, v1.Compose([v1.CenterCrop(8), v1.PILToTensor()]))
    for bad in (0, 5, 6, 9):
        dataset.samples[bad] = ("gone.jpg", 0)

    def outcomes(kind):
        batches, seen = iter(kind(dataset, 2, num_workers=workers)), []
        while True:
            try:
                seen.append(next(batches)[0].tolist())
            except FileNotFoundError:
                seen.append(None)
            except StopIteration:
                return seen

    assert outcomes(DataLoader) == outcomes(data.DataLoader)


def test_without_workers_augmentation_follows_the_global_generator():
    dataset = cifar(v1.Compose([v1.RandomCrop(9), v1.ToTensor()]))

    def images():
        return torch.cat([batch for batch, _ in DataLoader(dataset, 8, generator=seeded())])

    torch.manual_seed(1)
    first, second = images(), images()
    torch.manual_seed(1)
    assert torch.equal(images(), first) and not torch.equal(first, second)


def test_patches_and_subclasses_keep_their_effect(monkeypatch, folder):
    class Own(DataLoader):
        def _get_iterator(self):
            return iter("own")

    assert list(Own(TENSORS)) == list("own")
    assert isinstance(data.DataLoader(TENSORS), DataLoader) and not isinstance(
        DataLoader(TENSORS), Own
    )
    dataset = cifar(v2.ToImage())
    with tv_tensors.set_return_type("TVTensor"):
        assert_alike(lambda kind: kind(dataset, 8), native=False)
    get = datasets.CIFAR10.__getitem__
    monkeypatch.setattr(datasets.CIFAR10, "__getitem__", lambda self, i: (*get(self, i), i))
    assert_alike(lambda kind: kind(dataset, 8), native=False)
    assert_alike(lambda kind: kind(data.Subset(TENSORS, {0: 4, 1: 2}), 8))
    sampler = data.RandomSampler(TENSORS, True, 200, seeded())
    assert "generator" in DataLoader(TENSORS, sampler=sampler).why_not_native()


def test_deep_greys_are_clipped_as_by_pillow(tmp_path):
    save(
        Image.fromarray(np.arange(400, dtype=np.uint16).reshape(20, 20)),
        tmp_path / "a" / "deep.png",
    )
    assert_alike(lambda kind: kind(datasets.ImageFolder(tmp_path, v1.PILToTensor())))


def test_loops_nest_and_the_loader_can_be_copied():
    loader = DataLoader(TENSORS, 4)
    assert isinstance(loader, data.DataLoader)
    assert len([(a, b) for a in loader for b in loader]) == 9
    for other in (copy.deepcopy(loader), pickle.loads(pickle.dumps(loader))):
        torch.testing.assert_close(list(other), list(loader))
    assert sk.torch.Subset is data.Subset


def test_stokers_own_datasets(folder):
    photos = sk.open(folder)
    expected = sk.DataLoader(photos, 12, transform="resize=8:8,normalize", framework="torch").peek()
    theirs = v1.Compose(
        [
            v1.Resize((8, 8)),
            v1.ToTensor(),
            v1.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        ]
    )
    for transform in ("resize=8:8,normalize", theirs):
        for options in ({}, {"sampler": range(12)}, {"sampler": range(12), "num_workers": 1}):
            [(images, labels)] = DataLoader(photos, 12, transform=transform, **options)
            assert torch.equal(images, expected["image"]) and torch.equal(labels, expected["label"])


def test_pinning_runs_ahead_on_a_thread(monkeypatch):
    """With a stand-in for the accelerator."""
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_device_index", lambda: 0)
    monkeypatch.setattr(torch.accelerator, "set_device_index", lambda _: None)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor, *_: -tensor)
    assert torch.cat([x for (x,) in DataLoader(TENSORS, 2, pin_memory=True)]).tolist() == [
        -i for i in range(9)
    ]


def test_lightning_gives_it_a_distributed_sampler():
    from lightning.pytorch.utilities.data import _update_dataloader

    own = sk.from_arrays(x=np.arange(9.0, dtype=np.float32))
    for dataset in (TENSORS, own):
        loader = DataLoader(dataset, 9)
        loader = _update_dataloader(
            loader, data.DistributedSampler(loader.dataset, 2, 1, shuffle=False)
        )
        assert loader.why_not_native() is None
        assert next(iter(loader))[0].tolist() == [1, 3, 5, 7, 0]
