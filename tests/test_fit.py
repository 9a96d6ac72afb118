"""`fit` and `predict`, on real Ray and MLflow."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import finish, noisy, sets, tiny_checkpoint
from mlflow import MlflowClient
from PIL import Image
from sklearn.datasets import load_digits
from typer.testing import CliRunner

import noisylab
from noisylab.cli import app

CLASSES = np.array(["=1+1", "<b>", "NA", "été", "e", "f", "g", "h", "i", "j"])
QUICK = {"search.trials": 2, "search.finalists": 1, "seed": 0, "method.name": "gce", "train.threads": 1}
SAMPLES = Path(__file__).parent / "models"
WITHOUT_NOISYLAB = """
import sys, torch
print(torch.export.load("fit/model.pt2").module()(torch.load("x.pt")).argmax(dim=1).tolist())
assert "noisylab" not in sys.modules and "transformers" not in sys.modules
"""


def read(path):
    return pd.read_csv(path, keep_default_na=False).map(
        lambda cell: cell.lstrip("'") if isinstance(cell, str) else cell
    )


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, python):
    home, (x, clean) = tmp_path_factory.mktemp("fit"), load_digits(return_X_y=True)
    labels = CLASSES[noisy(clean, 0.3)]
    labels[5] = ""
    table = pd.DataFrame(x / 2).add_prefix("p").assign(ID=[f"@{n}" for n in range(len(x))], Digit=labels)
    table[:1400].to_csv(home / "train.csv", sep=";", decimal=",", index=False)
    table[1400:].assign(Digit=CLASSES[clean[1400:]]).iloc[:, ::-1].to_csv(home / "test.csv", index=False)
    command = ["fit", "train.csv", "--out", "fit", "--label-column", "digit", *sets(QUICK | {"data.test": "test.csv"})]
    return home, command, finish(python("-m", "noisylab", *command, cwd=home)), CLASSES[clean]


def test_the_list_has_every_row_and_finds_the_wrong_labels(fitted):
    home, _, output, clean = fitted
    issues = read(home / "fit" / "label_issues.csv")
    assert list(issues) == ["row", "id", "given_label", "suggested_label", "score", "is_issue"]
    assert sorted(issues.row) == list(range(1400)) and (issues.id == "@" + issues.row.astype(str)).all()
    assert issues.iloc[-1][["row", "given_label", "score"]].tolist() == [5, "", ""] and "no label" in output
    issues, truth = issues[:-1], clean[issues.row[:-1]]
    assert issues.score.astype(float).is_monotonic_decreasing and (issues.suggested_label == truth).mean() > 0.96
    assert (issues.is_issue == (issues.given_label != truth)).mean() > 0.97
    summary = json.loads((home / "fit" / "fit.json").read_text())
    assert summary["noise_rate"] == pytest.approx((issues.given_label != truth).mean(), abs=0.03)
    assert summary["test_accuracy"] > 0.87 and "ce" in set(read(home / "fit/study/trials.csv")["method.name"])


def test_every_figure_says_what_it_is_and_is_the_same_everywhere(fitted):
    home, _, output, clean = fitted
    summary, page = json.loads((home / "fit" / "fit.json").read_text()), (home / "fit" / "report.html").read_text()
    given = read(home / "fit" / "label_issues.csv").given_label
    assert summary["majority_accuracy"] == given.value_counts().max() / 1399
    assert 0.6 < summary["held_out_accuracy"] < 0.72, "30% of the labels that it is measured on are wrong"
    for name in ("held_out_accuracy", "majority_accuracy", "noise_rate", "test_accuracy"):
        assert f"{summary[name]:.1%}" in page and f"{summary[name]:.1%}" in output
    assert "an estimate of clean accuracy" in page
    assert MlflowClient(f"sqlite:///{home}/mlflow.db").get_experiment_by_name("fit train.csv")
    predicted = noisylab.predict(home / "fit", home / "test.csv")
    assert predicted.confidence.mean() == pytest.approx((predicted.predicted_label == clean[1400:]).mean(), abs=0.05)


def test_names_stay_text(fitted):
    page, listed = ((fitted[0] / "fit" / name).read_text() for name in ("report.html", "label_issues.csv"))
    assert "&lt;b&gt;" in page and "><b></" not in page
    assert ",'=1+1," in listed and ",=1+1" not in listed and ",@" not in listed


def test_predict_and_plain_pytorch_agree_with_the_fit(fitted, python):
    home, _, _, clean = fitted
    predicted = noisylab.predict(home / "fit", home / "test.csv", "p.csv").predicted_label
    assert (predicted == clean[1400:]).mean() == json.loads((home / "fit/fit.json").read_text())["test_accuracy"]
    torch.save(torch.tensor(load_digits().data[1400:] / 2).float(), home / "x.pt")
    plain = json.loads(finish(python("-c", WITHOUT_NOISYLAB, cwd=home)).splitlines()[-1])
    classes = json.loads((home / "fit" / "model.json").read_text())["classes"]
    assert [classes[place] for place in plain] == read("p.csv").predicted_label.tolist()


@pytest.mark.thorough
def test_the_same_command_again_keeps_an_edited_list(fitted, monkeypatch):
    monkeypatch.chdir(fitted[0])
    before = Path("fit/label_issues.csv").read_text()
    Path("fit/label_issues.csv").write_text(before + "checked up to here")
    assert "trials done" in CliRunner().invoke(app, fitted[1]).output
    assert Path("fit/label_issues.edited1.csv").read_text().endswith("here")
    assert Path("fit/label_issues.csv").read_text() == before


def test_nothing_of_the_users_is_overwritten(fitted, monkeypatch):
    monkeypatch.chdir(fitted[0])
    Path("theirs").mkdir()
    theirs = {
        "theirs/fit.json": '{"data": "mine.csv"}',
        "theirs/model.pt": "",
        "gap.csv": "\n" + Path("test.csv").read_text(),
    }
    for name, text in theirs.items():
        Path(name).write_text(text)
    refusals = {
        "something that is not a fit": ["fit", "train.csv", "--out", "theirs", "--label-column", "digit"],
        "gap.csv exists": ["predict", "fit", "gap.csv", "--out", "gap.csv"],
        "other data": ["fit", "test.csv", "--out", "fit", "--label-column", "digit"],
        "not a fit": ["fit", "train.csv", "--out", "."],
        "inside the data": ["fit", "home", "--out", "home/fit"],
        "does not hold predictions": ["predict", "fit", "test.csv", "--out", "test.csv"],
        "no readable model": ["predict", "home", "test.csv", "--out", "p.csv"],
        "positive number": ["fit", "train.csv", "--out", "new", "--time-budget", "0"],
        "for studies": ["fit", "train.csv", "--out", "new", "--label-column", "digit", "--set", "noise.kind=pairflip"],
    }
    for message, command in refusals.items():
        result = CliRunner().invoke(app, command)
        assert result.exit_code == 2 and message in result.output, result.output
    assert not Path("new").exists() and all(Path(name).read_text() == text for name, text in theirs.items())


@pytest.mark.parametrize("sample", sorted(path.name for path in SAMPLES.iterdir()))
def test_a_stored_model_predicts_as_it_did(sample):
    predicted = noisylab.predict(SAMPLES / sample, SAMPLES / sample / "inputs.csv")
    pd.testing.assert_frame_equal(
        predicted, pd.read_csv(SAMPLES / sample / "predictions.csv"), check_dtype=False, atol=1e-4
    )


ESTIMATOR = """
import pickle, numpy as np, noisylab
from sklearn.base import clone
from sklearn.datasets import load_digits

images, clean = load_digits().images[:500] / 16, 10 * load_digits().target[:500] - 10
labels = np.where(np.arange(500) % 10 == 0, np.roll(clean, 3), clean)
model = clone(noisylab.Classifier(settings={settings})).fit(images[:400], labels[:400])
model = pickle.loads(pickle.dumps(model))
assert model.classes_.tolist() == list(range(-10, 90, 10)) and model.predict_proba(images[:3]).shape == (3, 10)
assert model.score(images[400:], clean[400:]) > 0.6, model.score(images[400:], clean[400:])
assert (model.label_issues_.sort_values("row").given_label == labels[:400]).all()
"""


@pytest.mark.slow
def test_the_estimator_trains_a_network_on_arrays_and_leaves_no_files(python, tmp_path):
    finish(python("-c", ESTIMATOR.format(settings=QUICK | {"model.name": "cnn", "train.lr": 0.003}), cwd=tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.mark.slow
def test_a_folder_of_pictures_on_frozen_features(python, tmp_path):
    digits = load_digits()
    for n, (image, label) in enumerate(zip(digits.images[:400], noisy(digits.target, 0.1), strict=False)):
        Path(f"pictures/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray((image * 15).astype(np.uint8)).resize((16, 16)).save(f"pictures/{label}/<{n}>.png")
    settings = QUICK | {"data.features": tiny_checkpoint("model"), "data.image_size": 16}
    finish(python("-m", "noisylab", "fit", "pictures", "--out", "fit", *sets(settings), cwd=tmp_path))
    page = Path("fit/report.html").read_text()
    assert "data:image/jpeg" in page and "\\u003e.png" in page and ">.png" not in page
    assert "since there is no test set" in Path("fit/study/report.html").read_text()

    files = sorted(shutil.copytree("pictures/3", Path("new")).iterdir())
    predicted = noisylab.predict("fit", "new")
    assert predicted.id.tolist() == [file.name for file in files] and (predicted.predicted_label == "3").mean() > 0.5
    pixels = np.stack([Image.open(file).convert("RGB") for file in files])
    torch.save(torch.tensor(pixels).permute(0, 3, 1, 2) / 255, "x.pt")
    plain = json.loads(finish(python("-c", WITHOUT_NOISYLAB, cwd=tmp_path)).splitlines()[-1])
    assert np.mean(np.array(plain) == predicted.predicted_label.astype(int)) > 0.9  # features may be in bfloat16
