"""`apply` changes the decided labels and nothing else, in each form of data."""

import json
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from own_files import FORMS, HEADER, NAMES, ROWS, content, folder, read, table, typed, with_cell, workbook, written
from typer.testing import CliRunner

from noisylab import InputError, apply
from noisylab.cli import app
from noisylab.fitting.folder import Source
from noisylab.inputs.confirmed import content_keys, read_confirmed
from noisylab.inputs.notes import Notes

DECIDED = "row,label\n0,café\n1,None\n4,\n5,\n11,NA\n"
MENDED = [[*ROWS[0][:5], "café"], *ROWS[1:4], *ROWS[6:11], [*ROWS[11][:5], "NA"]]


def fitted(data, fit="fit", **options):
    """What `apply` needs of a fit's folder."""
    own = read(data, **options)
    source = Source.of(own.dataset.ref, content_keys(own.source), own.given)
    Path(fit).mkdir(exist_ok=True)
    Path(fit, "fit.json").write_text(json.dumps({"data": own.training_digest, "source": source.model_dump()}))
    return fit


def confirmed(data):
    own = read(data)
    return own.ids[read_confirmed(Path(data), content_keys(own.source), own.given, Notes())].tolist()


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_mended_and_remembers_what_was_confirmed(form):
    name = FORMS[form]()
    original, changes = Path(name).read_bytes(), apply(fitted(name), written("d.csv", DECIDED), out=f"new-{name}")
    assert Path(name).read_bytes() == original
    found, wanted = read(f"new-{name}"), read(table(MENDED))
    assert content(found) == content(wanted) and found.source.sheet.cells.astype(str).to_numpy().tolist() == MENDED
    assert changes.row.tolist() == [0, 4, 5, 11] and changes.label.tolist() == ["café", "", "", "NA"]
    assert pd.read_csv(f"new-{name}.changes.csv").change.tolist() == ["relabelled", "dropped", "dropped", "relabelled"]
    assert confirmed(f"new-{name}") == ["s0", "s1", "s11"]


@given(
    st.lists(st.text('ab ,;"\n\té', max_size=6), min_size=12, max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.dictionaries(st.integers(0, 11), st.sampled_from(["NA", "None", "café", ""]), min_size=1),
)
def test_a_text_file_keeps_every_other_byte(tmp_path_factory, remarks, separator, end, decided):
    home = tmp_path_factory.mktemp("bytes")
    rows = [[*row[:4], '"' + text.replace('"', '""') + '"', row[5]] for row, text in zip(ROWS, remarks, strict=True)]

    def text(rows):
        return "".join(separator.join(row) + end for row in [["\ufeffTitle"], HEADER, *rows, [""], ["Source: us"]])

    decisions = written(home / "d.csv", "row,label\n" + "".join(f"{row},{label}\n" for row, label in decided.items()))
    apply(fitted(written(home / "t.csv", text(rows)), home / "fit", ignore="remark"), decisions, out=home / "new.csv")
    wanted = [[*row[:5], decided.get(place, row[5])] for place, row in enumerate(rows)]
    assert (home / "new.csv").read_bytes().decode() == text([row for row in wanted if row[5]])


def test_a_workbook_keeps_its_types_and_other_sheets_and_a_name_stays_text():
    book = openpyxl.load_workbook(workbook(typed(with_cell(2, "label", "=1+1")), other=[["Read me"]]))
    book["Sheet"]["F4"].data_type = "s"
    book.save("t.xlsx")
    apply(fitted("t.xlsx"), written("d.csv", "row,label\n0,'=1+1\n1,\n"), out="new.xlsx")
    mended, rows = openpyxl.load_workbook("new.xlsx"), typed(with_cell(2, "label", "=1+1"))
    assert [*map(list, mended["Sheet"].values)] == [HEADER, [*rows[0][:5], "=1+1"], *rows[2:]]
    assert mended["Sheet"]["F2"].data_type == "s" and mended["Notes"]["A1"].value == "Read me"


@pytest.mark.parametrize("labels", [np.array([0, 1, 2, 1], np.int8), np.eye(3)[[0, 1, 2, 1]]])
def test_arrays_keep_their_type_and_shape(labels):
    np.savez("a.npz", X=(x := np.arange(8.0).reshape(4, 2)), Y=labels, names=["p", "q"])
    apply(fitted("a.npz"), written("d.csv", "row,label\n0,2\n1,\n"), out="new.npz")
    mended = np.load("new.npz")
    assert np.array_equal(mended["X"], x[[0, 2, 3]]) and mended["names"].tolist() == ["p", "q"]
    assert np.array_equal(mended["Y"], labels[[2, 2, 3]]) and mended["Y"].dtype == labels.dtype


def test_a_folder_is_copied_with_its_pictures_moved_and_none_overwritten():
    folder("splits/train"), folder("splits/test"), written("splits/LICENSE", "free")
    Path("splits/train/NA/0.png").rename("splits/train/NA/3.png")
    order = read("splits").ids.tolist()
    decisions = f"row,label\n{order.index('NA/3.png')},été\n{order.index('été/4.png')},\n"
    apply(fitted("splits"), written("d.csv", decisions), out="new")
    train = ["NA/1.png", "NA/2.png", "été/3.png", "été/3 (2).png", "été/5.png"]
    wanted = {"LICENSE", *(f"test/{name}" for name in NAMES), *(f"train/{name}" for name in train)}
    assert {str(path.relative_to("new")) for path in Path("new").rglob("*") if path.is_file()} == wanted
    assert Path("new/train/été/3 (2).png").read_bytes() == Path("splits/train/NA/3.png").read_bytes()
    assert confirmed("new") == ["été/3 (2).png"]


def test_data_with_votes_alone_gets_a_column_of_labels():
    written("votes.csv", "id,annotator,label\n" + "".join(f"{row[0]},{who},{row[5]}\n" for row in ROWS for who in "ab"))
    fit = fitted(table([row[:5] for row in ROWS], HEADER[:5]), annotations=str(Path("votes.csv").absolute()))
    apply(fit, written("d.csv", DECIDED), out="new.csv")
    assert Path("new.csv").read_text() == Path(table(MENDED)).read_text()


def test_without_decisions_it_takes_the_suggestions_above_the_threshold():
    listed = "row,id,given_label,suggested_label,score,is_issue\n3,s3,NA,café,0.95,True\n0,s0,NA,None,0.6,True\n"
    written(Path(fitted(table()), "label_issues.csv"), listed + "1,s1,None,None,0.4,False\n2,s2,,NA,,False\n")
    assert apply("fit", out="all.csv").row.tolist() == [0, 3]
    result = CliRunner().invoke(app, ["apply", "fit", "--out", "sure.csv", "--threshold", "0.9"])
    assert "1 relabelled, 0 dropped" in result.output and not confirmed("sure.csv")
    assert Path("sure.csv").read_text() == Path(table(with_cell(3, "label", "café"))).read_text()


def test_confirmations_last_through_rounds_unless_the_label_changes():
    apply(fitted(table()), written("d.csv", DECIDED), out="second.csv")
    apply(fitted("second.csv", "again"), written("e.csv", "row,label\n2,café\n"), out="third.csv")
    assert confirmed("third.csv") == ["s0", "s1", "s2", "s11"]
    written("third.csv", Path("third.csv").read_text().replace("remark-1,None", "remark-1,NA"))
    assert confirmed("third.csv") == ["s0", "s2", "s11"]


def test_a_last_drop_is_not_taken_for_a_sum():
    decisions = written("d.csv", "Row;Label\n1;NA\n2;na\n3;None\n6;\n")
    assert apply(fitted(table()), decisions, out="new.csv").change.tolist() == 3 * ["relabelled"] + ["dropped"]


@pytest.mark.parametrize(
    ("decisions", "out", "message"),
    [
        ("row,label,data\n0,NA,x0123456789ab\n", "new.csv", "made on other data"),
        ("row,id,label\n0,s7,NA\n", "new.csv", "made on other data"),
        ("row,label\n12,NA\n", "new.csv", "rows 0 to 11"),
        ("row,label\n0,tea\n", "new.csv", "'tea' is none of the classes"),
        ("row,label\n0,NA\n0,None\n", "new.csv", "decided twice"),
        ("row,suggested_label\n0,NA\n", "new.csv", "no column 'label'"),
        (DECIDED, "t.csv", "t.csv exists"),
        (DECIDED, "new.xlsx", "must end in .csv"),
    ],
)
def test_what_is_refused_leaves_nothing_behind(decisions, out, message):
    fit, path = fitted(table()), written("d.csv", decisions)
    before = {file: file.read_bytes() for file in Path().glob("*.*")}
    with pytest.raises(InputError, match=message):
        apply(fit, path, out=out)
    assert {file: file.read_bytes() for file in Path().glob("*.*")} == before


def test_data_may_move_but_not_change():
    fit, decisions = fitted(table()), written("d.csv", DECIDED)
    shutil.move("t.csv", "moved.csv")
    with pytest.raises(InputError, match="--data"):
        apply(fit, decisions, out="new.csv")
    assert len(apply(fit, decisions, out="new.csv", data="moved.csv")) == 4
    table(ROWS[::-1])
    with pytest.raises(InputError, match="has changed since"):
        apply(fit, decisions, out="other.csv")
