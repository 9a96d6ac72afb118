import re
import runpy
import shlex

import pandas as pd
import pytest
import yaml
from helpers import DOCS, blocks, finish
from sklearn.datasets import load_digits
from typer.testing import CliRunner

from noisylab import Study
from noisylab.cli import app
from noisylab.methods import METHODS
from noisylab.transition import TRANSITIONS


def test_the_reference_is_what_the_registries_say():
    assert (DOCS / "reference.md").read_text("utf-8") == runpy.run_path(DOCS / "generate.py")["reference"]()


def test_the_methods_page_covers_every_name():
    page = "".join((DOCS / name).read_text("utf-8") for name in ("methods.md", "baselines.md"))
    assert not [name for name in (*METHODS, *TRANSITIONS) if f"`{name}`" not in page]


def test_the_example_spaces_resolve():
    spaces = blocks("spaces.md", "yaml")
    assert len(spaces) >= 3 and all(Study(yaml.safe_load(space)).plan().samples for space in spaces)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_links_lead_somewhere():
    for page in (*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            assert not anchor or anchor in anchors(target), (page.name, anchor)


@pytest.mark.thorough
def test_every_study_command_in_the_docs_resolves(monkeypatch):
    monkeypatch.setattr("noisylab.scheduling.cost.TIMING_SECONDS", 0)
    exec(blocks("own-data.md", "python")[0], {})
    text = "".join(page.read_text("utf-8") for page in (*DOCS.glob("*.md"), DOCS.parent / "README.md"))
    commands = set(re.findall(r"^    python -m studies\.([a-z][^#\n]*)", text.replace("\\\n", ""), re.MULTILINE))
    assert len(commands) > 8
    for command in commands:
        result = CliRunner().invoke(app, ["study", *shlex.split(command), "--dry-run"])
        assert result.exit_code == 0, (command, result.output)


@pytest.mark.slow
def test_the_tutorial_runs_as_written(python, tmp_path):
    (prepare, program), commands = blocks("own-data.md", "python"), "".join(blocks("own-data.md", "sh"))
    finish(python("-c", prepare, cwd=tmp_path))
    for command in commands.splitlines():
        finish(python("-m", *shlex.split(command), cwd=tmp_path))
    issues = pd.read_csv("fit/label_issues.csv")
    assert (issues.row[issues.is_issue] % 5 == 0).mean() > 0.85 and issues.is_issue.sum() > 220
    assert (pd.read_csv("mended.csv").digit == load_digits().target[:1400]).mean() > 0.97
    check = "assert labels == pd.read_csv('predictions.csv', dtype=str).predicted_label.tolist()"
    finish(python("-c", f"{program}\n{check}\nassert classifier.score(X, y) > 0.85", cwd=tmp_path))
