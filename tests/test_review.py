"""From a fit through its review in a real browser to mended data."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import noisy, tiny_checkpoint
from PIL import Image
from playwright.sync_api import expect
from sklearn.datasets import make_blobs
from typer.testing import CliRunner

import noisylab
from noisylab.cli import app

pytestmark = pytest.mark.slow
QUICK = {"search.trials": 1, "method.name": "ce", "train.epochs": 8, "validation.score": "plain"}
CLASSES = np.array(["=1+1", "<b>猫", 'a, "b"'])
MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--"
COUNT = 360
POINTS, CLEAN = make_blobs(COUNT, centers=8 * np.eye(3), random_state=0)
GIVEN = CLASSES[noisy(CLEAN, 0.25)]


def pictures():
    for n, (point, label) in enumerate(zip(POINTS, GIVEN, strict=True)):
        Path("data", label).mkdir(parents=True, exist_ok=True)
        values = 40 + 15 * point + np.random.default_rng(n).normal(0, 20, (16, 24, 3))
        Image.fromarray(values.clip(0, 255).astype(np.uint8)).save(Path("data", label, f"<i>{n}.png"))
    return "data", {"data.features": tiny_checkpoint("model"), "data.image_size": 16}


def rows():
    table = pd.DataFrame(POINTS.round(3), columns=["x<i>", "u", "v"]).assign(id=[f"{MARKUP}{n}" for n in range(COUNT)])
    table.assign(label=GIVEN).to_csv("data.csv", sep=";", decimal=",", index=False)
    return "data.csv", {}


def texts():
    words, rng = (
        np.array([["match", "goal", "team"], ["bank", "price", "share"], ["rain", "wind", "cloud"]]),
        np.random.default_rng(0),
    )
    said = [f"{' '.join(rng.choice(words[topic], 8))} {n} {MARKUP}" for n, topic in enumerate(CLEAN)]
    pd.DataFrame({"text": said, "label": GIVEN}).to_json("data.jsonl", orient="records", lines=True)
    return "data.jsonl", {"data.text_encoder": "none"}


def cells_of(path):
    """A list per example, which ends in its label."""
    if Path(path).is_dir():
        return sorted([file.name, file.read_bytes(), file.parent.name] for file in Path(path).glob("*/*"))
    if path.endswith(".csv"):
        return pd.read_csv(path, sep=";", dtype=str).to_numpy().tolist()
    return [list(json.loads(line).values()) for line in Path(path).read_text().splitlines()]


def opened(browser, report):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request))
    page.goto(Path(report).absolute().as_uri())
    return page, faults


def listed(page):
    return [int(row) for row in page.locator(".card").evaluate_all("all => all.map(card => card.dataset.row)")]


@pytest.mark.parametrize("seed", range(4))
def test_a_few_hundred_texts_need_no_encoder_to_show_their_wrong_labels(seed):
    data, settings = texts()
    settings |= {"seed": seed, "search.seed": 1000 + seed}
    flagged = noisylab.fit(data, "fit", settings=settings, track=False).issues.sort_values("row").is_issue
    assert (flagged != (CLASSES[CLEAN] != GIVEN)).sum() <= 8


@pytest.mark.parametrize("kind", [pictures, rows, texts])
def test_a_review_ends_in_mended_data(browser, kind, monkeypatch):
    monkeypatch.setattr("noisylab.fitting.review.EMBEDDED_BYTES", 20_000)
    data, settings = kind()
    issues = noisylab.fit(data, "fit", settings=QUICK | settings, track=False).issues.set_index("row")
    flagged, (page, faults) = issues[issues.is_issue], opened(browser, "fit/report.html")
    reached = listed(page)
    while page.locator("#next").is_enabled():
        page.click("#next")
        reached += listed(page)
    assert reached == flagged.index.tolist() and len(reached) > 60
    assert page.locator(".card").first.locator(".why li").count() == 5
    if kind is pictures:
        page.locator(".card .picture").first.click()
        assert page.locator("#large img").bounding_box()["width"] > 400
        page.keyboard.press("Escape")
        page.wait_for_function("[...document.querySelectorAll('.card img')].every(image => image.naturalWidth == 24)")
    else:
        expect(page.locator(".card").first).to_contain_text(MARKUP)

    names = page.locator(".card .relabel").first.locator("option").all_inner_texts()[1:]
    page.select_option("#given", str(names.index("<b>猫")))
    first = listed(page)
    assert first == flagged.index[flagged.given_label == "<b>猫"].tolist()[:20]
    for key in ("a", "k", "d", "d", "u", "ArrowRight"):
        page.keyboard.press(key)
    third = next(name for name in names if name not in ("<b>猫", flagged.suggested_label[first[4]]))
    page.locator(".card.current .relabel").select_option(label=third)
    decided = {first[0]: flagged.suggested_label[first[0]], first[1]: "<b>猫", first[2]: "", first[4]: third}
    page.select_option("#given", str(names.index('a, "b"')))
    page.select_option("#suggested", str(names.index("=1+1")))
    page.click("#accept-rest")
    decided |= dict.fromkeys(
        flagged.index[(flagged.given_label == 'a, "b"') & (flagged.suggested_label == "=1+1")], "=1+1"
    )

    page.reload()
    page.select_option("#state", "decided")
    expect(page.locator("#range")).to_contain_text(f"of {len(decided)} that pass")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(download.value.suggested_filename)
    assert '"=' not in Path("DECISIONS.csv").read_text()
    assert not faults and page.title() != "run" and page.locator("#review b b, #review i i, img[src=x]").count() == 0

    before = cells_of(data)
    result = CliRunner().invoke(app, ["apply", "fit", "DECISIONS.csv", "--out", f"mended-{data}"])
    assert result.exit_code == 0, result.output
    if kind is pictures:
        by_name = {issues.id[row].rpartition("/")[2]: label for row, label in decided.items()}
        decided = {place: by_name[cells[0]] for place, cells in enumerate(before) if cells[0] in by_name}
    wanted = [[*cells[:-1], decided.get(place, cells[-1])] for place, cells in enumerate(before)]
    assert cells_of(f"mended-{data}") == [cells for cells in wanted if cells[-1]] and cells_of(data) == before


def test_twenty_thousand_flags_are_decided_at_once_and_drawn_by_the_page(browser):
    noisylab.fit(rows()[0], "fit", settings=QUICK, track=False)
    text = Path("fit/report.html").read_text()
    stored = re.search(r'id="review-data">(.*?)</script>', text)[1]
    data = json.loads(stored)
    flag = data["flags"][0]
    data["flags"] = [flag | {"row": row} for row in range(20_000)]
    data["examples"] = dict.fromkeys(range(20_000), data["examples"][str(flag["row"])])
    Path("fit/large.html").write_text(text.replace(stored, json.dumps(data).replace("<", "\\u003c")))
    page, faults = opened(browser, "fit/large.html")
    page.click("#keep-rest")
    page.reload()
    expect(page.locator("#download")).to_have_text("Download decisions (20,000)")
    assert len(listed(page)) == 20 and not faults
