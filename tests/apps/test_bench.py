import numpy as np
import pytest
import xxhash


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
    assert set(result["stages"]) == {"open", "make", "wait", "consume"}
    assert result["bottleneck"].endswith(".")
    assert "samples/s" in stoker.run("bench", "toy")[0]
