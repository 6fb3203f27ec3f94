"""Stoker's own client, on a real server process."""

import signal
import subprocess
import time

import pytest
from serving import (
    GATHER,
    INT64,
    SYNCHRONIZE,
    TOKEN,
    Client,
    allocate,
    make_certificate,
    operand,
    run,
    serving,
    write,
)


def weights(stoker, name):
    return (stoker.folder / name / "model.safetensors").read_bytes()


def wait_for_checkpoint(process, folder):
    while not list(folder.glob("checkpoints/step-*")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


@pytest.mark.parametrize("tls", [False, True])
def test_the_conformance_table_passes(stoker, tmp_path, tls):
    if tls:
        stoker.environment |= {"STOKER_REMOTE_TOKEN": TOKEN, "STOKER_REMOTE_CA": "cert.pem"}
    with serving(stoker, *(make_certificate(tmp_path) if tls else [])) as server:
        assert server.address.startswith("wss://" if tls else "ws://")
        [device] = stoker.json("devices", "--check", "--device", server.address)["devices"]
    assert device["check"]["passed"] == device["check"]["cases"] > 100


@pytest.mark.parametrize("program", ["tensor", "dataloader", "train"])
def test_it_is_a_device_like_any_other(stoker, build, program):
    with serving(stoker) as server:
        suite = ["--test-suite=device"] if program == "dataloader" else []
        environment = stoker.environment | {"STOKER_TEST_DEVICE": server.address}
        subprocess.run([build / f"{program}_tests", *suite], env=environment, check=True)


def test_each_client_of_a_gpu_has_its_own_stream_and_errors(stoker, toy, build):
    if not (build / "simulator").exists():
        pytest.skip("needs the simulated GPU")
    stoker.environment["LD_LIBRARY_PATH"] = str(build / "simulator")
    train = ["train", "toy", "--model", "mlp", "--steps", 6]
    stoker.run(*train, "--device", "cuda:1", "--out", "local")
    with serving(stoker, "--device", "cuda:1") as server, Client(server.address) as other:
        table, index = operand(0, [1, 1, 1], [1, 1, 1]), operand(1, [1], [1], dtype=INT64)
        gather = run(GATHER, [table, index], [operand(2, [1, 1, 1], [1, 1, 1])], [1, 2, 3])
        other.socket.send(b"".join([*(allocate(i, 8) for i in (1, 2, 3)), write(2, b"\5"), gather]))
        for _ in range(2):  # The first one's memory is given back.
            stoker.run(*train, "--device", server.address, "--out", "served", "--overwrite")
            assert weights(stoker, "served") == weights(stoker, "local")
        assert other.ask(SYNCHRONIZE).startswith("failed: take: the index 5")


def test_the_client_verifies_the_server(stoker, tmp_path):
    (tmp_path / "token").write_text(TOKEN)
    with serving(stoker, "--token-file", "token", *make_certificate(tmp_path)) as server:
        listing = ["devices", "--device", server.address]
        assert "cannot trust" in stoker.error(*listing)
        stoker.environment["STOKER_REMOTE_CA"] = "cert.pem"
        assert "refused the token" in stoker.error(*listing)
        stoker.environment["STOKER_REMOTE_TOKEN"] = TOKEN + "\n"
        stoker.run(*listing)
        assert "wss://" in stoker.error("devices", "--device", server.address.replace("wss", "ws"))
    with serving(stoker, *make_certificate(tmp_path, "DNS:other.invalid")) as server:
        assert "mismatch" in stoker.error("devices", "--device", server.address)
    assert "start 'stoker serve'" in stoker.error("devices", "--device", server.address)


def test_an_address_has_one_spelling(stoker):
    with serving(stoker) as server:
        stoker.environment["STOKER_REMOTE_ADDRESS"] = server.address.upper()
        for name in ("remote", server.address + "/"):
            assert stoker.json("devices", "--device", name)["devices"][0]["name"] == server.address
    for name in ("ws://", "ws://127.0.0.1:65536", "ws://127.0.0.1:1/path", "remote:1"):
        assert "bad address" in stoker.error("devices", "--device", name)
    assert "secret" not in stoker.error("devices", "--device", "ws://me:secret@127.0.0.1:1")


def test_several_clients_get_the_local_weights(stoker, toy):
    train = ["train", "toy", "--model", "cnn", "--epochs", 2, "--dropout", 0.1]
    stoker.run(*train, "--out", "local")
    with serving(stoker) as server:
        clients = {
            resident: stoker.start(
                *train, "--device", server.address, "--resident", resident, "--out", resident
            )
            for resident in ("auto", "off")
        }
        for name, client in clients.items():
            errors = client.communicate()[1]
            assert client.returncode == 0, errors
            assert weights(stoker, name) == weights(stoker, "local")


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_run_outlives_its_server(stoker, toy, tmp_path, blow):
    train = ["train", "toy", "--model", "cnn", "--epochs", 30, "--batch-size", 16]
    stoker.run(*train, "--out", "local")
    stoker.environment["STOKER_REMOTE_TIMEOUT"] = "2"
    with (
        serving(stoker) as server,
        stoker.start(*train, "--device", server.address, "--out", "run") as client,
    ):
        wait_for_checkpoint(client, tmp_path / "run")
        server.send_signal(blow)
        errors = client.communicate(timeout=20)[1]
    assert client.returncode == 1
    assert f"lost {server.address}" in errors
    assert "The last good checkpoint is" in errors
    with serving(stoker) as server:
        stoker.run("train", "--resume", "--out", "run", "--device", server.address)
    assert weights(stoker, "run") == weights(stoker, "local")


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_server_outlives_its_client(stoker, toy, tmp_path, blow):
    with serving(stoker, "--clients", 1, "--silence", 2) as server:
        train = ["train", "toy", "--device", server.address]
        with stoker.start(*train, "--epochs", 10**5, "--out", "run") as client:
            wait_for_checkpoint(client, tmp_path / "run")
            assert "as many clients as it takes" in stoker.error(*train)
            client.send_signal(blow)
            while " left" not in server.stderr.readline():
                pass
            client.kill()
        stoker.run(*train, "--epochs", 1)


def test_a_program_connects_again_once_its_tensors_are_gone(stoker, toy, monkeypatch):
    import numpy as np

    import stoker as package

    monkeypatch.chdir(stoker.folder)

    def first_labels(address):
        loader = package.DataLoader(
            package.open("toy"), 6, device=address, num_workers=0, framework="dlpack"
        )
        return np.from_dlpack(next(iter(loader))["label"], device="cpu").tolist()

    with serving(stoker) as server:
        assert first_labels(server.address) == [0, 1, 2] * 2
    time.sleep(0.2)
    with serving(stoker, listen=server.address.removeprefix("ws://")):
        assert first_labels(server.address) == [0, 1, 2] * 2
