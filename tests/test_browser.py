"""Reports and MLflow's pages in a real browser: on a desktop, on a phone, and in print."""

import io
import os
import re
import signal
import unicodedata
import urllib.request
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlparse

import numpy as np
import pandas as pd
import pypdf
import pytest
from helpers import TINY, finish, free_port, sets
from playwright.sync_api import expect
from sklearn.datasets import load_digits
from study_checks import trials_of, wait_until

pytestmark = pytest.mark.slow
NOISES = {"noise.kind": ["symmetric", "pairflip"], "noise.rate": [0.1, 0.2, 0.3]}
BASE = {key: value for key, value in TINY.items() if not key.startswith("noise.")}
SPACES = {
    "sweep": {"base": TINY, "choices": {"method.name": ["rw", "dws"], "method.alpha": [0.1, 1, 10]}},
    "conditions": {
        "base": BASE,
        "conditions": NOISES,
        "choices": {"method.name": ["ce", "gce", "fl", "rent", "sce"]},
        "seeds": [0, 1],
    },
    "search": {
        "base": TINY | {"train.optimizer": "sgd", "train.epochs": 8, "data.val_fraction": 0.5},
        "choices": {"train.lr": {"low": 0.01, "high": 1e30, "log": True}, "train.weight_decay": "search"},
        "search": {"trials": 40, "start": [{"train.lr": lr} for lr in (0.2, 0.01, 0.02, 0.1, 1e30)]},
    },
}
PROGRAM = (
    f"import noisylab\nfor name, space in {SPACES}.items(): noisylab.Study(space | {{'name': name}}).run(out=name)"
)
FOLDERS = [*SPACES, "fit"]


@pytest.fixture(scope="module")
def home(tmp_path_factory, python, browser):
    home, (x, y) = tmp_path_factory.mktemp("reports"), load_digits(return_X_y=True)
    output = finish(python("-c", PROGRAM, cwd=home), timeout=600)
    (home / "output.txt").write_text(output)
    assert {"pruned", "diverged"} <= set(trials_of(home / "search").status)
    names = np.array(["猫", "犬", "<i>bird</i>", "a class with a very long name indeed", *"efghij"])
    labels = names[np.where(np.arange(len(y)) % 5, y, np.roll(y, 3))]
    pd.DataFrame(x).add_prefix("p").assign(label=labels).to_csv(home / "digits.csv", index_label="id")
    quick = {"search.trials": 2, "search.finalists": 1, "seed": 0, "method.name": "gce"}
    finish(python("-m", "noisylab", "fit", "digits.csv", "--out", "fit", *sets(quick), cwd=home))
    return home


def opened(browser, folder, width=1280):
    page = browser.new_page(viewport={"width": width, "height": 844})
    page.goto((folder / "report.html").as_uri())
    return page


def bare(text):
    """Without the spaces and ligatures that printing changes."""
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))


def rows_of(page):
    return page.locator("body > table > tbody > tr:not(.condition)")


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.parametrize("name", FOLDERS)
def test_the_answer_is_on_the_first_screen_and_nothing_is_out_of_sight(browser, home, name, width):
    page = opened(browser, home / name, width)
    assert page.locator(".answer").first.bounding_box()["y"] < 200
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    is_clipped = "e => e.scrollHeight > e.clientHeight + 1 && getComputedStyle(e).overflowY != 'visible'"
    assert not page.locator("body *").evaluate_all(f"all => all.some({is_clipped})")
    assert page.locator("img[src]").evaluate_all("all => all.every(image => image.naturalWidth > 0)")
    if name != "fit":
        files = [home / name / "tables" / f"{table}.csv" for table in ("results", "paired", "stopped")]
        least = sum(len(pd.read_csv(file)) for file in files if file.exists())
        assert rows_of(page).count() >= least + len(pd.read_csv(home / name / "tables" / "table.csv"))


@pytest.mark.parametrize("name", FOLDERS)
def test_every_row_is_printed(browser, home, name):
    page = opened(browser, home / name)
    printed = bare("".join(sheet.extract_text() for sheet in pypdf.PdfReader(io.BytesIO(page.pdf())).pages))
    rows = [bare(row) for row in rows_of(page).all_inner_texts()]
    rows = [row for row in rows if not re.search("[猫犬]", row)]  # a bare machine has no font for these
    assert len(rows) > 5 and not [row for row in set(rows) if printed.count(row) < rows.count(row)]


@pytest.mark.parametrize("name", FOLDERS)
def test_every_link_resolves_and_every_table_and_figure_has_its_downloads(browser, home, name):
    page = opened(browser, home / name)
    links = [urlparse(link) for link in page.locator("a").evaluate_all("all => all.map(a => a.href)")]
    assert all(Path(link.path).is_file() for link in links if link.scheme == "file")
    assert [link.netloc for link in links if link.scheme != "file"] == ["127.0.0.1:5000"] * (name != "fit")
    assert page.locator("figure:not(:has(.downloads))").count() == 0
    assert page.locator("body > table:not(:has(+ .downloads)):not(:has(+ table))").count() == 0


def test_class_names_are_text_in_the_matrix(browser, home):
    assert {"猫", "<i>bird</i>"} <= set(opened(browser, home / "fit").locator(".matrix tbody th").all_inner_texts())


def test_the_link_to_mlflow_lands_on_the_runs_with_the_winners_first(browser, home, python):
    report, port = opened(browser, home / "sweep"), free_port()
    link, winner = (
        report.get_by_text("Compare the runs").get_attribute("href"),
        report.locator(".answer b").inner_text(),
    )
    assert link in (home / "output.txt").read_text()
    server = python("-m", "noisylab", "ui", "--port", port, cwd=home)

    def answers():
        with suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).status == 200

    try:
        wait_until(answers)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.route(lambda url: urlparse(url).hostname != "127.0.0.1", lambda route: route.abort())
        page.goto(link.replace(":5000", f":{port}"))
        for row in range(3):
            expect(page.locator(f'[row-index="{row}"]').filter(has_text="seed")).to_contain_text(
                f"{winner} |", timeout=90_000
            )
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.communicate()
