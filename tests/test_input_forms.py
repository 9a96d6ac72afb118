"""Workbooks, JSON, archives, lists of ids and split folders give what the clean CSV file or folder does."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import tiny_checkpoint
from own_files import FORMS, HEADER, NAMES, ROWS, content, folder, lines, read, records, table, typed, workbook, written
from PIL import Image

import noisylab
from noisylab import InputError, save_data

LABELS = [name.partition("/")[0] for name in NAMES]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_the_same_table(form):
    clean, found = read(table()), read(FORMS[form]())
    assert content(found) == content(clean) and found.ids.tolist() == clean.ids.tolist()


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: workbook(other=[HEADER, *ROWS]), "several sheets.*'Notes', 'Sheet'"),
        (lambda: workbook([*typed()[:11], ["s11", 1, "#DIV/0!", "red", "", "NA"]]), "row 13, column 'mass'"),
        (lambda: workbook([], header=[]), "is empty"),
        (lambda: written("t.xls", b"\xd0\xcf"), "save it as one"),
        (lambda: written("t.jsonl", Path(lines(records())).read_text()[:-9]), "line 12"),
        (lambda: written("t.jsonl", '{"a": 1}\n[1, 2]\n'), "row 2 is no JSON object"),
        (lambda: lines(records(lambda record: record | {"label": ["a", "b"]})), "more than one label"),
        (lambda: written("t.csv.gz", gzip.compress(Path(table()).read_bytes())[:-20]), "Cannot unpack"),
        (
            lambda: table([[str(n // 2), f"w{n % 2}", "ab"[n % 2]] for n in range(8)], ["id", "annotator", "label"]),
            "--annotations",
        ),
    ],
)
def test_what_cannot_be_read_names_its_cause(write, message):
    with pytest.raises(InputError, match=message):
        read(write())


def flat():
    Path("images").mkdir()
    for name in NAMES:
        shutil.copy(Path("clean", name), "images")


LISTS = {
    "ids without a suffix": lambda: table([[str(n), label] for n, label in enumerate(LABELS)], ["id", "label"]),
    "Label Studio's CSV": lambda: table(
        [[str(n), "1", label, str(n), f"/data/upload/3/1a2b3c4d-{n}.png", "2.5"] for n, label in enumerate(LABELS)],
        ["annotation_id", "annotator", "choice", "id", "image", "lead_time"],
    ),
    "Label Studio's JSON": lambda: written(
        "t.json",
        json.dumps(
            [
                {
                    "id": n,
                    "data": {"image": f"/data/upload/{n}.png"},
                    "annotations": [{"result": [{"value": {"choices": [label]}}]}],
                }
                for n, label in enumerate(LABELS)
            ]
        ),
    ),
}


@pytest.mark.parametrize("form", LISTS)
def test_a_list_beside_its_images_holds_what_the_folder_does(form):
    wanted = content(read(folder()))
    flat(), shutil.rmtree("clean")
    assert content(read(LISTS[form]())) == wanted


def test_a_split_folder_is_its_training_and_its_test_set():
    folder("splits/Train"), folder("splits/test"), folder("splits/val")
    found = read("splits")
    assert content(found) == content(read(folder())) and len(found.dataset.test_labels) == 6
    assert "Not read: 'val'" in found.notes[0]


def test_one_hot_labels_are_their_classes():
    x, y = np.arange(12.0).reshape(6, 2), np.array([0, 1, 2, 2, 1, 0])
    np.savez("hot.npz", X=x, y=np.eye(3)[y])
    forms = "hot.npz", save_data(x, np.eye(3)[y], folder="a"), save_data(x, pd.get_dummies(y), folder="b")
    assert all(content(read(form)) == content(read(save_data(x, y, folder="c"))) for form in forms)


def test_a_cut_image_is_named_before_any_features_are_computed():
    for n, values in enumerate(np.random.default_rng(0).integers(256, size=(20, 200, 200, 3), dtype=np.uint8)):
        Path(f"photos/{n % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(values).save(f"photos/{n % 2}/{n}.jpg")
    for name in ("photos/1/19.jpg", "photos/1/9.jpg"):
        written(name, Path(name).read_bytes()[:-3000])
    settings = {"data.features": tiny_checkpoint("model"), "data.root": "root"}
    with pytest.raises(InputError, match=r"1/19\.jpg.*truncated.*1/9\.jpg"):
        noisylab.fit("photos", "fit", settings=settings)
    assert not Path("root").exists() and not Path("fit").exists()
