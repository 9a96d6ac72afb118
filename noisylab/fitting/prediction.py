"""Applying the model of a fit to a user's file or folder."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from noisylab.errors import InputError
from noisylab.files import write_text
from noisylab.fitting.model import Model
from noisylab.isolation import isolated
from noisylab.plugins import load_plugins
from noisylab.reports.formats import to_csv

COLUMNS = ["row", "id", "predicted_label", "confidence"]


@isolated()
def predict(
    folder: str | Path,
    data: str | Path,
    out: str | Path | None = None,
    plugins: Sequence[Path] = (),
    probabilities: bool = False,
) -> pd.DataFrame:
    """Apply a fit's model to the data at a path. Returns a row per example, which it also writes to `out`.

    `probabilities` adds a column `p_CLASS` for each class.
    """
    source = Path(data).expanduser().absolute()
    target = Path(out).expanduser() if out else None
    if (
        target
        and target.exists()
        and (target.is_dir() or target.resolve() == source.resolve() or not _holds_predictions(target))
    ):
        raise InputError(f"{target} exists, and does not hold predictions. Choose another --out.")
    load_plugins(plugins)
    model = Model.load(Path(folder).expanduser())
    ids, p = model.predict(source)
    confidence, predicted = p.double().max(dim=1)
    labels = pd.array(model.classes, "string[pyarrow]")[predicted.numpy()]
    columns = range(len(ids)), ids.array, labels, confidence.numpy().round(6)
    table = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
    if probabilities:
        table = table.join(pd.DataFrame(p.double().numpy().round(6), columns=model.classes).add_prefix("p_"))
    if target:
        write_text(target, to_csv(table))
    return table


def _holds_predictions(path: Path) -> bool:
    with path.open("rb") as file:
        first = file.readline(200)
    header = ",".join(COLUMNS).encode()
    return not first or first.strip() == header or first.startswith((header + b",p_", header + b',"p_'))
