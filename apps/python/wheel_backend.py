"""Builds the wheel with scikit-build-core, and then copies the system's libraries into it.

They get names of their own there, so they cannot clash with those of conda, PyTorch or Pillow.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch) / build.build_wheel(scratch, config_settings)
        whole = Path(scratch) / "whole"
        repair = [
            sys.executable,
            "-m",
            "auditwheel",
            "repair",
            "--strip",
            "--wheel-dir",
            str(whole),
            str(plain),
        ]
        # NVIDIA's take a gigabyte, and come with the toolkit or with PyTorch. A process must not
        # have two C++ runtimes, and GCC 16's is newer than any platform tag can say.
        names = ("libcublas", "libcudnn", "libnccl", "libstdc++", "libgcc_s")
        left_out = [f"--exclude={name}*" for name in names]
        subprocess.run([*repair, *left_out], check=True)
        [wheel] = whole.iterdir()
        (Path(wheel_directory) / wheel.name).write_bytes(wheel.read_bytes())
        return wheel.name
