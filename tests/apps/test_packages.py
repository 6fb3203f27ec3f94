import os
import shutil
import subprocess

import pytest
from conftest import ROOT, Stoker

pytestmark = pytest.mark.full


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_and_run_the_example(folder, how_to_find, *cmake_flags):
    """A user's project, with a second program that links the loader alone."""
    folder.mkdir()
    shutil.copy(ROOT / "apps/examples/custom_trainer.cpp", folder)
    (folder / "loading.cpp").write_text(
        "#include <stoker/loader.h>\n"
        "int main() { return stoker::DataLoader(stoker::InMemoryDataset<int>({0})).peek()[0]; }\n"
    )
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 4.4)\nproject(mine CXX)\n{how_to_find}\n"
        "add_executable(trainer custom_trainer.cpp)\n"
        "target_link_libraries(trainer stoker::stoker)\n"
        "add_executable(loading loading.cpp)\n"
        "target_link_libraries(loading stoker::loader)\n"
    )
    call("cmake", "-S", folder, "-B", folder / "out", "-G", "Ninja", *cmake_flags)
    call("cmake", "--build", folder / "out", "--target", "trainer", "loading")
    assert "accuracy on new points" in call(folder / "out/trainer")
    call(folder / "out/loading")


@pytest.mark.usefixtures("toy")
@pytest.mark.parametrize("kind", ["install", "deb"])
def test_an_installed_copy_works_away_from_the_checkout(kind, build, tmp_path):
    prefix = tmp_path / "usr"
    if kind == "install":
        call("cmake", "--install", build, "--prefix", tmp_path / "before-a-move")
        (tmp_path / "before-a-move").rename(prefix)
    else:
        call("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path / "packed")
        [package] = (tmp_path / "packed").glob("*.deb")
        assert "libdnnl" in call("dpkg-deb", "--field", package, "Depends")
        call("dpkg-deb", "--extract", package, tmp_path)
    assert str(build) not in call("ldd", prefix / "bin/stoker")
    assert Stoker([prefix / "bin/stoker"], tmp_path).json("train", "toy", "--steps", 2)["epochs"]
    (tmp_path / "a.csv").write_text("a\n1\n")
    assert Stoker([prefix / "bin/stoker"], tmp_path).json("inspect", "a.csv")["samples"] == 1
    [module] = prefix.rglob("libstoker_arrow.so")
    assert str(ROOT) not in call("ldd", module) + call("readelf", "--dynamic", module)
    build_and_run_the_example(
        tmp_path / "mine", "find_package(stoker 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}"
    )

    for header in (prefix / "include").rglob("*.h"):
        for line in header.read_text().splitlines():
            if line.startswith("#include") and header.name != "eigen.h":
                name = line.split()[1].strip('<>"')
                assert "." not in name or (prefix / "include" / name).exists(), (header, name)


def committed_copy(origin):
    """A repository with the working tree as its one commit."""
    files = call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in files.splitlines():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, origin / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    for words in (("init", "-b", "main"), ("add", "."), (*identity, "commit", "-m", "All")):
        call("git", *words, cwd=origin)
    return origin


def test_fetch_content_from_a_git_url(tmp_path):
    origin = committed_copy(tmp_path / "origin")
    build_and_run_the_example(
        tmp_path / "mine",
        "include(FetchContent)\n"
        f"FetchContent_Declare(stoker GIT_REPOSITORY {origin.as_uri()} GIT_TAG main)\n"
        "FetchContent_MakeAvailable(stoker)",
    )


@pytest.mark.usefixtures("toy")
def test_it_runs_on_the_first_x86_64_v3_cpu(build, tmp_path):
    native = Stoker([build / "stoker"], tmp_path).json("train", "toy", "--steps", 1)
    haswell = Stoker(["qemu-x86_64", "-cpu", "Haswell", build / "stoker"], tmp_path)
    emulated = haswell.json("train", "toy", "--steps", 1)
    for key in ("train_loss", "val_loss"):
        assert emulated["epochs"][0][key] == pytest.approx(native["epochs"][0][key], rel=1e-3)


def test_the_conformance_table_on_onednn_3(build):
    onednn = build / "peers/onednn"
    if not onednn.exists():
        pytest.skip("needs micromamba, for oneDNN 3")
    folder = build / "onednn3"
    flags = [f"-DSTOKER_DNNL_INCLUDE={onednn}/include", "-DSTOKER_CUDA=OFF"]
    flags += [f"-DSTOKER_DNNL_LIBRARY={onednn}/lib/libdnnl.so"]
    # It needs the newer libstdc++ that comes with it.
    flags += [f"-DCMAKE_EXE_LINKER_FLAGS=-L{onednn}/lib -Wl,-rpath-link,{onednn}/lib"]
    call("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *flags)
    call("cmake", "--build", folder, "--target", "conformance_tests")
    environment = os.environ | {"LD_LIBRARY_PATH": str(onednn / "lib")}
    assert "libdnnl.so.3" in call("ldd", folder / "conformance_tests", env=environment)
    for limit in ("ALL", "AVX2"):
        call(folder / "conformance_tests", env=environment | {"ONEDNN_MAX_CPU_ISA": limit})
