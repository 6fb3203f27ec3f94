"""A real `stoker serve`, and a client that speaks its protocol by hand."""

import contextlib
import json
import struct
import subprocess

from websockets.sync.client import connect

TOKEN = "0123456789abcdef"
FLOAT32, INT64 = 10, 7
COPY, MATMUL, GATHER = 1, 4, 20
ACKNOWLEDGE, DATA, DONE, FAILURE, GOODBYE = range(1, 6)
KINDS = ["lost", "unauthorised", "version", "busy", "bad request", "out of memory", "failed"]


@contextlib.contextmanager
def serving(stoker, *flags, listen="127.0.0.1:0"):
    with stoker.start("serve", "--listen", listen, "--json", *flags) as server:
        try:
            line = server.stdout.readline()
            assert line, server.stderr.read()
            server.address = json.loads(line)["address"]
            yield server
        finally:
            server.kill()


def make_certificate(folder, name="IP:127.0.0.1"):
    files = [folder / "cert.pem", folder / "key.pem"]
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    extra = ["-addext", f"subjectAltName={name}", "-out", files[0], "-keyout", files[1]]
    subprocess.run([*command.split(), *extra], check=True, capture_output=True)
    return ["--cert", files[0], "--key", files[1]]


def listed(items):
    return struct.pack("<I", len(items)) + b"".join(items)


def allocate(buffer, size):
    return struct.pack("<BQq", 0, buffer, size)


def release(buffer):
    return struct.pack("<BQ", 1, buffer)


def write(buffer, data, offset=0):
    return struct.pack("<BQqI", 2, buffer, offset, len(data)) + data


def read(buffer, size, offset=0):
    return struct.pack("<BQqq", 3, buffer, offset, size)


SYNCHRONIZE = b"\4"


def operand(number, shape, strides, offset=0, dtype=FLOAT32):
    sizes = [listed([struct.pack("<q", x) for x in values]) for values in (shape, strides)]
    return struct.pack("<iB", number, dtype) + b"".join(sizes) + struct.pack("<q", offset)


def run(primitive, inputs, outputs, buffers, parameters=b"", offset=0):
    instruction = bytes([primitive]) + parameters + listed(inputs) + listed(outputs)
    places = [struct.pack("<Qq", buffer, offset) for buffer in buffers]
    return b"\5" + listed([instruction]) + listed(places)


class Client(contextlib.ExitStack):
    def __init__(self, address, protocol="stoker.v1", **options):
        super().__init__()
        self.socket = self.enter_context(
            connect(address, subprotocols=[protocol], proxy=None, **options)
        )
        assert self.socket.recv(10)[0] == 0

    def ask(self, *requests):
        """The bytes of the answer, or the kind of its failure and the text."""
        self.socket.send(b"".join(requests))
        data = b""
        while (reply := self.socket.recv(10))[0] != DONE:
            if reply[0] in (FAILURE, GOODBYE):
                return f"{KINDS[reply[1]]}: {reply[6:].decode()}"
            data += reply[5:]
        return data
