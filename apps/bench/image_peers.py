"""Times one other loader on a folder of images, and prints the images a second.

Each does a random resized crop, a flip and a normalisation to float32, shuffled, in batches of 64,
on the CPU. Run it with a Python that has that loader.
"""

import argparse
import importlib
import itertools
import json
import os
import random
import tarfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

BATCH = 64
CORES = len(os.sched_getaffinity(0))
MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


@dataclass
class Job:
    folder: Path
    size: int

    @cached_property
    def files(self) -> list[str]:
        return sorted(str(path) for path in self.folder.rglob("*.*"))

    @cached_property
    def is_jpeg(self) -> bool:
        return not self.files[0].endswith(".png")


def dali(job: Job, setting: str) -> Iterable[Any]:
    from nvidia.dali import fn, pipeline_def, types

    crop = {"random_area": [0.08, 1.0], "random_aspect_ratio": [3 / 4, 4 / 3]}

    def graph() -> Any:
        files, labels = fn.readers.file(files=job.files, shuffle_after_epoch=True)
        images = fn.decoders.image_random_crop(files, output_type=types.RGB, **crop)
        images = fn.resize(images, size=[job.size, job.size], antialias=True)
        statistics = {"mean": MEAN.tolist(), "std": DEVIATION.tolist()}
        return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **statistics), labels

    pipeline = pipeline_def(graph)(
        batch_size=BATCH, num_threads=CORES * int(setting), device_id=None
    )
    pipeline.build()
    return (pipeline.run() for _ in itertools.count())


def tf_data(job: Job, setting: str) -> Iterable[Any]:
    import tensorflow as tf

    is_jpeg = job.is_jpeg

    def load(path: Any) -> Any:
        content = tf.io.read_file(path)
        whole = None if is_jpeg else tf.io.decode_png(content, channels=3)
        begin, size, _ = tf.image.sample_distorted_bounding_box(
            tf.io.extract_jpeg_shape(content) if is_jpeg else tf.shape(whole),
            tf.zeros([0, 0, 4]),
            min_object_covered=0,
            area_range=[0.08, 1.0],
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        if is_jpeg:
            window = tf.concat([begin[:2], size[:2]], 0)
            image = tf.io.decode_and_crop_jpeg(content, window, channels=3)
        else:
            image = tf.slice(whole, begin, size)
        image = tf.image.resize(image, [job.size, job.size], antialias=setting == "antialiased")
        return (tf.image.random_flip_left_right(image) - MEAN) * (1 / DEVIATION)

    paths = tf.data.Dataset.from_tensor_slices(job.files).shuffle(100_000).repeat()
    images = paths.map(load, num_parallel_calls=tf.data.AUTOTUNE, deterministic=False)
    batches: Iterable[Any] = images.batch(BATCH).prefetch(tf.data.AUTOTUNE)
    return batches


def turboloader(job: Job, setting: str) -> Iterable[Any]:
    import turboloader

    archive = job.folder.with_suffix(".plain.tar")  # It reads no folders.
    if not archive.exists():
        with tarfile.open(archive, "w", dereference=True) as tar:
            for number, file in enumerate(job.files):
                tar.add(file, f"{number:08}" + (".jpg" if job.is_jpeg else ".png"))
    loader: Iterable[Any] = turboloader.DataLoader(
        str(archive),
        batch_size=BATCH,
        num_workers=CORES,
        shuffle=True,
        drop_last=True,
        image_size=job.size,
        output_format="pytorch",
        transform=turboloader.ImageNetNormalize(),
        train_aug=True,
        antialias=setting == "antialiased",
    )
    return loader


def spdl(job: Job, setting: str) -> Iterable[Any]:
    import spdl.io
    from spdl.pipeline import PipelineBuilder

    def load(path: str) -> Any:
        area, ratio = random.uniform(0.08, 1), (4 / 3) ** random.uniform(-1, 1)
        graph = (
            f"crop='min(iw,sqrt(iw*ih*{area * ratio}))':'min(ih,sqrt(iw*ih*{area / ratio}))'"
            f":(iw-ow)*{random.random()}:(ih-oh)*{random.random()},"
            f"scale={job.size}:{job.size}:flags=bilinear,{random.choice(['hflip,', ''])}"
            "format=rgb24"
        )
        return spdl.io.decode_packets(spdl.io.demux_image(path), filter_desc=graph)

    def collate(frames: list[Any]) -> Any:
        pixels = spdl.io.to_numpy(spdl.io.convert_frames(frames)).transpose(0, 3, 1, 2)
        images = pixels.astype(np.float32, order="C")
        images -= MEAN[:, None, None]
        images *= 1 / DEVIATION[:, None, None]
        return images

    threads = CORES * int(setting)
    files = job.files
    builder = PipelineBuilder().add_source(itertools.cycle(random.sample(files, len(files))))
    builder = builder.pipe(load, concurrency=threads).aggregate(BATCH).pipe(collate)
    pipeline = builder.add_sink(3).build(num_threads=threads + 1)
    pipeline.start()
    batches: Iterable[Any] = iter(pipeline)
    return batches


def mlx_data(job: Job, setting: str) -> Iterable[Any]:
    import mlx.data

    threads = CORES * int(setting)
    scale = np.tile(1 / DEVIATION, (job.size, 1))  # Whole rows broadcast faster than pixels.
    shift = np.tile(-MEAN / DEVIATION, (job.size, 1))
    samples = mlx.data.buffer_from_vector([{"image": file.encode()} for file in job.files])
    stream = samples.shuffle().to_stream().repeat(-1).load_image("image")
    stream = stream.image_random_area_crop("image", (0.08, 1.0), (3 / 4, 4 / 3))
    stream = stream.image_resize("image", job.size, job.size).image_random_h_flip("image", 0.5)
    stream = stream.key_transform("image", lambda image: image * scale + shift)
    batches: Iterable[Any] = stream.batch(BATCH).prefetch(2 * threads, threads)
    return batches


def pytorch(job: Job, setting: str, is_float: bool = True, pins: bool = False) -> Iterable[Any]:
    import torch
    from torchvision import datasets, io
    from torchvision.transforms import v2

    steps = [v2.RandomResizedCrop(job.size, antialias=True), v2.RandomHorizontalFlip()]
    if is_float:
        steps += [v2.ToImage(), v2.ToDtype(torch.float32)]
        steps += [v2.Normalize(MEAN.tolist(), DEVIATION.tolist(), inplace=True)]
    readers = {
        "pillow": datasets.folder.pil_loader,
        "torchvision": lambda path: io.decode_image(path, mode="RGB"),
    }
    images = datasets.ImageFolder(job.folder, v2.Compose(steps), loader=readers[setting])
    loader: Iterable[Any] = torch.utils.data.DataLoader(
        images,
        BATCH,
        shuffle=True,
        drop_last=True,
        num_workers=CORES,
        persistent_workers=True,
        pin_memory=pins,
    )
    return loader


def pytorch_device(job: Job, setting: str) -> Iterator[Any]:
    """To the device that `setting` names: as pinned uint8, which is normalised there."""
    import torch

    scale = torch.tensor(1 / DEVIATION, device=setting).view(3, 1, 1)
    shift = torch.tensor(-MEAN / DEVIATION, device=setting).view(3, 1, 1)
    loader = pytorch(job, "torchvision", is_float=False, pins=scale.is_cuda)
    while True:
        for images, labels in loader:
            there = images.to(setting, non_blocking=True)
            yield torch.addcmul(shift, there, scale), labels.to(setting, non_blocking=True)


def image_folder_script(job: Job, setting: str) -> Iterable[Any]:
    """As most people write it. `setting` is the module that DataLoader is imported from."""
    from torchvision import datasets, transforms

    steps = [transforms.RandomResizedCrop(job.size), transforms.RandomHorizontalFlip()]
    steps += [transforms.ToTensor(), transforms.Normalize(MEAN / 255, DEVIATION / 255)]
    images = datasets.ImageFolder(job.folder, transforms.Compose(steps))
    loader: Iterable[Any] = importlib.import_module(setting).DataLoader(
        images, BATCH, shuffle=True, drop_last=True, num_workers=CORES
    )
    return loader


def stoker_in_python(job: Job, setting: Any) -> Iterable[Any]:
    import stoker

    transform = f"random_resized_crop={job.size},flip,normalize"
    return stoker.DataLoader(
        job.folder, BATCH, True, drop_last=True, transform=transform, framework=setting
    )


def ffcv(job: Job, setting: str) -> Iterable[Any]:
    """On its own format: JPEGs of quality 90, with a longer side of at most 256."""
    from ffcv import fields, loader, transforms, writer
    from ffcv.fields.decoders import RandomResizedCropRGBImageDecoder
    from torchvision.datasets import ImageFolder

    beton = job.folder.with_suffix(".beton")
    if not beton.exists():
        image = fields.RGBImageField(write_mode="jpg", max_resolution=256, jpeg_quality=90)
        columns = {"image": image, "label": fields.IntField()}
        writer.DatasetWriter(str(beton), columns, num_workers=CORES).from_indexed_dataset(
            ImageFolder(job.folder)
        )
    steps = [RandomResizedCropRGBImageDecoder((job.size,) * 2), transforms.RandomHorizontalFlip()]
    if setting == "float32":
        steps.append(transforms.NormalizeImage(MEAN, DEVIATION, np.float32))
    batches: Iterable[Any] = loader.Loader(
        str(beton),
        batch_size=BATCH,
        num_workers=CORES,
        order=loader.OrderOption.RANDOM,
        pipelines={"image": steps},
    )
    return batches


# Each with the settings that are tried for it. A number is the threads for each core.
PEERS: dict[str, tuple[Callable[[Job, str], Iterable[Any]], list[str]]] = {
    "dali": (dali, ["1", "2"]),
    "tf.data": (tf_data, ["antialiased", "aliased"]),
    "turboloader": (turboloader, ["antialiased", "aliased"]),
    "spdl": (spdl, ["1", "2"]),
    "mlx-data": (mlx_data, ["1", "2"]),
    "pytorch": (pytorch, ["torchvision", "pillow"]),
    "pytorch-device": (pytorch_device, ["cpu"]),
    "script": (image_folder_script, ["torch.utils.data", "stoker.torch"]),
    "stoker": (stoker_in_python, ["numpy", "torch"]),
    "ffcv": (ffcv, ["float32", "uint8"]),
}


def rate_of(batches: Iterator[Any], seconds: float) -> float:
    def run(duration: float, least: int) -> float:
        start, count = time.perf_counter(), 0
        while count < least or time.perf_counter() - start < duration:
            next(batches)
            count += 1
        return count * BATCH / (time.perf_counter() - start)

    next(batches)
    run(1, least=4)
    return run(seconds, least=4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("setting")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--seconds", type=float, default=4)
    args = parser.parse_args()
    epoch = PEERS[args.peer][0](Job(args.folder, args.size), args.setting)
    batches = itertools.chain.from_iterable(itertools.repeat(epoch))
    print(json.dumps(rate_of(batches, args.seconds)), flush=True)
    os._exit(0)  # Some would wait for their threads for ever.


if __name__ == "__main__":
    main()
