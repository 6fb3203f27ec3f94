"""HTTP, and the disk cache."""

import shutil
import signal
import tarfile
import time

import numpy as np
import pytest
from conftest import run_python
from formats import EXTENSIONS, columns_of, packed, write_numbers
from images import encoded, load, scene, write_classes, write_tar
from python_package import sk
from servers import Nginx, eventually


@pytest.fixture
def web(tmp_path_factory):
    server = Nginx(tmp_path_factory.mktemp("web"))
    yield server
    server.stop()


@pytest.fixture
def big(web):
    """16 MB, in rows that differ."""
    array = np.arange(2_000_000).reshape(-1, 500)
    np.save(web.files / "big.npy", array)
    return array


def digest(stoker, data, *flags):
    return stoker.json("bench", data, "--digest", "--epochs", 1, *flags)["epochs"][0]["digest"]


def entries(stoker):
    return list((stoker.folder / "cache/stoker/stoker-cache-1").glob("?" * 32 + "*"))


def wait_for_entries(stoker, count):
    def check():
        assert len(entries(stoker)) >= count

    eventually(check)


def sent(web):
    return sum(size for _, size, _, _ in web.take_log())


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_each_format_gives_the_local_batches(extension, web, stoker, tmp_path):
    name = f"a b.{extension}"
    expected = write_numbers(web.files / name, 0, 300)
    (web.files / f"{name}.zst").write_bytes(packed((web.files / name).read_bytes(), "zst"))
    local = digest(stoker, web.files / name)
    for path in (name, f"{name}.zst", f"whole/{name}", f"signed/{name}?token=hush-hush"):
        assert digest(stoker, f"{web.url}/{path}", "--no-stream") == local
    assert columns_of(f"{web.url}/{name}", disk_cache_dir=tmp_path) == expected


def test_ranges_are_parallel_and_kept(web, big, stoker):
    url = f"{web.url}/big.npy"
    assert np.array_equal(load(stoker, url)["array"], big)
    assert sent(web) == (web.files / "big.npy").stat().st_size + 1
    digest(stoker, url)
    assert sent(web) == 1
    (web.files / "a.csv").write_text("x\n" + "1234567\n" * 500_000)
    assert stoker.json("inspect", f"{web.url}/slow/a.csv")["samples"] == 500_000
    assert len({connection for _, _, connection, _ in web.take_log()}) >= 7


def test_a_changed_file_is_never_mixed_with_the_old(web, big, tmp_path):
    url = f"{web.url}/big.npy"
    old = sk.open(url, disk_cache_dir=tmp_path)
    assert old[0]["array"][1] == 1
    time.sleep(1.1)  # nginx's tags count seconds.
    np.save(web.files / "big.npy", -big)
    with pytest.raises(sk.SampleError, match="npy was changed while read"):
        old[2000]
    assert sk.open(url, disk_cache_dir=tmp_path)[0]["array"][1] == -1


def test_processes_share_the_cache_and_each_piece_comes_once(web, big, stoker):
    runs = [stoker.start("bench", f"{web.url}/big.npy", "--seed", i) for i in range(4)]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 4
    assert sent(web) == (web.files / "big.npy").stat().st_size + 4


def test_the_cache_keeps_to_its_size(web, big, stoker):
    flags = ("--disk-cache", "4M", "--no-shuffle")
    runs = [stoker.start("convert", f"{web.url}/big.npy", f"{i}.npz", *flags) for i in range(2)]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 2
    assert np.array_equal(np.load(stoker.folder / "1.npz")["array"], big)
    assert 1e6 < sum(entry.stat().st_size for entry in entries(stoker)) < 4e6 + 2**20


def test_a_crash_cannot_poison_the_cache(web, big, stoker):
    with stoker.start("bench", f"{web.url}/slow/big.npy") as run:
        wait_for_entries(stoker, 4)
        run.kill()
    assert np.array_equal(
        load(stoker, f"{web.url}/slow/big.npy", "--shuffle", "--workers", 16)["array"].sum(),
        big.sum(),
    )
    for i, entry in enumerate(entries(stoker)):
        content = entry.read_bytes()
        entry.write_bytes([b"", content[:999], bytes(len(content)), content[1:] + b"x"][i % 4])
    assert digest(stoker, f"{web.url}/slow/big.npy", "--workers", 16) == digest(
        stoker, web.files / "big.npy"
    )


def test_with_no_cache(web, big, stoker, tmp_path):
    local = digest(stoker, web.files / "big.npy")
    assert digest(stoker, f"{web.url}/big.npy", "--disk-cache", "off") == local
    assert not entries(stoker)
    (tmp_path / "file").write_text("")
    _, said = stoker.run("inspect", f"{web.url}/big.npy", "--disk-cache-dir", "file/cache")
    assert said.count("cannot be written to") == 1


def test_the_cache_fronts_a_slow_disk(stoker, tmp_path):
    write_classes(tmp_path / "photos", {"a": 4, "b": 4})
    write_numbers(tmp_path / "a.tfrecord", 0, 9)
    for data, count in (("photos", 8), ("a.tfrecord", 10)):
        assert digest(stoker, data, "--slow-disk") == digest(stoker, data)
        assert len(entries(stoker)) == count
    shutil.copy(tmp_path / "photos/a/0.png", tmp_path / "photos/b/0.png")
    assert digest(stoker, "photos", "--slow-disk") == digest(stoker, "photos")


def test_a_server_in_trouble_is_tried_again(web, big, stoker):
    local = digest(stoker, web.files / "big.npy")
    (web.folder / "down").touch()
    assert "in 4 attempts: the server answers 503" in stoker.error(
        "inspect", f"{web.url}/flaky/big.npy"
    )
    web.take_log()
    assert "answers 404" in stoker.error("inspect", f"{web.url}/none.npy")
    assert len(web.take_log()) == 1
    with stoker.start("bench", f"{web.url}/slow/big.npy", "--digest", "--workers", 16) as run:
        wait_for_entries(stoker, 2)
        web.stop()
        time.sleep(0.5)
        web.start()
        assert local in run.communicate()[0]


def test_leaving_does_not_wait_for_a_lost_server(web, big, tmp_path):
    code = f"""
    import os, stoker
    data = stoker.open("{web.url}/big.npy", disk_cache_dir="{tmp_path}")
    loader = stoker.DataLoader(data, 8, True, timeout=0.3)
    os.kill({web.process.pid}, 9)
    try:
        list(loader)
    except TimeoutError:
        loader.set_epoch(1)  # It waits for the workers, whose retries take 100 s.
        print("left")
    """
    assert run_python(code, timeout=30).stdout == "left\n"


def test_tls_is_verified(web, big, stoker):
    url = f"{web.secure_url}/big.npy"
    assert "certificate" in stoker.error("inspect", url)
    stoker.environment |= {"SSL_CERT_FILE": str(web.certificate), "CURL_CA_BUNDLE": ""}
    assert stoker.json("inspect", url)["samples"] == 4000
    assert "cannot read" in stoker.error("inspect", url.replace("127.0.0.1", "localhost"))
    assert "cannot read" in stoker.error("inspect", f"{web.secure_url}/moved/big.npy")
    assert stoker.json("inspect", f"{web.url}/moved/big.npy")["samples"] == 4000


def test_credentials_reach_no_output_run_or_cache(web, stoker, tmp_path):
    write_numbers(web.files / "a b.csv", 0, 50)
    (web.files / "bad.csv").write_text("x\n1\n2\n3\nfour\n")
    private = web.url.replace("//", "//ann:hush-hush@") + "/private/{}"
    said = ""
    for pattern in (private, web.url + "/signed/{}?token=hush-hush"):
        url = pattern.format("a b.csv")
        said += "".join(stoker.run("train", url, "--target", "b", "--epochs", 1, "--json"))
        said += stoker.error("train", url, "--target", "c") + stoker.error("eval", url, url)
        said += stoker.error("inspect", url, "--split", "test")
        for name in ("bad.csv", "none.csv"):
            with pytest.raises(sk.Error, match=name) as error:
                sk.open(pattern.format(name), disk_cache_dir=tmp_path)
            said += str(error.value)
    said += stoker.error("inspect", web.url.replace("//", "//ann:hush/hush@") + "/a.csv")
    assert "hush" not in said
    for path in tmp_path.rglob("*"):
        assert "hush" not in str(path)
        assert path.is_dir() or b"hush" not in path.read_bytes()


@pytest.fixture
def photos(web):
    """24 MB of shards with no index."""
    files = [encoded(scene(64, 64, i)) + bytes(200_000) for i in range(2)]
    for shard in range(4):
        members = [(f"{i}.png", files[i % 2], f"{i}.cls", b"%d" % (i % 2)) for i in range(30)]
        write_tar(web.files / f"raw-{shard}.tar", {m[k]: m[k + 1] for m in members for k in (0, 2)})
    return f"{web.url}/raw-{{0..3}}.tar"


def test_training_on_an_index_starts_before_the_download_ends(web, stoker, tmp_path):
    write_classes(tmp_path / "photos", {"a": 1500, "b": 1500}, (48, 48))
    files = stoker.json("convert", "photos", web.files / "set.tar", "--shard-size", "6M")
    assert len(files["files"]) > 1
    url = f"{web.url}/set.tar"
    data = sk.open(url, disk_cache_dir=tmp_path / "own")
    assert (len(data), data.classes) == (3000, ["a", "b"])
    data[1500]
    assert sent(web) < files["bytes"] / 3
    assert digest(stoker, url) == digest(stoker, web.files / "set.tar")
    run = stoker.json("train", url, "--steps", 10, "--model", "mlp")
    assert run["epochs"][-1]["val_accuracy"] > 0.9


def test_an_archive_with_no_index_is_streamed(web, photos, stoker, tmp_path):
    stream = sk.open_stream(photos, disk_cache_dir=tmp_path / "own")
    assert sk.DataLoader(stream, 4, num_workers=0).peek()["label"].tolist() == [0, 1, 0, 1]
    assert sent(web) < 6e6
    _, said = stoker.run("bench", photos, "--epochs", 1)
    assert "read as a stream" in said
    assert digest(stoker, photos, "--no-shuffle") == digest(stoker, web.files, "--no-shuffle")
    out, _ = stoker.run(
        "train", photos, "--steps", 3, "--classes", "a,b", "--model", "mlp", "--out", "run"
    )
    assert "a stream to train on" in out
    assert stoker.json("eval", "run", photos)["samples"] == 120
    assert (
        "With --steps and --classes"
        in stoker.run("train", photos, "--epochs", 1, "--model", "mlp")[1]
    )


def test_ctrl_c_ends_a_download(web, stoker):
    (web.files / "a.csv").write_text("x\n" + "1234567\n" * 20_000_000)
    with stoker.start("inspect", f"{web.url}/slow/a.csv") as run:
        wait_for_entries(stoker, 1)
        run.send_signal(signal.SIGINT)
        assert run.wait(5) == 130


def test_a_remote_table_names_only_files_beside_it(web, stoker, tmp_path):
    write_classes(web.files / "set", {"a b": 2})
    write_classes(tmp_path, {"local": 1})
    (web.files / "set/ok.csv").write_text("file,label\na b/0.png,x\na b/1.png,y\n")
    assert digest(stoker, f"{web.url}/set/ok.csv") == digest(stoker, web.files / "set/ok.csv")
    for path in (tmp_path / "local/0.png", "../set/a b/1.png"):
        (web.files / "set/bad.csv").write_text(f"file,label\na b/0.png,x\n{path},y\n")
        assert "is outside the folder" in stoker.error("bench", f"{web.url}/set/bad.csv")


def test_a_redirection_is_followed_once(web, big, stoker):
    assert np.array_equal(load(stoker, f"{web.url}/moved/big.npy")["array"], big)
    assert [status for status, *_ in web.take_log()].count(302) == 1


def test_a_shard_edited_since_its_index_was_written(web, stoker, tmp_path):
    write_classes(tmp_path / "photos", {"a": 20, "b": 20})
    stoker.run("convert", "photos", web.files / "set.tar", "--no-shuffle")
    with tarfile.open(web.files / "set.tar") as tar:
        last = tar.getmembers()[-1]
    with (web.files / "set.tar").open("r+b") as file:
        file.seek(last.offset_data)
        file.write(b"0")
    assert "changed since its .index" in stoker.error("bench", f"{web.url}/set.tar")


def test_the_cache_may_be_deleted_at_any_time(web, big, tmp_path):
    data = sk.open(f"{web.url}/big.npy", disk_cache_dir=tmp_path / "own")
    shutil.rmtree(tmp_path / "own")
    web.take_log()
    assert [data[i]["array"][0] for i in range(2000, 2020)] == big[2000:2020, 0].tolist()
    assert len(web.take_log()) <= 2
