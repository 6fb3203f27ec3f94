"""The package as pip installs it, in a new environment away from the checkout."""

import os
import sys

import pytest
from conftest import ROOT, Stoker
from images import save, scene
from test_packages import call, committed_copy

pytestmark = pytest.mark.full

JOB = """
import stoker

photos = stoker.open("photos")
loader = stoker.DataLoader(photos, 4, True, transform="random_resized_crop=224,flip,normalize")
assert [batch["image"].shape for batch in loader] == [(4, 3, 224, 224)] * 2
loader.load_state_dict(loader.state_dict())
assert stoker.open("table.csv")[0] == {"a": 1, "b": "x"}
print(*{line.split()[-1] for line in open("/proc/self/maps") if ".so" in line})
"""
SYSTEM = (
    "ld-linux",
    "libc.",
    "libm.",
    "libdl",
    "libpthread",
    "librt",
    "libresolv",
    "libutil",
    "libz.",
    "libstdc++",
    "libgcc_s",
)


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_it_does_the_main_job_with_its_own_libraries(route, build, tmp_path):
    for i in range(8):
        save(scene(50, 70, i), tmp_path / "photos" / "ab"[i % 2] / f"{i}.jpg")
    (tmp_path / "table.csv").write_text("a,b\n1,x\n")
    home = tmp_path / "env"
    call(sys.executable, "-m", "venv", home)
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    pip = (home / "bin/python", "-m", "pip")
    if route == "wheel":
        kept = f"--config-settings=build-dir={build / 'wheel'}"
        call(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path / "dist", kept, ROOT, env=clean)
        [target] = (tmp_path / "dist").glob("stoker-*.whl")
    else:
        target = "git+" + committed_copy(tmp_path / "origin").as_uri()
    # The other route compiles the modules that take longest.
    brief = [f"--config-settings=cmake.define.STOKER_{name}=OFF" for name in ("CUDA", "REMOTE")]
    call(*pip, "install", *brief, target, env=clean)

    def loaded_by(code):
        return set(call(home / "bin/python", "-c", code, cwd=tmp_path, env=clean).split())

    without = loaded_by("import numpy, inspect, json, datetime\n" + JOB.splitlines()[-1])
    outside = [
        path
        for path in loaded_by(JOB) - without
        if not path.startswith((str(home), sys.base_prefix + "/lib/python"))
    ]
    assert [path for path in outside if not path.rpartition("/")[2].startswith(SYSTEM)] == []
    [package] = home.glob("lib/*/site-packages/stoker")
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()

    command = Stoker([home / "bin/stoker"], tmp_path)
    command.environment = clean
    assert len(command.json("train", "photos", "--epochs", 2)["epochs"]) == 2
    assert "unknown command" in command.error("other", status=2)
