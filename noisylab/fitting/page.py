"""The report of a fit."""

import base64
import io

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from noisylab.data.user_data import UserDataset
from noisylab.files import write_text
from noisylab.fitting.result import Fit
from noisylab.inputs.images import pixels
from noisylab.reports.canvas import STYLE
from noisylab.reports.page import TEMPLATES
from noisylab.reports.study_results import StudyResults
from noisylab.reports.tables import results_table

GALLERY = 60
THUMBNAIL = 128
MAX_SHOWN_CLASSES = 30  # of T; beyond that, the table of confusions says more


def write_page(fit: Fit, user_data: UserDataset, study: StudyResults) -> None:
    flagged = fit.issues[fit.issues.is_issue]
    suspects = flagged.head(GALLERY)
    confusions = flagged.value_counts(["given_label", "suggested_label"]).head(15).reset_index(name="examples")
    methods = results_table(study).drop(columns=["condition", "last epoch", "last 10 epochs"], errors="ignore")
    page = TEMPLATES.get_template("fit.html").render(
        title=f"Labels of {user_data.dataset.ref.name.rpartition('/')[2]}",
        fit=fit,
        flagged=len(flagged),
        notes=user_data.notes,
        suspects=suspects.drop(columns="is_issue").round({"score": 3}),
        pictures=[]
        if user_data.layout.columns
        else list(map(_encoded, _thumbnails(user_data, suspects["row"].to_numpy()))),
        confusions=confusions.rename(columns=lambda name: name.replace("_", " ")),
        matrix=_heat_map(fit.matrix) if len(fit.matrix) <= MAX_SHOWN_CLASSES else "",
        methods=methods.rename(columns={"selected epoch": "test accuracy"}),
    )
    write_text(fit.folder / "report.html", page)


def _thumbnails(user_data: UserDataset, rows: np.ndarray) -> np.ndarray:
    return pixels(user_data.inputs[rows], (THUMBNAIL, THUMBNAIL, 3))


def _encoded(picture: np.ndarray) -> str:
    Image.fromarray(picture).save(content := io.BytesIO(), "jpeg", quality=85)
    return base64.b64encode(content.getvalue()).decode()


def _heat_map(matrix: pd.DataFrame) -> str:
    names, side = [name if len(name) < 25 else name[:23] + "…" for name in matrix.columns], 2.5 + 0.3 * len(matrix)
    with mpl.rc_context(STYLE | {"axes.grid": False}):
        figure = Figure((side, side), layout="constrained")
        axes = figure.add_subplot(xlabel="given label", ylabel="true class (estimated)")
        axes.imshow(matrix, vmin=0, vmax=1, cmap="Blues")
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        for (row, column), value in np.ndenumerate(matrix.to_numpy()):
            if value >= 0.005:
                colour = "white" if value > 0.55 else "black"
                axes.text(column, row, f"{100 * value:.0f}", ha="center", va="center", color=colour, size=8)
        figure.savefig(content := io.BytesIO(), format="png")
    return base64.b64encode(content.getvalue()).decode()
