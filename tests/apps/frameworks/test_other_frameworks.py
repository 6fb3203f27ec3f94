"""The examples, and Stoker's arrays in PyTorch, JAX and Hugging Face's hands."""

import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT, run_python
from images import planes, scene
from python_package import sk

torch = pytest.importorskip("torch", reason="runs under --full, in the frameworks' own Python")
EXAMPLES = ROOT / "apps/examples/python"


def example(folder, name, *arguments, launcher=()):
    command = [sys.executable, *launcher, EXAMPLES / name, "toy", *map(str, arguments)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1].split() if done.stdout else []


def test_a_pytorch_loop_resumes_in_mid_epoch(tmp_path, toy):
    example(tmp_path, "resume_pytorch.py", "--checkpoint", "whole.pt")
    for flags in (("--stop-after", 13), ("--stop-after", 7), ()):
        example(tmp_path, "resume_pytorch.py", "--checkpoint", "parts.pt", *flags)
    whole, parts = (torch.load(tmp_path / name) for name in ("whole.pt", "parts.pt"))
    assert whole["optimizer"]["state"][0]["step"] == 30
    torch.testing.assert_close(parts["model"], whole["model"], rtol=0, atol=0)


def test_two_processes_under_torchrun(tmp_path, toy):
    launcher = ("-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1")
    _, accuracy, _, samples, _ = example(tmp_path, "ddp_pytorch.py", launcher=launcher)
    assert (float(accuracy) > 0.95, samples) == (True, "131")


@pytest.mark.parametrize("name", ["train_lightning.py", "train_jax.py"])
def test_an_example_learns(name, tmp_path, toy):
    assert float(example(tmp_path, name)[1]) > 0.95


def test_lightning_resumes_the_loader_in_mid_epoch(tmp_path):
    import lightning

    def fit(steps, checkpoint=None):
        seen = []

        class Recorder(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.weight = torch.nn.Parameter(torch.zeros(()))

            def training_step(self, batch):
                seen.append(batch["x"].tolist())
                return self.weight * 1

            def configure_optimizers(self):
                return torch.optim.SGD(self.parameters())

        saver = lightning.pytorch.callbacks.ModelCheckpoint(
            tmp_path / str(steps), "at{step}", every_n_train_steps=1, save_top_k=-1
        )
        trainer = lightning.Trainer(
            max_steps=steps, logger=False, callbacks=saver, enable_progress_bar=False
        )
        trainer.fit(
            Recorder(),
            sk.DataLoader({"x": np.arange(20)}, 4, True, framework="torch"),
            ckpt_path=checkpoint,
        )
        return seen

    whole = fit(14)
    assert len(set(map(tuple, whole))) == 14
    for step in (3, 5, 7):
        assert fit(13, tmp_path / "14" / f"atstep={step}.ckpt") == whole[step:13]


def test_tensors_are_views_that_outlive_the_loader():
    import jax

    images = np.random.default_rng(0).integers(0, 256, (8, 3, 4, 4), np.uint8)

    def batch(framework, transform="float32"):
        return sk.DataLoader({"image": images}, transform=transform, framework=framework).peek()[
            "image"
        ]

    raw = batch("dlpack")
    address = raw.numpy().ctypes.data
    assert (
        torch.from_dlpack(raw).data_ptr()
        == jax.dlpack.from_dlpack(raw).unsafe_buffer_pointer()
        == address
    )
    assert batch("torch", "channels_last").is_contiguous(memory_format=torch.channels_last)
    for transform in ("float32", "bfloat16", "float16,channels_last"):
        np.testing.assert_allclose(batch("torch", transform).float(), images / 255, atol=0.004)
        np.testing.assert_allclose(
            batch("jax", transform).astype("float32"), images / 255, atol=0.004
        )
    tensor = torch.zeros(4, 2, requires_grad=True)
    data = sk.from_arrays(x=tensor)
    tensor.data[3] = 1
    assert data[3]["x"].tolist() == [1, 1]


def test_pytorchs_datasets_and_samplers_work_in_stokers_loader():
    class Counting(torch.utils.data.IterableDataset):
        def __iter__(self):
            return ((torch.full((2,), i), i) for i in range(5))

    assert [y.tolist() for _, y in sk.DataLoader(Counting(), 3)] == [[0, 1, 2], [3, 4]]
    data = torch.utils.data.TensorDataset(torch.arange(9))
    sampler = torch.utils.data.DistributedSampler(data, 2, 1)
    loader = sk.DataLoader(data, 9, sampler=sampler)
    for epoch in range(2):
        [(values,)] = loader
        assert (sampler.epoch, values.tolist()) == (epoch, list(sampler))


def test_hugging_face_datasets():
    import datasets

    images = [scene(6, 6, i) for i in range(6)]
    features = datasets.Features(
        img=datasets.Image(),
        label=datasets.ClassLabel(names=["z", "a"]),
        grid=datasets.Array2D((2, 2), "int32"),
        text=datasets.Value("string"),
    )
    columns = {
        "img": images,
        "label": [0, 1] * 3,
        "grid": np.arange(24).reshape(6, 2, 2),
        "text": list("abcdef"),
    }
    table = datasets.Dataset.from_dict(columns, features).select([5, 0, 3])
    batch = sk.DataLoader(table).peek()
    assert np.array_equal(batch["image"], [planes(images[i]) for i in (5, 0, 3)])
    assert np.array_equal(batch["grid"], columns["grid"][[5, 0, 3]])
    assert (sk.from_arrow(table).classes, batch["label"].tolist()) == (["z", "a"], [1, 0, 1])
    assert sk.DataLoader(table, collate_fn=lambda rows: [r["text"] for r in rows]).peek() == list(
        "fad"
    )
    doubled = table.with_transform(lambda rows: {"x": [2 * label for label in rows["label"]]})
    assert sk.DataLoader(doubled).peek()["x"].tolist() == [2, 0, 2]


@pytest.mark.parametrize(
    "order", ["stoker, torch, torchvision, PIL.Image", "PIL.Image, torchvision, torch, stoker"]
)
def test_it_imports_beside_torch_and_leaves_its_threads_alone(order, tmp_path, toy):
    code = f"""
    import os
    before = dict(os.environ), os.sched_getaffinity(0)
    import {order}
    torch.set_num_threads(3)
    for batch in stoker.DataLoader("toy", transform="rotate=9,normalize", framework="torch"):
        torch.nn.functional.conv2d(batch["image"], torch.ones(4, 1, 3, 3))
    PIL.Image.new("RGB", (9, 9)).save("a.jpg")
    PIL.Image.open("a.jpg").save("a.tiff", compression="tiff_lzw")
    assert torch.get_num_threads() == 3 and os.sched_getaffinity(0) == before[1]
    assert not [name for name in os.environ.keys() - before[0].keys() if "THREAD" in name]
    """
    run_python(code, cwd=tmp_path)
