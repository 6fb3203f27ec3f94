"""./run's installing, against stand-ins for the system's tools."""

import shutil
import subprocess

import pytest
from conftest import ROOT


@pytest.fixture
def machine(tmp_path):
    """A checkout with nothing built, and a PATH on which only one package is not installed."""
    shutil.copy(ROOT / "run", tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("bash", "dirname", "env", "grep", "readlink", "rm", "touch"):
        (tools / name).symlink_to(shutil.which(name))

    def run(user, missing="libtbb-dev", **scripts):
        scripts |= {"id": f"echo {user}", "cmake": "echo cmake ran"}
        scripts["dpkg_query"] = f'[ "$4" = {missing} ] || echo installed'
        for name, script in scripts.items():
            path = tools / name.replace("_", "-")
            path.write_text(f"#!/bin/sh\n{script}\n")
            path.chmod(0o755)
        done = subprocess.run(
            [tmp_path / "run", "build"], env={"PATH": str(tools)}, capture_output=True, text=True
        )
        return done.returncode, done.stderr + done.stdout

    return run


APT = 'echo "apt-get $*" >&2'


def test_root_installs_what_is_missing_and_says_so_first(machine):
    status, output = machine(0, apt_get=APT, sudo="exit 9")
    assert status == 0
    assert output.startswith("Installing with apt-get: libtbb-dev\n")
    assert "install -y --no-install-recommends libtbb-dev\n" in output


def test_arrow_comes_from_pip_and_the_build_goes_on_without_it(machine):
    status, output = machine(0, apt_get=APT, python3='echo "python3 $*"; exit 1')
    assert status == 0
    assert "build/arrow pyarrow==" in output
    assert "Parquet and Arrow files cannot be read" in output


def test_others_use_sudo(machine):
    status, output = machine(1000, apt_get=APT, sudo='echo "through sudo" >&2; exec "$@"')
    assert status == 0
    assert output.count("through sudo") == 2


def test_without_sudo_it_lists_what_is_needed(machine):
    status, output = machine(1000, apt_get=APT)
    assert status == 1
    assert "As root, run: apt-get install libtbb-dev" in output
    assert "cmake ran" not in output


def test_it_builds_without_what_is_merely_helpful(machine):
    status, output = machine(1000, missing="dataset-fashion-mnist", apt_get=APT)
    assert status == 0
    assert "cmake ran" in output


def test_without_apt_it_lists_everything_and_tries_to_build(machine):
    status, output = machine(0)
    assert status == 0
    assert "install these yourself" in output
    assert "libdnnl-dev" in output
    assert "cmake ran" in output
