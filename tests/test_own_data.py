"""Files as people really have them give what clean ones do, or a message that names the cause."""

import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import resolve, spec_of
from hypothesis import given
from hypothesis import strategies as st
from own_files import HEADER, NAMES, PICTURES, ROWS, changed, content, folder, read, table, with_cell
from PIL import Image

from noisylab import InputError, save_data, train
from noisylab.inputs.images import pixels


def test_a_clean_table():
    own = read(table())
    assert own.dataset.info.class_names == ("café", "NA", "None") and own.labels[:3].tolist() == [1, 2, 0]
    assert own.inputs[1].ravel().tolist() == [7.5, 1237, 1, 0] and own.ids.iloc[1] == "s1"
    assert "'id'" in own.notes[0] and "'remark'" in own.notes[1]


TABLES = {
    "semicolons and decimal commas": lambda: table(changed("width", lambda v: v.replace(".", ",")), separator=";"),
    "tabs, CRLF and a byte-order mark": lambda: table(separator="\t", end="\r\n", before="\ufeff"),
    "old Mac line ends": lambda: table(end="\r"),
    "a title": lambda: table(before="Samples, spring\n\n"),
    "a padded title": lambda: table(before="Samples,,,,,\n,,,,,\n"),
    "a separator hint": lambda: table(separator=";", before="sep=;\n"),
    "empty rows": lambda: table([*ROWS[:3], [""], [""] * 6, *ROWS[3:], [""]]),
    "trailing separators": lambda: table(end=",\n"),
    "spaces": lambda: table(separator=" , "),
    "a repeated header": lambda: table([*ROWS[:5], HEADER, *ROWS[5:]]),
    "a header in capitals": lambda: table(header=[name.upper() for name in HEADER]),
    "stray case": lambda: table(with_cell(1, "label", " NONE ")),
    "decomposed accents": lambda: table(changed("label", lambda v: unicodedata.normalize("NFD", v))),
    "thousands": lambda: table(changed("mass", lambda v: f'"{int(v):,}"')),
    "thousands with a point": lambda: table(
        changed("mass", lambda v: f"1.{v[1:]}", changed("width", lambda v: v.replace(".", ","))), separator=";"
    ),
    "an index": lambda: table([[str(n), *row] for n, row in enumerate(ROWS)], ["", *HEADER]),
    "Parquet": lambda: pd.DataFrame(ROWS, columns=HEADER).astype({"mass": int}).to_parquet("t.parquet") or "t.parquet",
    "a data frame with spaces": lambda: save_data(pd.DataFrame(ROWS, columns=HEADER).map(" {} ".format), folder="s"),
    "a data frame": lambda: save_data(pd.DataFrame(ROWS, columns=HEADER).iloc[:, :5], [r[5] for r in ROWS], folder="d"),
}


@pytest.mark.parametrize("case", TABLES)
def test_a_table_as_people_save_it_is_the_same_table(case):
    assert content(read(table())) == content(read(TABLES[case]()))


@given(
    st.lists(st.floats(-1e6, 1e6, width=32), min_size=4, max_size=12),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", ".")]),
)
def test_numbers_survive_every_dialect(tmp_path_factory, values, dialect):
    path = tmp_path_factory.mktemp("numbers") / "t.csv"
    frame = pd.DataFrame({"a": [0.5, *values], "label": (["x", "y"] * 7)[: len(values) + 1]})
    frame.to_csv(path, sep=dialect[0], decimal=dialect[1], index=False)
    assert read(path).inputs.ravel().tolist() == [0.5, *values]


def test_missing_values_and_labels_are_kept_and_named():
    own = read(table([*with_cell(0, "width", "n/a")[:-1], [*ROWS[-1][:5], ""]]))
    assert own.inputs[0].ravel()[:2].tolist() == [6, 1] and own.labels[-1] == -1 and len(own.dataset.train_labels) == 11
    assert any("median" in note for note in own.notes) and any("no label" in n and "s11" in n for n in own.notes)


FOOTERS = {
    "totals": [["Total", "", "15000", "both", "", ""]],
    "totals of the labels too": [["Grand total:", "1", "2", "3", "4", "12"]],
    "bare sums": [["", "", str(sum(int(row[2]) for row in ROWS)), "", "", ""]],
    "a fence": [["```"]],
    "a mean and a remark": [["Mean", "5", "1250", "", "", ""], [""], ["Source: our own survey"]],
}


@pytest.mark.parametrize("case", FOOTERS)
def test_what_stands_below_a_table_is_passed_over_with_a_note(case):
    found = read(table([*ROWS, *FOOTERS[case]], before="```csv\n" if case == "a fence" else ""))
    assert content(found) == content(read(table())) and any("below the table" in note for note in found.notes)


def test_a_last_row_that_only_looks_like_a_total_stays():
    grades = [[grade, str(n % 3), "ab"[n % 2]] for n, grade in enumerate(["average", "good", "good", "average"])]
    assert len(read(table([*grades[:3], [*grades[3][:2], ""]], ["grade", "size", "label"])).ids) == 4


@pytest.mark.parametrize(
    ("label", "twin"),
    [
        ("label", "true_label"),
        ("label", "Clean Label"),
        ("noisy_label", "label"),
        ("kind", "kindTrue"),
        ("y", "y_true"),
    ],
)
def test_a_second_column_of_labels_is_no_feature_unless_asked_for(label, twin):
    path = table([[*row, row[5]] for row in ROWS], [*HEADER[:5], label, twin])
    found, kept = read(path, label_column=label), read(path, label_column=label, keep=twin)
    assert any(f"named like labels: '{twin}'" in note for note in found.notes)
    assert kept.inputs.shape[3] == found.inputs.shape[3] + 3 and content(found) == content(read(table()))


def labelled(labels):
    return table([[*row[:5], str(label)] for row, label in zip(ROWS, labels * 12, strict=False)])


@pytest.mark.parametrize(
    ("labels", "unlabelled", "classes"),
    [
        ([0, 1, 2, -1], None, ("0", "1", "2")),
        (["cat", "dog", -1], None, ("cat", "dog")),
        ([0, 1, 2, -1], "none", ("-1", "0", "1", "2")),
        ([-1, 1], None, ("-1", "1")),
        ([-2, -1, 0, 1, 2], None, ("-2", "-1", "0", "1", "2")),
        ([0, 1, -1], "-1", ("0", "1")),
        (["a", "b", "?"], "?", ("a", "b")),
        ([0.5, 1, 1.5], None, ("1", "0.5", "1.5")),
    ],
)
def test_minus_one_marks_no_label_where_it_cannot_be_a_class(labels, unlabelled, classes):
    found = read(labelled(labels), unlabelled=unlabelled, test="t.csv")
    assert found.dataset.info.class_names == classes
    assert len(found.dataset.train_labels) == len(found.dataset.test_labels) == (found.labels >= 0).sum()


def test_a_frames_index_gives_the_ids_and_no_feature():
    own = read(save_data(pd.DataFrame({"a": [0.5, 1, 2]}, pd.Index([70, 3, 9], name="patient")), [0, 1, 0], folder="d"))
    assert own.ids.tolist() == ["70", "3", "9"] and own.inputs.shape[3] == 1


def test_labels_may_be_any_integers():
    labels = ["-1", "10", "2", "2.0", "-1", "010"] * 2
    own = read(table([[*row[:5], label] for row, label in zip(ROWS, labels, strict=True)]))
    assert own.labels[:6].tolist() == [0, 2, 1, 1, 0, 2]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: table(with_cell(4, "mass", "12o0"), before="Title\n"), "row 7, column 'mass': '12o0' is not a number"),
        (lambda: table(with_cell(2, "remark", "a, b")), "row 4 has more cells"),
        (lambda: table(with_cell(2, "mass", "1e999")), "row 4, column 'mass'.*infinite"),
        (lambda: table(header=[*HEADER[:5], "kind"]), "Which column.*'kind'"),
        (lambda: table(header=[*HEADER[:4], "class", "label"]), "one of 'class', 'label'"),
        (lambda: table(header=[*HEADER[:4], "Mass", "label"]), "more than one column named 'mass'"),
        (lambda: table([["1,234", "a"], ["2,345", "b"]], ["v", "label"], "\t"), "row 2.*decimal comma or a thousands"),
        (lambda: table(changed("label", lambda _: "a")), "two classes or more"),
        (lambda: table([[str(n % 7), f"c{n}"] for n in range(1001)], ["v", "label"]), "limit is 1,000 classes"),
        (lambda: labelled([-1, 0, 1]), "-1 may be a class or may mark"),
        (lambda: labelled([n / 7 for n in range(12)]), "12 different numbers.*measurements, not classes"),
        (lambda: labelled([n * 1370 for n in range(12)]), "measurements, not classes"),
        (lambda: table([]), "no rows"),
        (lambda: Path("t.csv").write_bytes("é,label\n1,a".encode("cp1252")) and "t.csv", "not UTF-8"),
        (lambda: Path("t.xlsx").write_bytes(b"PK") and "t.xlsx", "Save it as an .xlsx"),
        (lambda: np.save("x.npy", np.ones((3, 2))) or "x.npy", "np.savez"),
        (lambda: np.savez("x.npz", X=np.ones((3, 2)), y=[0, 1]) or "x.npz", "3 inputs, but labels"),
        (lambda: np.savez("x.npz", X=-np.ones((2, 5, 5)), y=[0, 1]) or "x.npz", "not normalised"),
        (lambda: table([["a.png", "x"], ["b.png", "y"]], ["file", "label"]), r"row 2 \(and 1 more\).*is no file"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(write, message):
    with pytest.raises(InputError, match=message):
        read(write())


def rotated(image, path):
    (exif := Image.Exif())[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


SAVERS = {
    "grey": lambda image, path: image.convert("L").save(path),
    "RGBA": lambda image, path: image.convert("RGBA").save(path),
    "palette": lambda image, path: image.convert("L").convert("P").save(path),
    "16 bits": lambda image, path: Image.fromarray(np.asarray(image)[..., 0].astype(np.uint16) * 257).save(path),
    "rotated": rotated,
    "upper case": lambda image, path: image.save(path.with_suffix(".BMP")),
    "hidden files": lambda image, path: [
        image.save(path),
        *(path.with_name(name).write_text("?") for name in (".DS_Store", f"._{path.name}", "Thumbs.db")),
    ],
}


@pytest.mark.parametrize("case", SAVERS)
def test_images_as_people_have_them_are_the_same_images(case):
    own = read(folder("other", SAVERS[case]))
    assert content(own) == content(read(folder())) and not own.notes


def test_lists_arrays_and_torch_data_sets_hold_what_the_folder_does():
    wanted, labels = content(read(folder())), [name.partition("/")[0] for name in NAMES]
    rows = [[f"clean\\{name}", label] for name, label in zip(NAMES, labels, strict=True)]
    assert content(read(table(rows, ["Path", "Kind"], ";"))) == content(read(table(rows[1:], rows[0], "\t"))) == wanted
    from torchvision.datasets import ImageFolder

    floats = torch.from_numpy(PICTURES)[:, None].expand(-1, 3, -1, -1) / 255
    for inputs in (ImageFolder("clean"), floats, torch.utils.data.TensorDataset(floats), [f"clean/{n}" for n in NAMES]):
        assert content(read(save_data(inputs, labels, folder="saved"))) == wanted


def test_nothing_in_a_folder_is_passed_over_in_silence():
    root = folder()
    (root / "empty").mkdir(), (root / "lone").mkdir(), (root / "NA" / "notes.txt").write_text("?")
    Image.new("RGB", (300, 20)).save(root / "lone" / "wide.jpg"), Image.new("RGB", (5, 9)).save(root / "loose.gif")
    own = read(root)
    assert len(own.ids) == 8 and pixels(own.inputs).shape == (8, 12, 12, 3)
    assert all(any(name in note for note in own.notes) for name in ("notes.txt", "empty", "lone", "loose.gif"))


def test_bad_folders_are_refused(monkeypatch):
    folder("untrained/val"), folder("untrained/test")
    folder("splits/train"), folder("splits/test"), (folder("torn") / "NA" / "0.png").write_bytes(b"")
    for path, message in {
        "untrained": "splits 'test', 'val'",
        "torn": "NA/0.png",
        "splits/test/NA": "per class",
    }.items():
        with pytest.raises(InputError, match=message):
            read(path)
    shutil.move("splits/test/NA", "splits/test/other")
    with pytest.raises(InputError, match="training data lacks: 'other'"):
        read("splits/train", test="splits/test")
    monkeypatch.setattr("noisylab.inputs.images.MAX_PIXELS", 100)
    with pytest.raises(InputError, match="over the limit"):
        read("splits/train")


def test_streaming_gives_the_result_of_holding_the_images(monkeypatch):
    settings = {"data.name": str(folder()), "data.test": "clean", "train.epochs": 2, "data.augment": "flip-crop"}
    settings |= {"validation.score": "plain", "method.name": "rent"}
    held = train(settings, "held")
    monkeypatch.setattr("noisylab.data.splits.DECODED_BYTES", 0)
    streamed = train(settings | {"data.name": shutil.copytree("clean", "copy")}, "streamed")
    assert [row["loss"] for row in held.rows] == [row["loss"] for row in streamed.rows]
    assert "test_acc" in held.rows[0] and not {"train_acc_clean", "transition_error"} & held.rows[-1].keys()


def test_a_key_follows_the_content_and_not_the_place():
    keys = [spec_of({"data.name": name}).key for name in (folder(), shutil.copytree("clean", "copy"))]
    train({"data.name": "clean", "train.epochs": 1, "validation.score": "plain"}, "trial")
    Image.new("RGB", (12, 12)).save("clean/NA/0.png")
    with pytest.raises(InputError, match="other data"):
        train({"data.name": "clean", "train.epochs": 1, "validation.score": "plain"}, "trial")
    assert keys[0] == keys[1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method.name": "rent", "transition.name": "oracle"}, "true noise.*not known"),
        ({"model.name": "cnn"}, "needs pixels"),
        ({"model.name": "frozen"}, "need images"),
        ({"data.ignore": "mas"}, "no column 'mas'. Did you mean mass"),
    ],
)
def test_settings_that_do_not_suit_a_table_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        resolve({"data.name": table()} | settings)
