"""Builds the wheel with scikit-build-core, and then copies the system's libraries into it.

They get names of their own there, so they cannot clash with those of conda, PyTorch or Pillow.
"""

import tempfile
from pathlib import Path
from typing import Any

from auditwheel.patcher import ElfPatcher
from auditwheel.repair import repair_wheel
from auditwheel.wheel_abi import analyze_wheel_abi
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


# NVIDIA's take a gigabyte, and come with the toolkit or with PyTorch.
LEFT_OUT = frozenset({"libcublas*", "libcudnn*", "libnccl*"})


def add_libraries(plain: Path, folder: Path) -> None:
    """Auditwheel's command would refuse: no manylinux tag allows GCC 16's C++ runtime."""
    found = analyze_wheel_abi(
        None, None, plain, LEFT_OUT, disable_isa_ext_check=True, allow_graft=True
    )
    repair_wheel(
        found,
        plain,
        [found.policies.highest.name],
        ".libs",
        folder,
        update_tags=False,
        patcher=ElfPatcher.get_patcher("patchelf"),
        strip=True,
        zip_compression_level=6,
    )


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        name: str = build.build_wheel(scratch, config_settings)
        add_libraries(Path(scratch) / name, Path(wheel_directory).resolve())
        return name
