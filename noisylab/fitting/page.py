"""The report of a fit."""

import base64
import io
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from noisylab.data.user_data import UserDataset
from noisylab.files import write_text
from noisylab.fitting.result import Fit
from noisylab.inputs.images import pixels
from noisylab.metric_names import SUFFIXES
from noisylab.reports.formats import to_csv
from noisylab.reports.page import TEMPLATES
from noisylab.reports.study_results import StudyResults, ranked
from noisylab.reports.tables import objective_note, percent, seeds_note

GALLERY = 60
THUMBNAIL = 128
MAX_SHOWN_CLASSES = 30  # of T; beyond that, the table of confusions says more


def write_page(fit: Fit, user_data: UserDataset, study: StudyResults) -> None:
    flagged = fit.issues[fit.issues.is_issue]
    suspects, has_pictures = flagged.head(GALLERY), not user_data.layout.columns
    confusions = flagged.value_counts(["given_label", "suggested_label"]).reset_index(name="examples")
    tables = {
        "confusions": confusions,
        "matrix": fit.matrix.reset_index(names="true class"),
        "methods": _methods(study),
    }
    for name, table in tables.items():
        write_text(fit.folder / "tables" / f"{name}.csv", to_csv(table))
    page = TEMPLATES.get_template("fit.html").render(
        title=f"Labels of {Path(user_data.dataset.ref.name).name}",
        fit=fit,
        flagged=len(flagged),
        notes=user_data.notes,
        suspects=_readable(suspects.drop(columns="is_issue").round({"score": 3})),
        pictures=[_encoded(p) for p in _thumbnails(user_data, suspects["row"].to_numpy())] if has_pictures else [],
        confusions=_readable(confusions.head(15)),
        shows_matrix=len(fit.matrix) <= MAX_SHOWN_CLASSES,
        methods=tables["methods"],
        objective_note=objective_note(study),
    )
    write_text(fit.folder / "report.html", page)


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=lambda name: name.replace("_", " "))


def _methods(study: StudyResults) -> pd.DataFrame:
    suffix = SUFFIXES[study.space.objective]
    rows = [
        {"setting": group.name, "validation accuracy": percent(*group.spread(f"val_acc{suffix}"))}
        | ({"test accuracy": percent(*group.spread(f"test_acc{suffix}"))} if study.tested else {})
        | {"objective": percent(group.mean("objective")), "seeds": seeds_note(group)}
        for group in dict.fromkeys([*ranked(study.groups), *study.groups])
    ]
    return pd.DataFrame(rows)


def _thumbnails(user_data: UserDataset, rows: np.ndarray) -> np.ndarray:
    return pixels(user_data.inputs[rows], (THUMBNAIL, THUMBNAIL, 3))


def _encoded(picture: np.ndarray) -> str:
    Image.fromarray(picture).save(content := io.BytesIO(), "jpeg", quality=85)
    return base64.b64encode(content.getvalue()).decode()
