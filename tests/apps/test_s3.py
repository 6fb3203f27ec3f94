import pytest
from formats import EXTENSIONS, columns_of, write_numbers
from images import load, write_classes
from pyarrow import fs
from servers import KEY_ID, SECRET, seaweed
from test_remote import digest


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with seaweed(tmp_path_factory.mktemp("s3")) as found:
        yield found


@pytest.fixture
def upload(server, stoker, tmp_path, monkeypatch):
    """Copies a folder to the prefix of its name, and gives the command the keys."""
    endpoint, client = server
    variables = {"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": KEY_ID, "HOME": str(tmp_path)}
    for name, value in (variables | {"AWS_SECRET_ACCESS_KEY": SECRET}).items():
        stoker.environment[name] = value
        monkeypatch.setenv(name, value)
    return lambda name: fs.copy_files(str(tmp_path / name), f"data/{name}", None, client)


def test_each_format_as_an_object_a_prefix_and_a_pattern(upload, stoker, tmp_path):
    for extension in EXTENSIONS:
        folder = f"é {extension}+=&"
        for i in range(1 if extension == "sqlite" else 3):
            write_numbers(tmp_path / folder / f"part-{i}.{extension}", 50 * i, 50)
        upload(folder)
        for rest in ("", "/", f"/part-0.{extension}", "/part-*"):
            assert digest(stoker, f"s3://data/{folder}{rest}", "--no-stream") == digest(
                stoker, folder + rest
            )
        assert columns_of(f"s3://data/{folder}", disk_cache_dir=tmp_path) == columns_of(
            tmp_path / folder
        )


def test_a_listing_of_several_pages_with_splits_and_classes(upload, stoker, tmp_path):
    write_classes(tmp_path / "photos/train", {"a": 600, "b": 600}, (4, 4))
    write_classes(tmp_path / "photos/val", {"a": 2, "b": 3}, (4, 4))
    (tmp_path / "photos/train/a/.DS_Store").write_text("x")
    upload("photos")
    for split in ("train", "val"):
        assert digest(stoker, "s3://data/photos", "--split", split) == digest(
            stoker, "photos", "--split", split
        )
    assert stoker.json("inspect", "s3://data/photos")["class_counts"] == [600, 600]


def test_keys_and_endpoints_from_files(server, upload, stoker, tmp_path):
    write_numbers(tmp_path / "keys/a.csv", 0, 9)
    upload("keys")
    url = "s3://data/keys/a.csv"
    stoker.environment["AWS_SECRET_ACCESS_KEY"] = "wrong-secret"
    message = stoker.error("inspect", url)
    assert "403 (SignatureDoesNotMatch)" in message
    assert "wrong-secret" not in message
    assert KEY_ID not in message
    del stoker.environment["AWS_ACCESS_KEY_ID"], stoker.environment["AWS_SECRET_ACCESS_KEY"]
    assert "no AWS keys were found" in stoker.error("inspect", url)

    (tmp_path / ".aws").mkdir()
    keys = f"aws_access_key_id={KEY_ID}\r\naws_secret_access_key = {SECRET}\r\n"
    (tmp_path / ".aws/credentials").write_text(f"# mine\n[default]\n{keys}[lab]\n{keys}")
    assert len(load(stoker, url)["a"]) == 9
    stoker.environment["AWS_PROFILE"] = "other"
    assert "no such profile" in stoker.error("inspect", url)
    stoker.environment["AWS_PROFILE"] = "lab"
    services = f"[services own]\ns3 =\n  endpoint_url = {server[0]}\n"
    (tmp_path / ".aws/config").write_text(f"[profile lab]\nservices = own\n{services}")
    # Were the file not read, the request would go to this proxy, and never to AWS.
    stoker.environment |= {"AWS_ENDPOINT_URL": "", "https_proxy": server[0]}
    stoker.run("train", url, "--target", "b", "--epochs", 1)
    for path in (path for name in ("runs", "cache") for path in (tmp_path / name).rglob("*.*")):
        assert SECRET.encode() not in path.read_bytes()
    assert "found no data" in stoker.error("inspect", "s3://data/keys/b.csv")
    assert "NoSuchBucket" in stoker.error("inspect", "s3://nothing/a.csv")
