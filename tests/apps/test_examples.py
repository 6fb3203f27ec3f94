import subprocess
import time

import pytest
from conftest import ROOT
from images import write_classes


def test_the_resumable_trainer_ends_the_same_however_it_is_stopped(build, tmp_path):
    def train(name, *steps):
        return subprocess.check_output([build / "resumable_trainer", tmp_path / name, *steps])

    train("unbroken")
    for steps in ("7", "25"):  # The second stops after an epoch's last batch.
        assert train("broken", steps) == b""
    before = (tmp_path / "broken").stat().st_mtime_ns
    with subprocess.Popen([build / "resumable_trainer", tmp_path / "broken"]) as process:
        while (tmp_path / "broken").stat().st_mtime_ns == before and process.poll() is None:
            time.sleep(0.001)
        process.kill()
    assert train("broken") == b"finished 3 epochs\n"
    assert (tmp_path / "broken").read_bytes() == (tmp_path / "unbroken").read_bytes()


@pytest.mark.full
@pytest.mark.real_data
def test_the_libtorch_trainer(build, tmp_path):
    python = build / "peers/pytorch/bin/python"
    if not python.exists():
        pytest.skip("needs micromamba, for LibTorch")
    stoker = [f"-I{build}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-lstoker_loader"]
    source = ROOT / "apps/examples/libtorch_trainer.cpp"
    program = tmp_path / "trainer"
    subprocess.run([python, ROOT / "apps/bench/libtorch.py", source, program, *stoker], check=True)
    assert float(subprocess.check_output([program, "fashion-mnist"]).split()[-1]) > 0.84


def test_fine_tune(build, stoker):
    for part in ("train", "val"):
        write_classes(stoker.folder / "photos" / part, dict.fromkeys("ab", 3))
    stoker.run("train", "photos", "--model", "resnet18", "--steps", 1, "--out", "start")
    command = [build / "fine_tune", "photos", "run", "start/model.safetensors"]
    first, again = (
        subprocess.check_output(command, cwd=stoker.folder, text=True) for _ in range(2)
    )
    assert (first.startswith("Epoch 1/4"), again) == (True, "")
    assert len((stoker.folder / "run/metrics.csv").read_text().splitlines()) == 1 + first.count(
        "Epoch"
    )
    assert "Confusion" in (stoker.folder / "run/report.html").read_text()
