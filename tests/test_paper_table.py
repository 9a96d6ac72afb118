"""`noisylab table`, and LaTeX that compiles and fits."""

import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import TINY, drive
from made_up import made_up
from typer.testing import CliRunner

from noisylab import InputError, Study, table
from noisylab.cli import app
from noisylab.reports import tables
from noisylab.reports.latex import to_latex
from noisylab.reports.study_results import StudyResults
from noisylab.storage.study_store import StudyStore

NOISES = {"conditions": {"noise.kind": "symmetric", "noise.rate": [0.2, 0.5]}}
BASELINES = NOISES | {"choices": {"method.name": ["ce", "gce", "sce"]}}
OURS = NOISES | {"choices": {"method.name": "dws", "method.alpha": [1, 10]}}
ACCURACIES = {"ce": [0.50, 0.51, 0.52], "gce": [0.73, 0.68, 0.69], "sce": [0.9, 0.9, None], "dws": [0.70, 0.71, 0.72]}


def scores(config):
    """Validation prefers DWS's alpha of 1, and the test labels would prefer 10."""
    accuracy, alpha = ACCURACIES[config["method.name"]][config["seed"] % 3], config.get("method.alpha") == 10
    return None if accuracy is None else (0.5 - 0.1 * alpha, accuracy + 0.2 * alpha - config["noise.rate"] + 0.2)


def test_two_studies_make_one_table_with_a_tuned_row_per_method():
    folders = made_up("baselines", BASELINES, scores), made_up("ours", OURS, scores)
    result = CliRunner().invoke(app, ["table", *map(str, folders), "--out", "paper"])
    assert result.exit_code == 0 and Path("paper/table.md").read_text() in result.output
    assert Path("paper/table.md").read_text().splitlines()[:6] == [
        "| method | digits, symmetric 20% | digits, symmetric 50% |",
        "| --- | --- | --- |",
        "| CE | 51.0 ± 1.0 | 21.0 ± 1.0 |",
        "| GCE | 70.0 ± 2.6† | 40.0 ± 2.6† |",
        "| SCE | 90.0 ± 0.0 (2 of 3 seeds) | 60.0 ± 0.0 (2 of 3 seeds) |",
        "| DWS | **71.0 ± 1.0** | **41.0 ± 1.0** |",
    ]
    assert pd.read_csv("paper/table.csv").iloc[3].tolist() == ["DWS", "71.0 ± 1.0", "41.0 ± 1.0"]
    assert r"\textbf{\boldmath 71.0 $\pm$ 1.0}" in Path("paper/table.tex").read_text()


def test_without_validation_test_labels_choose_no_row():
    found = table([made_up("ours", OURS | {"base": {"data.val_fraction": 0}}, scores)], "paper")
    assert found.method.tolist() == ["DWS, α = 1", "DWS, α = 10"]


def test_a_variant_or_another_estimator_is_another_row():
    choices = {"method.name": ["ce", "rent"], "method.sigma": [0, 0.1], "transition.name": ["anchors", "dualt"]}
    found = table([made_up("study", {"choices": choices}, lambda _: (0.5, 0.5))], "paper")
    assert found.method.tolist() == ["CE", "SNL", "RENT (anchors)", "RENT (DualT)"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"objective": "best"}, "one reports test accuracy, last 10 epochs, and the other test accuracy, selected"),
        ({"base": {"train.epochs": 5}}, "symmetric 20%, train.epochs is 30 in one, and 5 in the other"),
        ({"base": {"model.name": "linear"}}, "model.name is 'mlp' in one, and 'linear'"),
        ({"base": {"data.train_size": 500}}, "data.train_size is None in one, and 500"),
        ({"seeds": [7, 8]}, "cannot be paired"),
    ],
)
def test_what_is_not_comparable_is_refused_with_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        table([made_up("baselines", BASELINES, scores), made_up("ours", OURS | change, scores)], "paper")
    assert not Path("paper").exists()


def test_studies_of_a_file_that_has_changed_are_not_comparable():
    for name, shift in (("ce", 0), ("gce", 1)):
        np.savez("data.npz", X=np.eye(300), y=(np.arange(300) + shift) % 2)
        drive(
            {"base": TINY | {"data.name": "data.npz", "data.test_size": None, "method.name": name}, "seeds": [0]},
            folder=name,
        )
    with pytest.raises(InputError, match="content has changed"):
        table(["ce", "gce"], "paper")


def test_a_table_is_written_again_unless_someone_has_edited_it():
    table([made_up("baselines", BASELINES, scores)], "paper")
    assert "DWS" in set(table(["baselines", made_up("ours", OURS, scores)], "paper").method)
    Path("paper/table.tex").write_text("mine")
    with pytest.raises(InputError, match=r"table\.tex is yours"):
        table(["baselines"], "paper")
    assert Path("paper/table.tex").read_text() == "mine" and "DWS" in Path("paper/table.md").read_text()


def compile_latex(*texts):
    """In a plain article, whose text is 345 points wide."""
    if not shutil.which("pdflatex"):
        pytest.skip("LaTeX is not installed")
    body = "\n".join(texts)
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}" f"\n{body}\n" r"\end{document}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], capture_output=True)
    log = Path("paper.log").read_text("latin-1")
    assert done.returncode == 0, log[-2000:]
    assert "Overfull" not in log, log[log.index("Overfull") :][:1000]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["baseline_table", "utilization_table"])
def test_the_latex_of_the_widest_studies_compiles_and_fits(name):
    rng = random.Random(0)
    folder = made_up(
        "study", Study(name), lambda _: (0, rng.random()) if rng.random() < 0.97 else None, "paper", {"seed": [0, 1]}
    )
    found, study = table([folder], "paper"), StudyResults(StudyStore.read(folder.absolute()))
    assert found.shape[1] > 13 and found.method.str.endswith(", published").any()
    others = [to_latex([make(study)]) for make in (tables.results_table, tables.paired_table, tables.stops_table)]
    compile_latex(Path("paper/table.tex").read_text(), *others)


@pytest.mark.slow
def test_latex_takes_any_name():
    names = [
        r"a\b{c}$d&e#f^g_h%i~j",
        "[x] <y> |z|",
        "猫と犬 🙂",
        "été Ærø ß ğ α β σ",
        "*" + "W" * 90,
        "line\nbreak\x07",
        '"q"',
    ]
    frame = pd.DataFrame({name: [f"{name} {other}" for other in names] for name in names[:5]})
    compile_latex(to_latex([frame, frame.iloc[:, :2]], caption=" ".join(names)))
