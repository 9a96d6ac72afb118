"""A small table and a small folder of pictures, and the forms in which people have them."""

import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
from PIL import Image

from noisylab.data import DatasetRef
from noisylab.data.user_data import read_user_data
from noisylab.inputs.images import pixels

HEADER = ["id", "width", "mass", "colour", "remark", "label"]
ROWS = [
    [f"s{n}", f"{n * 7 % 11}.5", str(1200 + n * 37 % 100), ["red", "blue"][n % 2], f"remark-{n}", label]
    for n, label in enumerate(["NA", "None", "café"] * 4)
]


def read(path, **options):
    return read_user_data(DatasetRef(str(Path(path).absolute()), Path(), **options))


def table(rows=ROWS, header=HEADER, separator=",", before="", end="\n"):
    Path("t.csv").write_bytes((before + "".join(separator.join(row) + end for row in [header, *rows])).encode())
    return "t.csv"


def changed(column, change, rows=ROWS):
    return [[change(cell) if name == column else cell for name, cell in zip(HEADER, row, strict=True)] for row in rows]


def with_cell(row, column, text):
    return [*ROWS[:row], *changed(column, lambda _: text, ROWS[row : row + 1]), *ROWS[row + 1 :]]


def content(own):
    return own.dataset.info.class_names, own.labels.tolist(), np.asarray(pixels(own.inputs)).tolist()


PICTURES = np.random.default_rng(0).integers(256, size=(6, 12, 12), dtype=np.uint8)
NAMES = [f"{label}/{n}.png" for n, label in enumerate(["NA", "NA", "NA", "été", "été", "été"])]


def folder(name="clean", save=Image.Image.save):
    for file, values in zip(NAMES, PICTURES, strict=True):
        Path(name, file).parent.mkdir(parents=True, exist_ok=True)
        save(Image.fromarray(values).convert("RGB"), Path(name, file))
    return Path(name)


def written(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def typed(rows=ROWS):
    return [[row[0], float(row[1]), int(row[2]), *row[3:]] if row else [] for row in rows]


def workbook(rows=None, before=(), header=HEADER, other=None, margin=0):
    book = openpyxl.Workbook()
    for row in (*before, header, *(typed() if rows is None else rows)):
        book.active.append([None] * margin + row)
    for row in other or ():
        (book["Notes"] if "Notes" in book else book.create_sheet("Notes", 0)).append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def records(change=lambda record: record):
    return [change(dict(zip(HEADER, row, strict=True))) for row in typed()]


def lines(records, end="\n", before=""):
    return written("t.jsonl", before + "".join(json.dumps(record) + end for record in records))


def task(record):
    """As Label Studio exports it."""
    result = {"from_name": "kind", "type": "choices", "value": {"choices": [record.pop("label")]}}
    return {"id": record.pop("id"), "annotations": [{"completed_by": 1, "result": [result]}], "data": record}


def zipped():
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.write(table())
        archive.writestr("__MACOSX/._t.csv", "?")
    return "t.zip"


FORMS = {
    "CSV": table,
    "CSV of a spreadsheet": lambda: table(
        [*ROWS[:3], [""], *ROWS[3:]], separator=";", before="\ufeffTitle\r\n", end="\r\n"
    ),
    "gzip": lambda: written("t.csv.gz", gzip.compress(Path(table()).read_bytes())),
    "zip": zipped,
    "Parquet": lambda: pd.DataFrame(typed(), columns=HEADER).to_parquet("t.parquet") or "t.parquet",
    "workbook": workbook,
    "workbook of text cells": lambda: workbook(ROWS),
    "workbook with a title, a margin and gaps": lambda: workbook(
        typed([*ROWS[:4], [], *ROWS[4:]]), [["Samples"], []], margin=1
    ),
    "workbook with totals": lambda: workbook([*typed(), ["Total", None, 15000]]),
    "workbook with another sheet first": lambda: workbook(other=[["Read me"], ["Collected in spring"]]),
    "JSON Lines": lambda: lines(records()),
    "JSON Lines from Windows": lambda: lines(records(), "\r\n\r\n", "\ufeff"),
    "JSON Lines in gzip": lambda: written("t.jsonl.gz", gzip.compress(Path(lines(records())).read_bytes())),
    "JSON Lines with keys in mixed case": lambda: lines(
        records(lambda r: {key.upper() if r["mass"] % 2 else key: value for key, value in r.items()})
    ),
    "a JSON list": lambda: written("t.json", json.dumps(records(), indent=2, ensure_ascii=False)),
    "doccano": lambda: lines(records(lambda record: record | {"label": [record["label"]]})),
    "Label Studio": lambda: written("t.json", json.dumps(records(task))),
}
