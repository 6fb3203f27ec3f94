"""What the server does with clients that are not Stoker's, or not well."""

import signal
import socket
import struct
import time

import pytest
from serving import (
    COPY,
    GATHER,
    INT64,
    MATMUL,
    SYNCHRONIZE,
    TOKEN,
    Client,
    allocate,
    make_certificate,
    operand,
    read,
    release,
    run,
    serving,
    write,
)
from websockets.exceptions import ConnectionClosed, InvalidStatus


@pytest.fixture
def server(stoker):
    with serving(stoker, "--memory", "64MB") as started:
        yield started


def status_for(address, **options):
    with pytest.raises(InvalidStatus) as refusal:
        Client(address, **options)
    return refusal.value.response.status_code


def test_beyond_loopback_it_needs_a_token_and_tls(stoker, tmp_path):
    everywhere = ["serve", "--listen", "0.0.0.0:0"]
    assert "needs a token" in stoker.error(*everywhere)
    assert "needs a token" in stoker.error(*everywhere, "--insecure-no-tls")
    assert "needs a token" in stoker.error(*everywhere, *make_certificate(tmp_path))
    (tmp_path / "token").write_text(TOKEN)
    assert "needs TLS" in stoker.error(*everywhere, "--token-file", "token")
    (tmp_path / "token").write_text("short")
    assert "16 to 1,000" in stoker.error("serve", "--token-file", "token")
    (tmp_path / "token").write_text("\n")
    assert "has no token" in stoker.error("serve", "--token-file", "token")
    assert "no PEM file" in stoker.error("serve", "--cert", "token", "--key", "token")


def test_pages_strangers_and_other_versions_are_refused(stoker, tmp_path):
    (tmp_path / "token").write_bytes(f"\ufeff{TOKEN}\r\n".encode())
    right = {"additional_headers": {"Authorization": f"Bearer {TOKEN}"}}
    with serving(stoker, "--token-file", "token", "--clients", 1) as server:
        assert status_for(server.address) == 401
        for token in (TOKEN[:-1], TOKEN + "0", TOKEN.upper()):
            headers = {"Authorization": f"Bearer {token}"}
            assert status_for(server.address, additional_headers=headers) == 401
        assert status_for(server.address, origin="http://127.0.0.1", **right) == 403
        assert status_for(server.address, protocol="stoker.v0", **right) == 426
        port = int(server.address.rsplit(":", 1)[1])
        with socket.create_connection(("127.0.0.1", port)), Client(server.address, **right) as one:
            assert status_for(server.address, **right) == 503
            assert one.ask(SYNCHRONIZE) == b""
        server.send_signal(signal.SIGINT)
        assert server.wait(15) == 0
        assert TOKEN[:-1] not in server.stderr.read()


def test_clients_see_nothing_of_each_other(server):
    with Client(server.address) as owner, Client(server.address) as other:
        assert owner.ask(allocate(7, 4), write(7, b"mine"), read(7, 4)) == b"mine"
        for request in (read(7, 4), write(7, b"gone") + SYNCHRONIZE):
            assert other.ask(request) == "bad request: this client has no buffer 7"
        assert other.ask(release(7), allocate(7, 4), read(7, 4)) == bytes(4)
        assert owner.ask(read(7, 4)) == b"mine"

        for size in (5, 4099, 1 << 20):
            owner.ask(allocate(8, size), write(8, b"x" * size), release(8), SYNCHRONIZE)
            assert owner.ask(allocate(8, size), read(8, size), release(8)) == bytes(size)
            for offset in (0, 2):
                owner.ask(allocate(8, size), write(8, b"x" * size), release(8), SYNCHRONIZE)
                found = owner.ask(
                    allocate(8, size), write(8, b"y", offset), read(8, size), release(8)
                )
                assert found == bytes(offset) + b"y" + bytes(size - offset - 1)


ROW = operand(0, [4], [1])
TARGET = operand(1, [4], [1])
SQUARE = operand(0, [1, 2, 2], [4, 2, 1])
INDEX = operand(2, [1], [1], dtype=INT64)
TABLE = operand(0, [1, 4, 1], [4, 1, 1])


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        (write(1, b"12345", 12), "bad request: 5 bytes from 12 on are outside a buffer of 16"),
        (write(1, b"1", -1), "bad request: 1 bytes from -1"),
        (allocate(1, 4), "bad request: the buffer id 1 is taken"),
        (allocate(9, -1), "bad request: no buffer has -1 bytes"),
        (allocate(9, 65_000_000), "out of memory"),
        (run(COPY, [operand(0, [4], [2])], [TARGET], [1, 2]), "bad request: Copy reaches byte 28"),
        (run(COPY, [operand(0, [4], [1], 1)], [TARGET], [1, 2]), "bad request: Copy reaches"),
        (run(COPY, [operand(0, [4], [-1], 3)], [TARGET], [1, 2]), "bad request: no tensor"),
        (run(COPY, [operand(0, [4], [1 << 62])], [TARGET], [1, 2]), "bad request: no tensor"),
        (run(COPY, [operand(0, [1 << 40], [0])], [TARGET], [1, 2]), "bad request: no tensor"),
        (run(COPY, [operand(0, [3], [1])], [TARGET], [1, 2]), "bad request: Copy has operands of"),
        (run(COPY, [ROW], [TARGET], [1, 2], offset=1), "bad request: Copy has a misaligned"),
        (run(COPY, [ROW], [TARGET], [1]), "bad request: Copy has an operand with no buffer"),
        (
            run(MATMUL, [SQUARE, SQUARE], [TARGET], [1, 2], b"\0\0"),
            "bad request: MatMul has float32 [4]",
        ),
        (run(MATMUL, [SQUARE, SQUARE], [SQUARE], [1], b"\0\0"), "bad request: MatMul writes over"),
        (
            write(3, struct.pack("<q", 4))
            + run(GATHER, [TABLE, INDEX], [operand(1, [1, 1, 1], [1, 1, 1])], [1, 2, 3]),
            "failed: take: the index 4 is outside an axis of size 4",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_a_typed_error_and_the_client_goes_on(server, request_, answer):
    with Client(server.address) as client:
        client.ask(*(allocate(i, 16) for i in (1, 2, 3)), write(1, b"abcd" * 4), SYNCHRONIZE)
        assert client.ask(request_, SYNCHRONIZE).startswith(answer)
        assert client.ask(run(COPY, [ROW], [TARGET], [1, 2]), read(2, 16)) == b"abcd" * 4


def test_a_malformed_or_oversized_message_ends_that_client_alone(server):
    with Client(server.address) as bystander:
        bystander.ask(allocate(1, 2), write(1, b"ok"), SYNCHRONIZE)
        too_deep = run(COPY, [operand(0, [1] * 9, [1] * 9)], [TARGET], [1, 2])
        for message in (b"\xff", allocate(1, 4)[:-1], b"\5\xff\xff\xff\xff", too_deep):
            with Client(server.address) as client:
                assert client.ask(message).startswith("bad request: a message")
        with Client(server.address) as client, pytest.raises(ConnectionClosed) as closed:
            client.ask(bytes((16 << 20) + 1))
        assert closed.value.rcvd is None or closed.value.rcvd.code == 1009
        assert bystander.ask(read(1, 2)) == b"ok"


def test_what_a_client_held_is_free_once_it_leaves(stoker):
    with serving(stoker, "--memory", "1000GB") as server, Client(server.address) as second:
        most = allocate(1, 900 * 10**9)  # It takes no memory until it is used.
        with Client(server.address) as first:
            assert first.ask(most, SYNCHRONIZE) == b""
            assert "left by the other clients" in second.ask(most, SYNCHRONIZE)
        while " left" not in server.stderr.readline():
            pass
        assert second.ask(most, SYNCHRONIZE) == b""


def test_an_idle_client_is_dropped(stoker):
    with serving(stoker, "--idle", 0.3) as server, Client(server.address) as client:
        start = time.monotonic()
        assert b"asked for nothing for 0.3 s" in client.socket.recv(10)
        assert time.monotonic() - start > 0.2
