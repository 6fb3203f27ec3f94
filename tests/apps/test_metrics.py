"""Metrics beside scikit-learn's, and the files that show a run."""

import csv
import io
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from images import write_classes
from sklearn import metrics
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def predictions(stoker, *arguments):
    return pd.read_csv(io.StringIO(stoker.run("predict", *arguments)[0]))


@pytest.mark.parametrize("classes", [2, 7])
def test_class_metrics(stoker, classes):
    random = np.random.default_rng(0)
    x = random.normal(size=500).round(1)  # So that scores tie.
    y = np.clip(x + random.normal(size=500) + classes / 2, 0, classes - 1).astype(int)
    pd.DataFrame({"x": x, "y": [f"c{n}" for n in y]}).to_csv(stoker.folder / "a.csv", index=False)
    stoker.run("train", "a.csv", "--val", "a.csv", "--epochs", 3, "--out", "run")
    ours = stoker.json("eval", "run", "a.csv", "--top-k", 2)
    rows = pd.DataFrame(stoker.json("predict", "run", "a.csv", "--probabilities")["predictions"])
    shares = rows.filter(like="probability_").to_numpy()
    guesses = shares.argmax(1)
    assert (rows["probability"] == shares.max(1)).all()
    assert ours["confusion"] == metrics.confusion_matrix(y, guesses).tolist()
    scores = metrics.precision_recall_fscore_support(y, guesses, average="macro", zero_division=0)
    assert [ours["precision"], ours["recall"], ours["f1"]] == pytest.approx(scores[:3])
    assert ours["auroc"] == pytest.approx(
        metrics.roc_auc_score(np.eye(classes)[y], shares), abs=1e-3
    )
    assert ours["loss"] == pytest.approx(metrics.log_loss(y, shares.astype(np.float32)), abs=1e-5)
    if classes > 2:
        assert ours["top_k_accuracy"] == metrics.top_k_accuracy_score(y, shares, k=2)


@pytest.mark.parametrize("loss", ["mse", "huber"])
def test_value_metrics(stoker, loss):
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    y = 1000 + 50 * (x + noise / 2)
    pd.DataFrame({"x": x, "y": y}).to_csv(stoker.folder / "a.csv", index=False)
    stoker.run("train", "a.csv", "--val", "a.csv", "--loss", loss, "--out", "run")
    ours = stoker.json("eval", "run", "a.csv")
    guesses = predictions(stoker, "run", "a.csv")["prediction"]
    theirs = [
        f(y, guesses)
        for f in (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    ]
    assert [ours["rmse"], ours["mae"], ours["r2"]] == pytest.approx(theirs, rel=1e-5)
    assert ours["r2"] > 0.7


@pytest.mark.usefixtures("toy")
def test_the_csv_and_tensorboard_have_each_epoch_once(stoker):
    stoker.run("train", "toy", "--epochs", 2, "--out", "run")
    epochs = stoker.json("train", "--resume", "--epochs", 3, "--out", "run")["epochs"]
    rows = list(csv.DictReader((stoker.folder / "run/metrics.csv").open()))
    events = EventAccumulator(str(stoker.folder / "run")).Reload()
    for name in ("train_loss", "val_loss", "val_f1", "data_wait", "learning_rate"):
        expected = pytest.approx([epoch[name] for epoch in epochs], rel=1e-6)
        assert [float(row[name]) for row in rows] == expected
        assert [event.value for event in events.Scalars(f"epoch/{name}")] == expected
    losses = events.Scalars("step/loss")
    assert [event.step for event in losses] == list(range(1, 16))
    first = np.average([event.value for event in losses[:5]], weights=[128] * 4 + [88])
    assert first == pytest.approx(epochs[0]["train_loss"], rel=1e-5)


def test_names_stay_text_in_the_report_and_in_predictions(stoker):
    names = ["<script>alert(1)<", "=a,\"b'&amp;"]
    write_classes(stoker.folder / "<img src=x>", dict.fromkeys(names, 20))
    stoker.run("train", "<img src=x>", "--lr", 0, "--steps", 1, "--out", "run")
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((stoker.folder / "run/report.html").read_text())
    assert set(names) <= {text.strip() for text in texts}
    assert {"svg", "img", "table"} <= dict(tags).keys()
    assert "script" not in dict(tags)
    assert all(attributes.get("src", "data:").startswith("data:") for _, attributes in tags)

    one = next((stoker.folder / "<img src=x>" / names[0]).iterdir())
    rows = predictions(stoker, "run", one, "--probabilities")
    assert rows[[f"probability_{name}" for name in names]].sum(axis=1).tolist() == pytest.approx(
        [1], abs=1e-5
    )
