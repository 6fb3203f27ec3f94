import os

import numpy as np
import pytest
from images import encoded, load, save, scene, write_classes, write_tar


def on_ranks(world):
    return [("--rank", rank, "--world-size", world) for rank in range(world)]


def test_ranks_share_the_global_batch(stoker, toy):
    flags = ("--shuffle", "--batch-size", 50, "--transform", "padded_crop=8:2")
    alone = load(stoker, "toy", *flags)
    parts = [load(stoker, "toy", *flags, *rank) for rank in on_ranks(3)]
    for name in ("index", "image"):
        steps = np.concatenate([np.stack(np.split(part[name], 12)) for part in parts], axis=1)
        np.testing.assert_array_equal(np.concatenate(steps), alone[name])


def test_evaluation_on_ranks_adds_up_to_the_whole(stoker, toy):
    stoker.run("train", "toy", "--steps", 2, "--out", "run", *on_ranks(2)[1])
    whole = stoker.json("eval", "run", "toy")
    parts = [stoker.json("eval", "run", "toy", "--batch-size", 3, *rank) for rank in on_ranks(4)]
    assert sum(part["samples"] for part in parts) == 131
    for key in ("loss", "accuracy"):
        weighted = sum(part[key] * part["samples"] for part in parts) / 131
        assert weighted == pytest.approx(whole[key], rel=1e-5)
    assert stoker.json("eval", "run", "toy", *on_ranks(200)[-1])["samples"] == 0
    assert (
        stoker.json("bench", "toy", "--no-shuffle", *on_ranks(700)[-1])["epochs"][0]["samples"] == 0
    )


@pytest.mark.parametrize(("sizes", "world"), [((10, 10, 1), 2), ((5,), 4)])
def test_uneven_shards_and_a_bad_sample_give_equal_steps(stoker, tmp_path, sizes, world):
    for shard, size in enumerate(sizes):
        members = {f"{shard}_{i}.png": encoded(scene(4, 4, i)) for i in range(size)}
        write_tar(tmp_path / f"shards/{shard}.tar", members | ({} if shard else {"0_1.png": b"?"}))
    flags = ("bench", "shards", "--epochs", 1, "--batch-size", 4, "--on-error", "skip")
    results = [stoker.json(*flags, *rank) for rank in on_ranks(world)]
    counts = {(r["epochs"][0]["batches"], r["epochs"][0]["samples"]) for r in results}
    assert counts == {(-(-sum(sizes) // 4), -(-sum(sizes) // world))}
    assert sum(result["skipped"] for result in results) >= 1


def test_every_command_raises_or_skips_a_bad_first_file(stoker, tmp_path):
    write_classes(tmp_path / "photos", {"a": 15, "b": 15})
    for name in ("a/0.png", "b/3.png"):
        (tmp_path / "photos" / name).write_bytes(b"")
    for command in (["bench", "photos", "--no-shuffle"], ["convert", "photos", "out.npz"]):
        assert "sample 0 (photos/a/0.png)" in stoker.error(*command)
    assert ".png" in stoker.run("train", "photos", status=1)[1]

    skip = ("--on-error", "skip")
    _, errors = stoker.run("train", "photos", "--epochs", 2, "--out", "run", *skip)
    assert [errors.count(name) for name in ("a/0.png", "b/3.png")] == [1, 1]
    result = stoker.json("eval", "run", "photos", *skip)
    assert result["samples"] + result["skipped"] == 6
    arrays = load(stoker, "photos", *skip)
    assert sorted(set(range(30)) - set(arrays["index"])) == [0, 23]
    assert len(arrays["image"]) == len(arrays["label"]) == 28
    assert stoker.json("convert", "photos", "out.tar", *skip)["samples"] == 28
    assert sorted(i.tobytes() for i in load(stoker, "out.tar")["image"]) == sorted(
        i.tobytes() for i in arrays["image"]
    )
    strict = ("--max-bad-share", 0.05)
    assert "too many bad samples" in stoker.run("bench", "photos", *skip, *strict, status=1)[1]


def test_a_bad_first_mask_is_skipped_too(stoker, tmp_path):
    for i in range(4):
        save(scene(6, 6), tmp_path / f"data/images/{i}.png")
        save(scene(6, 6).convert("L"), tmp_path / f"data/masks/{i}.png")
    (tmp_path / "data/masks/0.png").write_bytes(b"")
    assert load(stoker, "data", "--on-error", "skip")["index"].tolist() == [1, 2, 3]


@pytest.mark.usefixtures("toy")
def test_the_cores_are_those_allowed_and_shared_among_local_ranks(stoker):
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    assert '"workers":1,' in stoker.start("bench", "toy", "--json", **one_core).communicate()[
        0
    ].replace(" ", "")
    stoker.environment |= {"LOCAL_WORLD_SIZE": "4096"}
    assert stoker.json("bench", "toy")["workers"] == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--rank", 1], "both --rank and --world-size"),
        (["--rank", 2, "--world-size", 2], "--rank"),
        (["--on-error", "ignore"], "raise, skip"),
        (["--max-bad-share", 0.1], "goes with --on-error skip"),
        (["--timeout", 1, "--workers", 0], "at least one worker"),
    ],
)
def test_wrong_usage(stoker, flags, message):
    assert message in stoker.error("bench", "toy", *flags, status=2)
