import gzip
import json
import os
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, default=ROOT / "build")
    parser.addoption("--full", action="store_true")
    parser.addoption("--installed", action="store_true", help="import stoker as pip installed it")


def pytest_configure(config):
    """For this process and those that it starts, `stoker` is the package in the build folder, and
    no S3 client has the developer's keys or looks for an instance's.
    """
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "no_proxy": "127.0.0.1,localhost"}
    if config.getoption("--installed"):
        return
    package = str(config.getoption("--build").resolve() / "python")
    sys.path.insert(0, package)
    os.environ["PYTHONPATH"] = package


def run_python(code, status=0, timeout=60, **options):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == status, done.stderr
    return done


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not item.config.getoption("--full"):
        pytest.skip("needs --full")
    if item.get_closest_marker("real_data") and not FASHION_MNIST.exists():
        pytest.skip("needs the package dataset-fashion-mnist")


@pytest.fixture(scope="session")
def build(request):
    return request.config.getoption("--build").resolve()


class Stoker:
    """Runs the command in a folder of its own, with a cache of its own."""

    def __init__(self, command, folder):
        self.command = command
        self.folder = folder
        self.environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        words = [*self.command, *map(str, arguments)]
        return subprocess.Popen(words, cwd=self.folder, env=self.environment, text=True, **options)

    def run(self, *arguments, status=0):
        with self.start(*arguments) as process:
            out, errors = process.communicate()
        assert process.returncode == status, errors
        return out, errors

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json")[0])

    def error(self, *arguments, status=1):
        out, errors = self.run(*arguments, status=status)
        assert out == ""
        assert errors.startswith("stoker: ")
        assert errors.count("\n") == 1
        return errors


@pytest.fixture
def stoker(build, tmp_path):
    return Stoker([build / "stoker"], tmp_path)


def write_idx(path, array):
    header = bytes([0, 0, 8, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape)
    path.write_bytes(gzip.compress(header + array.astype(np.uint8).tobytes()))


def write_split(folder, name, count, side=8, classes=3):
    """Noise in which the row numbered by the label is bright."""
    random = np.random.default_rng(count)
    labels = np.arange(count) % classes
    images = random.integers(0, 128, (count, side, side))
    images[np.arange(count), labels] += 100
    folder.mkdir(exist_ok=True)
    write_idx(folder / f"{name}-images-idx3-ubyte.gz", images)
    write_idx(folder / f"{name}-labels-idx1-ubyte.gz", labels)
    return images.astype(np.uint8), labels


@pytest.fixture
def toy(tmp_path):
    """Writes the dataset `toy`, and gives the arrays of its splits."""
    folder = tmp_path / "toy"
    return {"train": write_split(folder, "train", 600), "test": write_split(folder, "t10k", 131)}
