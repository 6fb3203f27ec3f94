import json
import resource
import subprocess

import numpy as np
import pytest
import xxhash
from images import save, scene


def digests(stoker, *flags):
    return [epoch["digest"] for epoch in stoker.json("bench", "toy", "--digest", *flags)["epochs"]]


def test_the_digest_is_of_every_delivered_byte(stoker, toy):
    images, labels = toy["train"]
    expected = xxhash.xxh3_64()
    for first in range(0, 600, 128):
        for array in (images, labels, np.arange(600)):
            expected.update(array[first : first + 128].tobytes())
    assert digests(stoker, "--no-shuffle", "--epochs", 2) == [expected.hexdigest()] * 2


@pytest.mark.usefixtures("toy")
def test_batches_depend_on_the_seed_and_not_on_the_workers(stoker):
    flags = ("--transform", "normalize", "--batch-size", 7)
    first = digests(stoker, *flags, "--workers", 0)
    assert len(set(first)) == 3
    assert digests(stoker, *flags, "--workers", 5) == first
    assert set(digests(stoker, *flags, "--seed", 1)).isdisjoint(first)


@pytest.mark.usefixtures("toy")
def test_the_report(stoker):
    result = stoker.json("bench", "toy", "--seconds", 0.05, "--split", "test")
    assert result["epochs"][0]["samples"] in (128, 131)
    for epoch in result["epochs"]:
        assert epoch["samples_per_second"] == pytest.approx(epoch["samples"] / epoch["seconds"])
    assert result["first_batch_seconds"] > 0
    assert result["peak_memory_bytes"] > 1e6
    assert set(result["stages"]) == {
        "open",
        "read",
        "decode",
        "transform",
        "upload",
        "wait",
        "consume",
    }
    assert result["bottleneck"].endswith(".")
    assert "samples/s" in stoker.run("bench", "toy")[0]


@pytest.fixture
def photos(tmp_path):
    files = [save(scene(400, 400, i), tmp_path / f"photos/{i}.jpg", quality=95) for i in range(16)]
    return sum(file.stat().st_size for file in files)


SMALL = ("photos", "--transform", "center_crop=300,resize=8", "--batch-size", 4)


def test_the_bottleneck_and_its_flag(stoker, photos):
    result = stoker.json("bench", *SMALL, "--workers", 0)
    assert result["bottleneck"].startswith("Decoding")
    assert "--workers" in result["bottleneck"]
    assert result["bytes_per_second"] / result["read_bytes_per_second"] == pytest.approx(
        16 * 192 / photos
    )
    latency = result["batch_latency_seconds"]
    assert 0 < latency["p50"] <= latency["p90"] <= latency["p99"] <= latency["max"]
    assert "--cache" in stoker.json("bench", *SMALL, "--threads", 1)["bottleneck"]
    heavy = "resize=900,color_jitter=0.4:0.4:0.4:0.1"
    assert stoker.json("bench", "photos", "--transform", heavy, "--batch-size", 4, "--epochs", 1)[
        "bottleneck"
    ].startswith("Transforming")
    stored = stoker.json("bench", *SMALL, "--read-only", "--workers", 0)
    assert stored["stages"]["decode"] == 0
    assert stored["read_bytes_per_second"] > 0
    assert stored["bottleneck"].startswith("Reading files")


@pytest.mark.usefixtures("photos")
def test_a_slow_step_is_the_bottleneck(stoker):
    result = stoker.json("bench", *SMALL, "--step-ms", 150, "--epochs", 1)
    assert result["epochs"][0]["seconds"] > 0.6
    assert result["stall"] == pytest.approx(
        result["stages"]["wait"] / result["epochs"][0]["seconds"], rel=0.1
    )
    assert result["bottleneck"].startswith("The consumer")


@pytest.mark.usefixtures("photos")
def test_sweep_and_trace(stoker, tmp_path):
    result = stoker.json(
        "bench", *SMALL, "--sweep", "--threads", 2, "--epochs", 2, "--trace", "trace.json"
    )
    assert [row["workers"] for row in result["sweep"]] == [0, 1, 2, 4]
    events = [
        e
        for e in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
        if e["ph"] == "X"
    ]
    assert {event["name"] for event in events} == {"batch", "read", "decode", "transform", "wait"}
    assert sum(event["name"] == "read" for event in events) == 32
    decoding = sum(event["dur"] for event in events if event["name"] == "decode")
    assert decoding / 1e6 == pytest.approx(result["stages"]["decode"], rel=0.01)


def test_cold_goes_to_the_storage(stoker, tmp_path, photos):
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", tmp_path], text=True).strip()
    if not kind.startswith(("ext", "xfs", "btrfs")):
        pytest.skip(f"needs a disk, and the temporary folder is on {kind}")
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
    stoker.run("bench", *SMALL, "--cold", "--epochs", 3)
    assert (resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - before) * 512 >= 3 * photos
