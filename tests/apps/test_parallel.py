"""Training on several devices, and on several ranks under a real mpirun."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import Stoker
from safetensors.numpy import load_file
from serving import serving

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
LOCAL = ["--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo"]
# 600 samples leave a last batch of 5.
TRAIN = ["train", "toy", "--model", "mlp", "--optimizer", "sgd", "--epochs", 3, "--batch-size", 119]
ENDLESS = ["train", "toy", "--model", "mlp", "--epochs", 10**5, "--out", "run"]


@pytest.fixture
def ranks(stoker):
    if not shutil.which("mpirun"):
        pytest.skip("needs Open MPI")

    def launcher(count, *flags):
        launched = Stoker(
            [*MPIRUN, *(flags or LOCAL), "-n", str(count), *stoker.command], stoker.folder
        )
        launched.environment |= {"STOKER_RANK_TIMEOUT": "5", "ASAN_OPTIONS": "detect_leaks=0"}
        return launched

    return launcher


def assert_follows(stoker, run, other):
    found, wanted = (json.loads((stoker.folder / r / "run.json").read_text()) for r in (run, other))
    for epoch, same in zip(found["epochs"], wanted["epochs"], strict=True):
        for key in ("samples", "steps", "train_loss", "val_loss", "val_accuracy", "val_f1"):
            assert epoch[key] == pytest.approx(same[key], rel=1e-4), key
    found, wanted = (load_file(stoker.folder / r / "model.safetensors") for r in (run, other))
    for name, weight in wanted.items():
        np.testing.assert_allclose(found[name], weight, atol=1e-4)


def processes_of(job, folder):
    while not list(folder.glob("checkpoints/step-*")):
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.01)
    return [
        int(pid) for pid in Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
    ]


@pytest.mark.parametrize("count", [2, 3])
def test_ranks_follow_one_process(stoker, ranks, toy, count):
    stoker.run(*TRAIN, "--out", "one")
    out, errors = ranks(count).run(*TRAIN, "--out", "shared", "--json")
    assert json.loads(out)["run"] == "shared"
    assert errors.count("Epoch 1") == 1
    assert f"on {count} ranks" in errors
    assert_follows(stoker, "shared", "one")


def test_devices_follow_one(stoker, toy, build):
    train = [*TRAIN[:-1], 66]  # The last batch is one device's alone.
    stoker.run(*train, "--out", "one")
    with serving(stoker) as server:
        stoker.run(*train, "--out", "three", "--device", f"{server.address}, cpu,{server.address}")
    assert_follows(stoker, "three", "one")
    assert "so it is 120" in stoker.run(*TRAIN, "--device", "cpu,cpu")[0]
    assert "only train takes several" in stoker.error(
        "bench", "toy", "--device", "cpu,cpu", status=2
    )
    if (build / "simulator").exists():
        stoker.environment["LD_LIBRARY_PATH"] = str(build / "simulator")
        stoker.run(*train, "--out", "gpus", "--device", "cuda:0,cuda:1")
        assert_follows(stoker, "gpus", "one")


def test_a_checkpoint_resumes_on_another_number_of_ranks(stoker, ranks, toy):
    train = [*TRAIN[:6], "--batch-size", 119, "--schedule", "constant", "--warmup", 0]
    stoker.run(*train, "--steps", 17, "--out", "one")
    ranks(2).run(*train, "--steps", 4, "--out", "run")
    ranks(3).run("train", "--resume", "--out", "run", "--steps", 8)
    stoker.run("train", "--resume", "--out", "run", "--steps", 11)
    ranks(2).run("train", "--resume", "--out", "run", "--steps", 17)
    found, wanted = (load_file(stoker.folder / r / "model.safetensors") for r in ("run", "one"))
    for name, weight in wanted.items():
        np.testing.assert_allclose(found[name], weight, atol=1e-4)


@pytest.mark.parametrize(
    ("blow", "message"),
    [
        (signal.SIGKILL, "signal 9"),
        (signal.SIGSTOP, "has been silent"),
        (signal.SIGTERM, "Saved step"),
    ],
)
@pytest.mark.parametrize("victim", [0, 1])
def test_the_loss_of_a_rank_ends_the_job(stoker, ranks, toy, tmp_path, blow, message, victim):
    with ranks(2).start(*ENDLESS) as job:
        os.kill(processes_of(job, tmp_path / "run")[victim], blow)
        output = "".join(job.communicate(timeout=40))
    assert job.returncode != 0
    assert message in output
    stoker.run("eval", "run", "toy")


def test_one_ranks_error_ends_the_job(ranks, toy, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/file").touch()
    assert "full is not empty" in ranks(2).run(*TRAIN, "--out", "full", status=1)[1]


def test_processes_that_mpi_did_not_start_are_refused(stoker, ranks, toy):
    stoker.environment |= {
        "WORLD_SIZE": "2",
        "OMPI_MCA_btl": "self",
        "OMPI_MCA_ess_singleton_isolated": "1",
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    assert "start them with mpirun" in stoker.run(*TRAIN, status=1)[1]


@pytest.fixture
def two_hosts(tmp_path):
    """Network namespaces with a cable between them, and a stand-in for ssh that enters them."""
    names = [f"stoker{os.getpid()}{side}" for side in "ab"]

    def ip(words):
        return subprocess.run(["ip", *words.split()], capture_output=True).returncode

    if not shutil.which("ip") or ip(f"netns add {names[0]}") != 0:
        pytest.skip("needs the right to make network namespaces")
    try:
        assert ip(f"netns add {names[1]}") == 0
        assert ip(f"link add wire netns {names[0]} type veth peer wire netns {names[1]}") == 0
        for number, name in enumerate(names, 1):
            for words in (
                f"addr add 10.77.0.{number}/24 dev wire",
                "link set wire up",
                "link set lo up",
            ):
                assert ip(f"-n {name} {words}") == 0
        agent = tmp_path / "enter"
        agent.write_text(
            f"#!/bin/sh\nshift\nexec ip netns exec {names[1]} "
            'unshare --uts sh -c "hostname second; $*"\n'
        )
        agent.chmod(0o755)
        yield [["ip", "netns", "exec", name] for name in names], agent
    finally:
        for name in names:
            ip(f"netns delete {name}")


def test_ranks_on_two_hosts_follow_one_process(stoker, ranks, toy, two_hosts):
    (first, _), agent = two_hosts
    job = ranks(
        2,
        "--host",
        "10.77.0.1,10.77.0.2",
        "--mca",
        "plm_rsh_agent",
        agent,
        "--mca",
        "pml",
        "ob1",
        "--mca",
        "btl",
        "self,tcp",
    )
    job.command = [*first, *job.command]
    job.run(*TRAIN, "--out", "shared")
    stoker.run(*TRAIN, "--out", "one")
    assert_follows(stoker, "shared", "one")


def test_a_device_on_another_host_follows_one(stoker, toy, two_hosts):
    near, far = (Stoker([*host, *stoker.command], stoker.folder) for host in two_hosts[0])
    for side in (near, far):
        side.environment["STOKER_REMOTE_TOKEN"] = "0123456789abcdef"
    train = [*TRAIN[:-1], 118]
    with serving(far, "--insecure-no-tls", listen="10.77.0.2:3000"):
        near.run(*train, "--out", "shared", "--device", "cpu,ws://10.77.0.2")
    stoker.run(*train, "--out", "one")
    assert_follows(stoker, "shared", "one")
