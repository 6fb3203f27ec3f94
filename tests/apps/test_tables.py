"""JSON Lines, Parquet, Arrow and SQLite, and tables of images."""

import json
from datetime import date
from decimal import Decimal

import msgpack
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from formats import columns_of, plain, types_of, write_database
from images import encoded, load, planes, save, scene, write_classes
from pyarrow import feather
from python_package import sk


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, 2)


WRITERS = {
    "a.parquet": lambda table, path: pq.write_table(table, path, row_group_size=2),
    "a.feather": feather.write_feather,
    "a.arrow": write_stream,
}


@pytest.mark.parametrize("name", WRITERS)
def test_column_types(name, tmp_path, capsys):
    table = pa.table(
        {
            "text": ["null", None, "語"],
            "bytes": [b"\0\xff", b"", b"a\0"],
            "kind": pa.array(["x", "y", "x"]).dictionary_encode(),
            "gaps": pa.array([1, 2, None], pa.int16()),
            "big": pa.array([0, 2**63 - 1, 5], pa.uint64()),
            "price": [Decimal("1.25"), Decimal("-0.10"), None],
            "day": [date(1970, 1, 2), date(1969, 12, 31), None],
            "vector": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.float32())),
            "tokens": [[1, 2], [3, 4], [5, 6, 7]],
            "holes": [[], None, [None, 2]],
            "meta": [{"n": 1, "s": "a"}, None, {"n": 3, "s": "c"}],
            "words": [["a"], [], ["b"]],
        }
    )
    path = tmp_path / name
    WRITERS[name](table, path)
    assert plain(columns_of(path)) == {
        "text": ["null", "", "語"],
        **table.select(["bytes", "kind", "gaps", "big", "vector", "tokens"]).to_pydict(),
        "price": [1.25, -0.1, None],
        "day": [864 * 10**8, -864 * 10**8, -(2**63)],
        "holes": [[], [], [None, 2]],
        "meta.n": [1, None, 3],
        "meta.s": ["a", "", "c"],
    }
    assert "unsupported types: words (list of text)" in capsys.readouterr().err
    shapes = {field.name: field.shape for field in sk.open(path).fields}
    assert (shapes["vector"], shapes["tokens"]) == ((2,), (None,))
    with pytest.raises(sk.Error, match="'words' has the unsupported type: list of text"):
        sk.open(path, columns="words")


def test_lists_and_strings_are_converted_whole(stoker, tmp_path):
    table = pa.table(
        {"ids": [[1], [2, 3, 4], []], "s": ["é", "", "long"], "b": [b"\0", b"ab", b""]}
    )
    pq.write_table(table, tmp_path / "a.parquet")
    arrays = load(stoker, "a.parquet", "--batch-size", 1)
    assert arrays["ids"].tolist() == [[1, 0, 0], [2, 3, 4], [0, 0, 0]]
    assert arrays["ids_lengths"].tolist() == arrays["ids_mask"].sum(1).tolist() == [1, 3, 0]
    assert arrays["s"].tolist() == ["é", "", "long"]
    assert (arrays["b"].tolist(), arrays["b_lengths"].tolist()) == (
        [[0, 0], [97, 98], [0, 0]],
        [1, 2, 0],
    )
    stoker.run("convert", "a.parquet", "a.tar", "--no-shuffle")
    assert columns_of(tmp_path / "a.tar", columns=["ids", "s"]) == table.drop("b").to_pydict()


def test_text_goes_through_transforms_skipping_and_sequences(tmp_path):
    table = pa.table({"n": pa.array([1, 2**63, 3], pa.uint64()), "s": ["a", "bb", "ccc"]})
    pq.write_table(table, tmp_path / "a.parquet")
    data = sk.open(tmp_path / "a.parquet")
    assert sk.DataLoader(data, on_error="skip").peek()["s"] == ["a", "ccc"]
    text = data.keep_fields("s")
    assert sk.DataLoader(text, transform=lambda s: {"s": s["s"].upper()}).peek()["s"][2] == "CCC"
    assert sk.DataLoader(text, sequences=sk.Sequences()).peek()["s"][1].tolist() == [98, 98, 0]
    assert sk.DataLoader(text, collate_fn=list).peek()[1] == {"s": "bb"}


@pytest.mark.parametrize("name", WRITERS)
def test_hugging_faces_images_and_class_labels(name, tmp_path, stoker):
    images = [scene(9, 9, i) for i in range(4)]
    save(images[3], tmp_path / "3.png")
    files = [{"bytes": encoded(image), "path": "x"} for image in images[:3]]
    features = {"fine_label": {"names": ["zebra", "ant"], "_type": "ClassLabel"}}
    table = pa.table(
        {"img": [*files, {"bytes": None, "path": "3.png"}], "fine_label": [1, 0, 0, 1]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    WRITERS[name](table, tmp_path / name)
    assert stoker.json("inspect", name)["classes"] == ["zebra", "ant"]
    arrays = load(stoker, name)
    assert np.array_equal(arrays["image"], [*map(planes, images)])
    assert arrays["label"].tolist() == [1, 0, 0, 1]


def test_json_lines(tmp_path, stoker):
    path = tmp_path / "a.jsonl"
    lines = ['{"s": "NA", "n": 1, "o": {"v": [1]}}', "", '{"n": 2, "s": "é", "o": {"v": [2, 3]}}']
    path.write_text("\ufeff" + "\r\n".join(lines))
    assert columns_of(path) == {"s": ["NA", "é"], "n": [1, 2], "o.v": [[1], [2, 3]]}
    path.write_text('{"n": 7, "padding": "0123456789"}\n' * 100_000 + '{"n": 1.5, "late": true}\n')
    assert sk.open(path)[100_000] == {"n": 1.5, "padding": "", "late": 1}
    path.write_text('{"s": "' + "x" * 3_000_000 + '"}\n')
    assert len(sk.open(path)[0]["s"]) == 3_000_000
    for text, message in {
        '{"n": 1}\n' * 200_000 + '{"n": "one"}': "number to string in row 200000",
        '[{"n": 1}]': "is one JSON list",
        '{"n": 1}\n{"n": ' + "[" * 100_000: "line 2 is nested more than 64 deep",
        '{"n": 1}\n{"n": ': "a.jsonl",
    }.items():
        path.write_text(text)
        assert message in stoker.error("inspect", path)


def test_sqlite(tmp_path, stoker):
    path = tmp_path / "odd?name.db"
    script = """
        CREATE TABLE "a ""b""; --" ("x y" REAL, n INTEGER, s TEXT, f BOOLEAN, d DATE, b BLOB);
        CREATE INDEX by_n ON "a ""b""; --" (n);
        INSERT INTO "a ""b""; --" VALUES (0.1 + 0.2, 9, '007', 1, '1970-01-02', x'00ff'),
                                         (2, NULL, 'NA', 0, '1970-01-01', x'');
    """
    write_database(path, script)
    before = path.read_bytes()
    assert plain(columns_of(path)) == {
        "x y": [0.1 + 0.2, 2],
        "n": [9, None],
        "s": ["007", "NA"],
        "f": [True, False],
        "d": [864 * 10**8, 0],
        "b": [b"\0\xff", b""],
    }
    assert plain(columns_of(path, columns="n")) == {"n": [9, None]}
    assert path.read_bytes() == before
    values = "(1), (2), (3), ('many')"
    write_database(
        path, f"PRAGMA journal_mode=WAL; CREATE TABLE t (n INT); INSERT INTO t VALUES {values}"
    )
    assert "choose one with --table" in stoker.error("inspect", path)
    assert "row 4, column 'n': 'many'" in stoker.error("inspect", path, "--table", "t")
    assert [p.name for p in tmp_path.glob("odd*")] == [path.name]


def test_burns_packed_items(tmp_path):
    items = [["a", 1, [0.5, 2]], ["b", 2, [1, 3]]]
    script = "".join(
        f"CREATE TABLE {name} (row_id INTEGER PRIMARY KEY, item BLOB NOT NULL);"
        for name in ("train", "test")
    )
    rows = [("INSERT INTO test (item) VALUES (?)", [msgpack.packb(item)]) for item in items]
    write_database(tmp_path / "a.db", script, rows)
    assert sk.list_splits(tmp_path / "a.db") == ["train", "test"]
    assert columns_of(tmp_path / "a.db", split="test") == {
        "item.0": ["a", "b"],
        "item.1": [1, 2],
        "item.2": [[0.5, 2], [1, 3]],
    }


@pytest.fixture
def listed(tmp_path):
    """Writes images, and gives each one's path and class."""
    write_classes(tmp_path / "set/images", {"cat": 20, "dog": 20})
    paths = sorted((tmp_path / "set").glob("images/*/*"))
    return [(str(path.relative_to(tmp_path / "set")), path.parent.name) for path in paths]


def write_list(path, header, rows):
    path.write_text("\n".join([header, *(",".join(row) for row in rows)]))


def test_a_table_that_names_images_is_an_image_dataset(listed, stoker, tmp_path):
    expected = load(stoker, "set/images")
    for header, rows in {
        "file,species": listed,
        "Path,Label": [(path.replace("/", "\\"), name) for path, name in listed],
        "id,name,class": [(str(i), p[7:], str(int(n == "dog"))) for i, (p, n) in enumerate(listed)],
    }.items():
        write_list(tmp_path / "set/list.csv", header, rows)
        arrays = load(stoker, "set/list.csv")
        assert all(np.array_equal(arrays[name], expected[name]) for name in ("image", "label"))
    write_list(
        tmp_path / "set/metadata.csv", "file_name,caption", [(p, p + "!") for p, _ in listed]
    )
    assert types_of(tmp_path / "set") == {"image": "uint8", "caption": "text"}
    (tmp_path / "set" / listed[5][0]).unlink()
    assert listed[5][0] in stoker.error("bench", "set/list.csv")


def test_training_on_a_table_of_images(listed, stoker, tmp_path):
    rows = [(path, name, f"p{i // 4}") for i, (path, name) in enumerate(listed)]
    write_list(tmp_path / "set/all.csv", "file,kind,patient", rows)
    assert "--target" in stoker.error("train", "set/all.csv")
    flags = ["--target", "kind", "--group-by", "patient", "--batch-size", "8"]
    run = stoker.json("train", "set/all.csv", *flags)["run"]
    assert stoker.json("eval", run, "set/all.csv")["samples"] == 8
    write_list(tmp_path / "set/dogs.csv", "file,kind,patient", rows[20:])
    assert stoker.json("eval", run, "set/dogs.csv")["accuracy"] == 1
    write_list(tmp_path / "set/new.csv", "file", [row[:1] for row in rows])
    predictions = stoker.json("predict", run, "set/new.csv")["predictions"]
    assert [(row["path"], row["prediction"]) for row in predictions] == listed
    one = stoker.run("predict", run, f"set/{listed[-1][0]}")[0]
    assert one.startswith(f"row,path,prediction,probability\n0,set/{listed[-1][0]},dog,")


def test_splits_keep_the_training_classes(listed, tmp_path):
    write_list(tmp_path / "set/train.csv", "file,label", listed)
    write_list(tmp_path / "set/val.csv", "file,label", listed[-1:])
    data = sk.open(tmp_path / "set", "val", format="csv")
    assert (data.classes, data[0]["label"]) == (["cat", "dog"], 1)


def test_images_with_no_label_are_left_out_of_training(listed, stoker, tmp_path):
    write_list(tmp_path / "set/all.csv", "file,label", [(listed[0][0], ""), *listed[1:]])
    assert "images with no label: 1 of 40" in stoker.run("train", "set/all.csv", "--epochs", 1)[1]


def test_files_that_number_their_classes_differently(stoker, tmp_path):
    for i, names in enumerate((["neg", "pos"], ["pos", "neg"])):
        info = json.dumps({"info": {"features": {"label": {"names": names}}}})
        pq.write_table(
            pa.table({"label": [0]}, metadata={"huggingface": info}), tmp_path / f"{i}.pq"
        )
    assert "number their classes differently" in stoker.error("inspect", ".")
