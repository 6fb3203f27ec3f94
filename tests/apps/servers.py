"""Real servers on loopback: nginx, and SeaweedFS for S3."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest
from conftest import ROOT

KEY_ID, SECRET = "TESTKEY", "a-secret/that+never-shows"


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in sockets]


def eventually(action, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action()
        except (OSError, AssertionError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


class Nginx:
    """Serves `files` at /, and under these prefixes: slow, whole (with no ranges), private (with a
    password), signed (with a query), moved, and flaky (503 while the file `down` is there).
    """

    def __init__(self, folder):
        self.program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
        if self.program is None:
            pytest.skip("needs nginx")
        self.folder, self.files = folder, folder / "files"
        self.files.mkdir()
        self.port, secure = free_ports(2)
        self.url, self.secure_url = f"http://127.0.0.1:{self.port}", f"https://127.0.0.1:{secure}"
        self.certificate = folder / "certificate.pem"
        make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        names = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
        subprocess.run(f"{make} {names}".split(), cwd=folder, check=True, capture_output=True)
        (folder / "users").write_text("ann:{PLAIN}hush-hush\n")
        temporary = "".join(
            f"{kind}_temp_path {folder};"
            for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        )
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid pid; error_log errors; events {{}}
            http {{
              {temporary}
              log_format short '$status $body_bytes_sent $connection $uri';
              access_log log short;
              server {{
                listen 127.0.0.1:{self.port}; listen 127.0.0.1:{secure} ssl;
                ssl_certificate certificate.pem; ssl_certificate_key key.pem;
                root files;
                location /slow/ {{ alias files/; limit_rate 1m; }}
                location /whole/ {{ alias files/; max_ranges 0; }}
                location /private/ {{ alias files/; auth_basic x; auth_basic_user_file users; }}
                location /signed/ {{ alias files/; if ($arg_token != hush-hush) {{ return 403; }} }}
                location ~ ^/moved/(.*) {{ return 302 {self.url}/$1; }}
                location /flaky/ {{ alias files/; if (-f {folder}/down) {{ return 503; }} }}
              }}
            }}""")
        self.start()

    def start(self):
        self.process = subprocess.Popen([self.program, "-p", self.folder, "-c", "nginx.conf"])
        eventually(lambda: socket.create_connection(("127.0.0.1", self.port)).close())

    def stop(self):
        self.process.kill()
        self.process.wait()

    def take_log(self):
        """Each request since the last call, as its status, bytes, connection and path."""
        time.sleep(0.1)
        lines = [line.split(" ", 3) for line in (self.folder / "log").read_text().splitlines()]
        (self.folder / "log").write_text("")
        return [(int(status), int(size), link, path) for status, size, link, path in lines]


@contextmanager
def seaweed(folder):
    """Gives the endpoint of a server with the bucket `data`, and pyarrow's client for it."""
    program = shutil.which("weed", path=f"{ROOT}/build/peers/s3/bin:{os.environ['PATH']}")
    if program is None:
        pytest.skip("needs SeaweedFS, which ./run test installs with micromamba")
    from pyarrow import fs

    keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = "-ip=127.0.0.1 -master.telemetry=false -s3 -s3.port.iceberg=0 -s3.config=s3.json -dir=."
    command = [program, "server", *flags.split(), *(f"-{n}={port}" for n, port in ports.items())]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=50", "-volume.minFreeSpace=0"]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        eventually(lambda: socket.create_connection(("127.0.0.1", ports["s3.port"])).close())
        client = fs.S3FileSystem(
            access_key=KEY_ID,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=endpoint,
            allow_bucket_creation=True,
        )
        eventually(lambda: client.create_dir("data"))
        yield endpoint, client
    finally:
        process.kill()
        process.wait()
