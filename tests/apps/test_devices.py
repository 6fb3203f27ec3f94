"""`stoker devices`, and the CUDA module on the simulator. None of this says how a real GPU does."""

import shutil
from pathlib import Path

import pytest
from conftest import run_python
from safetensors.numpy import load_file


@pytest.fixture
def simulated(stoker, build):
    if not (build / "simulator" / "libstoker_cuda.so").exists():
        pytest.skip("needs the CUDA Toolkit's headers")
    stoker.environment["LD_LIBRARY_PATH"] = str(build / "simulator")
    return stoker


def test_without_a_driver_it_says_why_cuda_is_unavailable(stoker, build, toy):
    if Path("/dev/nvidiactl").exists():
        pytest.skip("this machine has an NVIDIA driver")
    reason = "no NVIDIA driver" if (build / "libstoker_cuda.so").exists() else "built without it"
    cpu, cuda = stoker.json("devices")["devices"]
    assert (cpu["name"], cpu["usable"], cuda["name"], cuda["usable"]) == (
        "cpu",
        True,
        "cuda",
        False,
    )
    assert 0 < cpu["free_bytes"] <= cpu["total_bytes"]
    assert reason in cuda["problem"]
    assert reason in stoker.error("devices", "--check", "--device", "cuda")
    assert reason in stoker.error("train", "toy", "--device", "cuda")
    assert "--device cuda" not in stoker.run("train", "toy", "--steps", 1)[0]


def test_the_check_runs_the_whole_table(stoker):
    (cpu,) = stoker.json("devices", "--check", "--device", "cpu")["devices"]
    assert cpu["check"]["passed"] == cpu["check"]["cases"] > 300
    assert cpu["check"]["failures"] == []


def test_gpus_are_listed_and_hinted_at(simulated, toy):
    devices = simulated.json("devices")["devices"]
    assert [(d["name"], d["model"], d["total_bytes"]) for d in devices[1:]] == [
        ("cuda:0", "Simulated GPU A", 2**31),
        ("cuda:1", "Simulated GPU B", 2**31),
    ]
    assert "the last GPU is cuda:1" in simulated.error("devices", "--device", "cuda:2")
    lines = simulated.run("train", "toy", "--steps", 1)[0]
    assert "on cpu" in lines
    assert "--device cuda would train on this machine's Simulated GPU A" in lines
    assert "Hint" not in simulated.run("train", "toy", "--steps", 1, "--device", "cpu")[0]


def test_a_build_without_the_module_names_the_gpu_that_it_cannot_use(simulated, build, tmp_path):
    (tmp_path / "lib").mkdir()
    for library in (build / "simulator").glob("lib*.so.*"):
        shutil.copy(library, tmp_path / "lib")
    simulated.environment["LD_LIBRARY_PATH"] = str(tmp_path / "lib")
    gpu = simulated.json("devices")["devices"][1]
    assert (gpu["model"], gpu["usable"]) == ("Simulated GPU A", False)
    assert "built without it" in gpu["problem"]


def test_resident_data_gives_the_cpus_bytes_and_leaves_other_gpus_alone(simulated, toy):
    simulated.environment["SIMULATED_GPU_0_IS_TAKEN"] = "1"
    bench = ("bench", "toy", "--transform", "padded_crop=8:2,flip,normalize", "--digest")
    runs = [
        simulated.json(*bench),
        simulated.json(*bench, "--device", "cuda:1"),
        simulated.json(*bench, "--device", "cuda:1", "--resident", "off"),
        simulated.json(*bench, "--device", "cuda:1", "--resident", "40kB"),
    ]
    assert [run["resident_bytes"] for run in runs] == [0, 600 * (64 + 8), 0, 0]
    assert len({tuple(epoch["digest"] for epoch in run["epochs"]) for run in runs}) == 1


def test_training_follows_the_cpu_and_does_not_depend_on_where_the_data_is(simulated, toy):
    def train(out, *flags):
        result = simulated.json("train", "toy", "--epochs", 2, "--out", out, *flags)
        weights = (simulated.folder / out / "model.safetensors").read_bytes()
        return [epoch["train_loss"] for epoch in result["epochs"]], weights

    losses, weights = train("a", "--device", "cuda")
    assert losses == pytest.approx(train("b")[0], rel=1e-2)
    assert train("c", "--device", "cuda", "--resident", "off") == (losses, weights)
    narrow, other_weights = train("d", "--device", "cuda", "--precision", "bf16")
    assert narrow == pytest.approx(losses, rel=0.1)
    assert other_weights != weights


@pytest.mark.parametrize("model", ["mlp", "cnn"])
def test_bf16_trains_as_well_and_keeps_float32_weights(stoker, toy, model):

    train = ("train", "toy", "--model", model, "--batch-size", 32)
    exact = stoker.json(*train)["epochs"]
    narrow = stoker.json(*train, "--precision", "bf16", "--out", "run")["epochs"]
    assert narrow[0]["train_loss"] != exact[0]["train_loss"]
    assert narrow[0]["train_loss"] == pytest.approx(exact[0]["train_loss"], rel=0.05)
    assert narrow[-1]["val_accuracy"] > 0.97
    weights = load_file(stoker.folder / "run" / "model.safetensors")[
        "0.weight" if model == "cnn" else "1.weight"
    ]
    assert weights.dtype == "float32"
    assert (weights.view("uint32") & 0xFFFF != 0).mean() > 0.99
    evaluated = stoker.json("eval", "run", "toy", "--precision", "bf16")
    assert evaluated["loss"] == pytest.approx(narrow[-1]["val_loss"], rel=1e-4)


def test_dlpack_batches_are_safe_on_the_consumers_stream(simulated, build):
    """The consumer queues a read of each batch and drops it at once, as a training loop does."""
    if not (build / "python").exists():
        pytest.skip("needs a build with STOKER_BUILD_PYTHON")
    code = f"""
    import ctypes as c, numpy as np, stoker

    rows = np.arange(4000, dtype=np.float32).reshape(-1, 1, 2, 2)
    options = dict(batch_size=10, shuffle=True, transform="normalize")
    cuda = c.CDLL("{build}/simulator/libstoker_cuda.so")
    pointer_in = c.pythonapi.PyCapsule_GetPointer
    pointer_in.argtypes, pointer_in.restype = (c.py_object, c.c_char_p), c.POINTER(c.c_void_p)
    stream = c.c_void_p()
    cuda.cudaStreamCreateWithFlags(c.byref(stream), 0)
    expected = [batch["image"] for batch in stoker.DataLoader(dict(image=rows), **options)]
    copies = np.zeros_like(expected)
    for copy, batch in zip(copies, stoker.DataLoader(dict(image=rows), device="cuda", **options)):
        assert batch["image"].__dlpack_device__() == (2, 0)
        capsule = batch["image"].__dlpack__(stream=stream.value)
        data = c.c_void_p(pointer_in(capsule, b"dltensor")[0])
        target = c.c_void_p(copy.ctypes.data)
        assert cuda.cudaMemcpyAsync(target, data, c.c_size_t(160), 2, stream) == 0
        del capsule
    cuda.cudaStreamSynchronize(stream)
    assert np.array_equal(copies, expected)
    assert np.array_equal(batch["image"].numpy(), expected[-1])
    """
    run_python(code, env=simulated.environment)
