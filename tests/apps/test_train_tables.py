import csv
import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    size, colour = random.normal(50, 9, 400).round(2), random.choice(["red", "blue", "grey"], 400)
    return pd.DataFrame(
        {
            "id": random.permutation(400),
            "body size": np.where(np.arange(400) % 50 == 7, np.nan, size),
            "colour": np.where(np.arange(400) % 40 == 3, None, colour),
            "note": [f"some words about number {i}" for i in range(400)],
            "seen": pd.to_datetime("2024-01-01")
            + pd.to_timedelta(random.integers(0, 300, 400), "D"),
            "same": 1,
            "kind": np.where((size > 50) ^ (colour == "red"), "odd", "even"),
            "price": size * 100 + 2000 * (colour == "red"),
        }
    )


@pytest.fixture
def train(stoker, tmp_path):
    def train(frame, *flags, name="data.csv", **saving):
        frame.to_csv(tmp_path / name, index=False, **saving)
        out, said = stoker.run("train", name, "--json", "--out", "run", "--overwrite", *flags)
        return json.loads(out)["epochs"][-1], said

    return train


def test_each_decision_is_printed_and_can_be_changed(frame, train):
    frame.loc[:4, "kind"] = None
    last, said = train(frame, "--target", "Kind", "--drop", "price", "--batch-size", 16)
    assert last["val_accuracy"] > 0.85
    for line in [
        "rows with no kind: 5 of 400",
        "316 to train on, 79 held-out",
        "kind: classification",
        "id: set aside: it looks like an id",
        "body size: a number, standardised from",
        "gaps get the mean",
        "colour: 3 categories",
        "note: set aside: it looks like an id or free text",
        "seen: a time",
        "same: set aside: it is constant",
    ]:
        assert line in said
    _, said = train(
        frame, *["--target", "price", "--numeric", "id", "--categorical", "note", "--epochs", "1"]
    )
    assert all(
        text in said for text in ("price: regression", "id: a number", "note: 200 categories")
    )
    frame["stars"] = np.arange(400) % 5
    assert "stars: classification" in train(frame, "--target", "stars", "--epochs", 1)[1]
    assert "val_rmse" in train(frame, "--target", "stars", "--task", "regression", "--epochs", 1)[0]


def test_statistics_come_from_the_training_rows(frame, train, stoker, tmp_path):
    last, _ = train(frame, "--target", "price")
    held = safetensors.numpy.load_file(tmp_path / "run/holdout.safetensors")["index"]
    kept = frame.drop(held)
    table = json.loads((tmp_path / "run/run.json").read_text())["table"]
    assert table["columns"][1]["means"] == pytest.approx([kept["body size"].mean()])
    assert table["columns"][1]["scales"] == pytest.approx([kept["body size"].std(ddof=0)])
    assert table["target"]["mean"] == pytest.approx(kept["price"].mean())
    stoker.run("predict", "run", "data.csv", "--out", "out.csv")
    errors = (pd.read_csv(tmp_path / "out.csv")["prediction"] - frame["price"])[held]
    assert np.sqrt((errors**2).mean()) == pytest.approx(last["val_rmse"], rel=1e-4)
    assert last["val_rmse"] < frame["price"].std() / 2


def test_another_spelling_trains_the_same_model(frame, train, tmp_path):
    train(frame, "--target", "kind", "--epochs", 2)
    clean = (tmp_path / "run/model.safetensors").read_bytes()
    saving = {"sep": ";", "decimal": ",", "na_rep": "NA", "date_format": "%d/%m/%Y"}
    frame.columns = [f" {name.upper()} " for name in frame.columns]
    train(frame, "--target", "kind", "--epochs", 2, encoding="utf-8-sig", **saving)
    assert (tmp_path / "run/model.safetensors").read_bytes() == clean


def test_predict_matches_by_name_and_bears_the_unseen(frame, train, stoker, tmp_path):
    frame.loc[9, "body size"] = -999
    train(frame, "--target", "kind", "--drop", "price", "--missing=-999", "--epochs", 3)
    expected = stoker.json("predict", "run", "data.csv")["predictions"]
    new = frame[["seen", "colour", "body size"]].rename(columns={"body size": "Body_Size"})
    new.assign(extra=["1"] * 399 + ["stray"]).to_csv(tmp_path / "new.csv", index=False)
    new.assign(colour=new["colour"].str.upper()).to_parquet(tmp_path / "new.parquet")
    for name in ("new.csv", "new.parquet"):
        assert stoker.json("predict", "run", name)["predictions"] == expected
    (tmp_path / "odd.csv").write_text("colour,body size,seen\npink,,\n7,1e30,2030-01-01\n")
    rows = stoker.json("predict", "run", "odd.csv")["predictions"]
    assert [(row["row"], 0.5 <= row["probability"] <= 1) for row in rows] == [(0, True), (1, True)]
    (tmp_path / "odd.csv").write_text("colour,body size,seen\nred,big,\n")
    assert "'body size' has 'big', which is no number" in stoker.error("predict", "run", "odd.csv")
    (tmp_path / "odd.csv").write_text("colour,seen\nred,\n")
    assert "no column 'body size'" in stoker.error("predict", "run", "odd.csv")
    assert "would be lost" in stoker.error(
        "predict", "run", "new.csv", "--out", "new.csv", status=2
    )


def test_text_stays_text_in_a_spreadsheet(train, stoker, tmp_path):
    names = ["=1+1", "@sum", "-2+3", "+a", '"a",\nb', "-1.5", "x;=2"]
    frame = pd.DataFrame({"x": [f"c{i % 7}" for i in range(140)], "y": names * 20})
    train(frame, "--batch-size", 16)
    stoker.run("predict", "run", "data.csv", "--out", "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = [row["prediction"] for row in csv.DictReader(file)][:7]
    assert cells == ["'" + name for name in names[:4]] + names[4:]
    assert ',"x;=2",' in (tmp_path / "out.csv").read_text()


def test_a_rare_na_in_the_target_is_asked_about(frame, train, stoker):
    frame.loc[5, "kind"] = "NA"
    assert "1 of 400" in train(frame, "--target", "kind", "--missing", "NA", "--epochs", 1)[1]
    assert "3 classes" in train(frame, "--target", "kind", "--text", "kind", "--epochs", 1)[1]
    assert "row 6 of the data, column 'kind'" in stoker.error(
        "train", "data.csv", "--target", "kind"
    )


def test_groups_are_held_out_together(frame, train, tmp_path):
    frame["patient"] = np.arange(400) // 10
    _, said = train(frame, "--target", "kind", "--group-by", "patient", "--epochs", 1)
    held = safetensors.numpy.load_file(tmp_path / "run/holdout.safetensors")["index"]
    assert "patient: set aside" in said
    assert frame["patient"][held].value_counts().tolist() == [10] * 8


def test_a_folder_with_an_unlabelled_test_file(frame, stoker, tmp_path):
    (tmp_path / "set").mkdir()
    frame[:300].to_csv(tmp_path / "set/train.csv", index=False)
    frame[300:].drop(columns="kind").to_csv(tmp_path / "set/test.csv", index=False)
    frame[["id", "kind"]].to_csv(tmp_path / "set/sample_submission.csv", index=False)
    run = stoker.json("train", "set", "--target", "kind", "--epochs", 1)["run"]
    assert stoker.json("eval", run, "set")["samples"] == 60
    assert stoker.json("predict", run, "set", "--split", "test")["samples"] == 100
    frame[300:].to_csv(tmp_path / "set/valid.csv", index=False)
    again = stoker.json("train", "set", "--weights", run, "--lr", 0, "--epochs", 1)
    assert again["epochs"][0]["val_loss"] == stoker.json("eval", run, "set")["loss"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "say which column to predict"),
        ("--target colours", "no column 'colours'"),
        ("--target same", "only one value"),
        ("--target note", "look like no classes"),
        ("--target kind --task regression", "which is no number"),
        ("--target kind --columns kind,note", "no column is left"),
    ],
)
def test_errors(flags, message, frame, stoker, tmp_path):
    frame.to_csv(tmp_path / "data.csv", index=False)
    assert message in stoker.error("train", "data.csv", *flags.split())


def test_the_runs_spelling_settles_what_a_new_file_leaves_open(frame, train, stoker, tmp_path):
    saving = {"sep": "\t", "decimal": ",", "date_format": "%d/%m/%Y"}
    train(frame[["price", "seen", "kind"]], "--target", "kind", "--epochs", 1, **saving)
    (tmp_path / "open.csv").write_text("price\tseen\n4.514\t01/02/2024\n")
    (tmp_path / "plain.csv").write_text("price,seen\n4514.0,2024-02-01\n")
    assert stoker.json("predict", "run", "open.csv") == stoker.json("predict", "run", "plain.csv")


def test_numbers_stored_as_text_are_numbers(frame, stoker, tmp_path):
    text = frame[["price", "seen", "kind"]].astype(str)
    text.to_parquet(tmp_path / "a.parquet")
    flags = ("train", "a.parquet", "--target", "kind", "--epochs", 1)
    said = stoker.run(*flags)[0]
    assert "price: a number" in said
    assert "seen: a time" in said
    text.loc[7, "price"] = "oops"
    text.to_parquet(tmp_path / "a.parquet")
    assert "'price' has 'oops'" in stoker.error(*flags)
    assert "price: a number" in stoker.run(*flags, "--missing", "oops")[0]
