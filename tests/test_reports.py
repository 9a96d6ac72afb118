"""Stored folders keep opening, and reports tell the truth about them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import finish

from noisylab import InputError, load_trained, report
from noisylab.reports.formats import to_csv, to_markdown
from noisylab.reports.latex import to_latex
from noisylab.storage.study_store import StudyStore

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(params=sorted(path.name for path in SAMPLES.iterdir()))
def study(request, tmp_path):
    return shutil.copytree(SAMPLES / request.param, tmp_path / "study")


def edit_record(study, change):
    stored = json.loads((study / "study.json").read_text())
    change(stored)
    (study / "study.json").write_text(json.dumps(stored))


def test_a_stored_study_opens_whole(study):
    before = pd.read_csv(study / "summary.csv").rename(columns={"val_score_mean": "objective_mean"})
    page = report(study).read_text()
    pd.testing.assert_frame_equal(pd.read_csv(study / "summary.csv")[before.columns], before)
    assert "data:image/png" in page and "http" not in page.replace("base64", "").split("data:image")[0]
    record = StudyStore.read(study)
    for key in record.entries:
        method, examples = load_trained(record.trial(key).path)
        batch = next(examples.in_order())
        accuracy = (method(batch.x).argmax(dim=1) == batch.y).float().mean().item()
        assert accuracy == pytest.approx(record.trial(key).read().rows[-1]["train_acc"], abs=0.02)


def test_a_later_format_is_refused(study):
    edit_record(study, lambda stored: stored.update(format=99))
    with pytest.raises(InputError, match="has format 99"):
        report(study)


def test_paired_differences_and_their_interval(study):
    from scipy import stats

    report(study)
    scores = pd.read_csv(study / "trials.csv").pivot(index="seed", columns="method.name", values="test_acc_last10")
    low, high = 100 * pd.Series(stats.ttest_rel(scores.rent, scores.ce).confidence_interval())
    (row,) = pd.read_csv(study / "tables" / "paired.csv").to_dict("records")
    assert row["95% interval"].lstrip("'") == f"{low:+.1f} to {high:+.1f}"
    assert row["wins"] == f"{(scores.rent > scores.ce).sum()} of 2"


def test_users_text_stays_text(study):
    hostile = r"=<b>$\x$_%|"

    def rename(stored):
        stored["space"]["description"] = hostile
        for trial in stored["trials"]:
            trial["choice"]["method.name"] = hostile + trial["choice"]["method.name"]

    edit_record(study, rename)
    assert "=<b>" not in report(study).read_text()
    table = pd.DataFrame({"name": [hostile], "gap": ["-1.5"]})
    assert to_csv(table).splitlines()[1] == f"'{hostile},-1.5"
    assert r"=\<b\>$\\x$\_%\|" in to_markdown(table)
    assert r"=\textless{}b\textgreater{}\$\textbackslash{}x\$\_\%\textbar{}" in to_latex([table])


def test_a_report_needs_neither_torch_nor_ray(study, python, tmp_path):
    imported = finish(python("-X", "importtime", "-m", "noisylab", "report", study, cwd=tmp_path))
    assert not any(f" {name}\n" in imported for name in ("torch", "ray", "mlflow"))
