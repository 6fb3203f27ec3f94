import inspect
import json
import pickle
import subprocess
import sys
import time
import traceback
from collections import Counter

import numpy as np
import pytest
from conftest import ROOT
from images import load, save, scene
from python_package import Made, column, sk


@pytest.fixture
def photos(tmp_path):
    for i in range(12):
        save(scene(40 + i, 60, i), tmp_path / "photos" / "ab"[i % 2] / f"{i:02}.jpg")
    return sk.open(tmp_path / "photos")


def numbers(count):
    return sk.from_arrays(x=np.arange(count))


def test_a_dataset_is_a_sequence_of_dicts(photos):
    assert (len(photos), photos.classes) == (12, ["a", "b"])
    assert photos[-1]["image"].shape == (3, 51, 60)
    assert photos.classes[photos[-1]["label"]] == "b"
    assert photos.name(0).endswith("a/00.jpg")
    assert [(f.name, f.dtype, f.shape) for f in photos.fields] == [
        ("image", "uint8", (3, None, None)),
        ("label", "int64", ()),
    ]
    assert [sample["label"] for sample in photos[::-4]] == [1, 1, 0]
    with pytest.raises(IndexError):
        photos[12]


def test_batches_are_the_commands(photos, stoker):
    text = "random_resized_crop=16,flip,normalize"
    expected = load(stoker, "photos", "--transform", text, "--shuffle", "--seed", 3)
    t = sk.transforms
    for transform in (text, [t.RandomResizedCrop(16), "flip", t.Normalize()]):
        for workers in (0, 3, None):
            batches = list(
                sk.DataLoader(photos, 5, True, seed=3, transform=transform, num_workers=workers)
            )
            assert np.array_equal(np.concatenate([b["image"] for b in batches]), expected["image"])
            assert np.array_equal(np.concatenate([b.indices for b in batches]), expected["index"])


def test_each_transform_object_has_the_defaults_of_its_text():
    def parsed(text):
        transforms = sk._native.Transforms()
        transforms.add_text(text)
        return str(transforms)

    names = set()
    for kind in sk.transforms.Transform.__subclasses__():
        needed = [p for p in inspect.signature(kind).parameters.values() if p.default is p.empty]
        step = kind(*[8] * len(needed))
        names.add(name := str(step).split("=")[0])
        arguments = "=8" if needed else "=0" if name == "color_jitter" else ""
        assert parsed(str(step)) == parsed(name + arguments)
        assert pickle.loads(pickle.dumps(step)) == step
    with pytest.raises(sk.Error) as refusal:
        parsed("other")
    listed = str(refusal.value).split("are: ")[1].split(" (")[0].split(", ")
    assert names | {"float16", "bfloat16"} == set(listed)
    assert parsed(str(sk.transforms.PaddedCrop((3, 5), 2))) == "padded_crop=3:5:2"
    with pytest.raises(sk.Error, match="write flip"):
        sk.transforms.Flip(2)


def test_batches_are_views_that_can_be_changed_and_kept():
    loader = sk.DataLoader(numbers(1000), 10, True, prefetch_bytes=1)
    kept = list(loader)
    assert kept[0]["x"].base is not None
    kept[0]["x"][0] += 0
    for _ in loader:
        pass
    del loader
    assert all(np.array_equal(batch["x"], batch.indices) for batch in kept)
    assert pickle.loads(pickle.dumps(kept[0])).indices.tolist() == kept[0]["x"].tolist()


def test_dlpack_shares_the_memory(photos):
    image = sk.DataLoader(photos, transform="resize=4:6,channels_last", framework="dlpack").peek()[
        "image"
    ]
    assert (image.shape, image.dtype, image.device) == ((12, 3, 4, 6), "uint8", "cpu")
    array = np.from_dlpack(image)
    assert np.shares_memory(array, image.numpy())
    assert array.strides == (72, 1, 18, 3) and array.flags.writeable
    assert not np.shares_memory(np.from_dlpack(image, copy=True), array)
    with pytest.raises(sk.Error, match="NumPy has no bfloat16"):
        sk.DataLoader(photos, transform="resize=4:4,bfloat16").peek()


def test_a_state_resumes_on_other_workers_and_ranks():
    options = {"shuffle": True, "seed": 2**63 + 1}
    whole = column(sk.DataLoader(numbers(96), 8, **options), "x")
    loader = sk.DataLoader(numbers(96), 8, **options)
    batches = iter(loader)
    for _ in range(3):
        next(batches)
    state = json.loads(json.dumps(loader.state_dict()))
    assert loader.progress().share == 0.25
    rest = []
    for rank in range(2):
        other = sk.DataLoader(numbers(96), 4, rank=rank, world_size=2, num_workers=rank, **options)
        other.load_state_dict(state)
        rest.append(list(other))
    assert [x for a, b in zip(*rest, strict=True) for x in (*a["x"], *b["x"])] == whole[24:]
    with pytest.raises(sk.Error, match="seed"):
        sk.DataLoader(numbers(96), 8, True).load_state_dict(state)


def test_epochs_peeking_and_nested_loops():
    loader = sk.DataLoader(numbers(20), 8, True)
    assert (len(loader), loader.samples) == (3, 20)
    first, second = column(loader, "x"), column(loader, "x")
    assert first != second
    loader.set_epoch(0)
    assert loader.peek()["x"].tolist() == first[:8]
    assert (column(loader, "x"), loader.next_epoch) == (first, 1)
    assert loader.statistics().samples == 60
    with pytest.raises(sk.Error, match="second loader"):
        [(a, b) for a in loader for b in loader]


def test_transforms_and_collate_fn_get_generators_that_the_seed_decides(photos):
    def noise(sample, rng):
        sample["image"] = sample["image"] + rng.normal(size=(3, 4, 4)).astype(np.float32)
        sample["draw"] = rng.random()

    def collate(samples, rng):
        return np.stack([sample["image"] for sample in samples]), rng.random()

    def run(**options):
        loader = sk.DataLoader(photos, 5, transform=["random_crop=4,float32", noise], **options)
        return [*loader, *loader]

    stacked, collated = run(num_workers=0), run(num_workers=0, collate_fn=collate)
    assert len({draw for batch in stacked for draw in batch["draw"]}) == 24
    assert len({draw for _, draw in collated}) == 6
    again = run(num_workers=3, collate_fn=collate)
    for batch, (images, draw), (others, other) in zip(stacked, collated, again, strict=True):
        assert np.array_equal(batch["image"], images) and np.array_equal(images, others)
        assert draw == other


class Mistake(Exception):
    pass


def breaks_here(*_):
    raise Mistake("no good")


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(
    "place", ["dataset", "transform", "map", "collate_fn", "stream", "sampler"]
)
def test_an_exception_keeps_its_type_and_traceback(place, workers):
    def check(sample):
        return breaks_here() if sample["x"] == 37 else sample

    source, options = {
        "dataset": (Made(50, lambda i: check({"x": i})), {}),
        "transform": (numbers(50), {"transform": check}),
        "map": (numbers(50).map(check), {}),
        "collate_fn": (numbers(50), {"collate_fn": lambda samples: [*map(check, samples)]}),
        "stream": ((check({"x": i}) for i in range(50)), {}),
        "sampler": (numbers(50), {"sampler": lambda epoch: breaks_here()}),
    }[place]
    seen = []
    with pytest.raises(Mistake) as caught:
        seen.extend(sk.DataLoader(source, 10, num_workers=workers, **options))
    assert len(seen) == (0 if place == "sampler" else 3)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "breaks_here"
    if place in ("dataset", "transform", "map"):
        assert "sample 37" in caught.value.__notes__[0]


def test_stop_iteration_does_not_pass_for_the_end_of_the_epoch():
    with pytest.raises(sk.Error, match="StopIteration"):
        list(sk.DataLoader(Made(9, lambda i: next(iter([0] * (i < 5))))))


def test_bad_samples_can_be_skipped_but_an_exit_cannot():
    told = []
    source = Made(100, lambda i: breaks_here() if i == 7 else {"x": i})
    loader = sk.DataLoader(source, on_error="skip", on_skip=told.append)
    assert column(loader, "x") == [i for i in range(100) if i != 7]
    assert [(e.index, type(e.__cause__)) for e in told] == [(7, Mistake)]
    with pytest.raises(SystemExit):
        list(sk.DataLoader(Made(100, lambda i: sys.exit() if i == 7 else i), on_error="skip"))


def test_combinators_follow_lists():
    for data in (numbers(10), sk.from_object(Made(10, lambda i: {"x": i}))):
        made = sk.concatenate([data[2:8:2], data.select([9, 0]).repeat(2), numbers(2)])
        made = made.filter(lambda s: s["x"] != 4).map(lambda s: {"x": s["x"] * 10})
        assert column(sk.DataLoader(made, 3), "x") == [20, 60, 90, 0, 90, 0, 0, 10]
        assert data.sliding_windows(3, 4)[1]["x"].tolist() == [4, 5, 6]
        parts = data.random_split([0.7, 0.3])
        assert sorted(s["x"] for part in parts for s in part) == list(range(10))
        pairs = sk.zip(data, {"label": np.arange(10) % 2})
        assert [sorted(part.labels()) for part in pairs.stratified_split([0.8, 0.2])][1] == [0, 1]
        assert len(pairs.filter(lambda s: s["label"], ["label"]).keep_fields("x")) == 5


def test_changes_between_passes_are_seen_at_once():
    values, gain = np.zeros(8), [0]
    sources = ({"x": values}, Made(8, lambda i: {"x": values[i]}))
    loaders = [sk.DataLoader(source, 4) for source in sources]
    loaders += [sk.DataLoader(numbers(8), 4, transform=lambda sample: {"x": gain[0]})]
    for epoch in range(4):
        values[:] = gain[0] = epoch
        assert [column(loader, "x") for loader in loaders] == [[epoch] * 8] * 3
        time.sleep(0.02)
    sources[1].count = 9
    with pytest.raises(sk.Error, match="9 samples now, and had 8"):
        list(loaders[1])


def test_a_temporary_dataset_can_be_iterated():
    assert list(numbers(3).map(lambda sample: int(sample["x"]) + 1)) == [1, 2, 3]


def test_samplers_and_mixtures():
    data = sk.from_arrays(x=np.arange(100), label=np.arange(100) // 90)

    def drawn(sampler):
        return column(sk.DataLoader(data, sampler=sampler), "x")

    assert drawn([5, 3, 5]) == [5, 3, 5]
    assert drawn(lambda epoch, rng: rng.permutation(100)[:5]) == drawn(
        lambda _, rng: rng.permutation(100)[:5]
    )
    assert set(drawn(sk.weighted_sampler([0] * 98 + [1, 2]))) == {98, 99}
    assert 900 < sum(x >= 90 for x in drawn(sk.balanced_sampler(data, 2000))) < 1100
    assert sorted(drawn(sk.random_sampler(replacement=False))) == list(range(100))
    with pytest.raises(sk.Error, match="list of integers"):
        drawn([0.5])
    words = [["a"] * 5, ["b"] * 7]
    loader = sk.DataLoader(sk.mix(words, [3, 1], samples=80), collate_fn=list)
    assert Counter(word for batch in loader for word in batch) == {"a": 60, "b": 20}
    assert [part.samples for part in loader.statistics().mixed] == [60, 20]


def test_sequences_are_padded_grouped_and_packed():
    texts = [{"ids": list(range(1, 2 + i % 9))} for i in range(40)]
    batch = sk.DataLoader(texts, 3, sequences=sk.Sequences({"ids": -1})).peek()
    assert batch["ids"].tolist() == [[1, -1, -1], [1, 2, -1], [1, 2, 3]]
    assert batch["ids_lengths"].tolist() == [1, 2, 3]
    source = sk.from_object(texts, lengths=[len(t["ids"]) for t in texts])
    assert all(
        b["ids"].size <= 20 for b in sk.DataLoader(source, sequences=sk.Sequences(token_budget=20))
    )
    packed = list(sk.DataLoader(iter(texts), 2, sequences=sk.Sequences(pack_length=16)))
    assert sum((b["ids"] > 0).sum() for b in packed) == sum(len(t["ids"]) for t in texts)


def test_several_devices():
    loader = sk.DataLoader(numbers(50), 5, True)
    feed = sk.MultiDeviceIterator(loader, ["cpu"] * 3, tail="keep")
    assert [x for batches in feed for x in column(batches, "x")] == column(loader, "x")
    assert feed.epoch == 1
    first = feed.next(1)
    other = sk.MultiDeviceIterator(loader, ["cpu"] * 3, tail="keep")
    other.load_state_dict(feed.state_dict())
    batches = list(loader)
    assert first["x"].tolist() == batches[1]["x"].tolist()
    assert column(other.next_all(), "x") == column([batches[0], batches[4], batches[2]], "x")


@pytest.mark.parametrize(
    ("options", "kind", "text"),
    [
        ({"batch_size": 0}, sk.Error, "batch size is 0"),
        ({"batch_size": None}, TypeError, "as an integer"),
        ({"views": "8"}, TypeError, "views cannot be '8'"),
        ({"seed": -1}, TypeError, "seed cannot be -1"),
        ({"on_error": "ignore"}, sk.Error, "one of: raise, skip"),
        ({"framework": "tf"}, sk.Error, "one of: numpy"),
        ({"transform": "blur"}, sk.Error, "unknown transform 'blur'"),
        ({"transform": lambda sample: 3}, sk.Error, "must give the dict"),
        ({"device": "tpu"}, sk.Error, "unknown device"),
        ({"collate_fn": list, "views": 2}, sk.Error, "no batcher"),
    ],
)
def test_wrong_settings_are_named(options, kind, text):
    with pytest.raises(kind, match=text):
        sk.DataLoader(numbers(4), **options)


def test_the_stubs_are_those_of_the_module(tmp_path):
    command = [sys.executable, "-m", "nanobind.stubgen", "-q", "-m", "stoker._native"]
    subprocess.run([*command, "-o", tmp_path / "made.pyi"], check=True)
    kept = ROOT / "apps/python/stoker/_native.pyi"
    assert kept.read_text() == (tmp_path / "made.pyi").read_text(), (
        f"run: {' '.join(command)} -o {kept}"
    )
