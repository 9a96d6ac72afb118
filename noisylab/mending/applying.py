"""`apply`: a fit's data with the decided labels, and the list of what changed."""

from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.data.user_data import read_source
from noisylab.errors import InputError
from noisylab.files import locate, write_bytes, write_text
from noisylab.fitting.folder import ISSUES, Source, read_fit
from noisylab.inputs.collection import Collection
from noisylab.inputs.compression import OPENERS
from noisylab.inputs.confirmed import confirmed_path, content_keys, key_texts, read_confirmed
from noisylab.inputs.given import Given
from noisylab.inputs.images import ImageFiles
from noisylab.inputs.names import UNLABELLED, codes_of, unescaped
from noisylab.inputs.notes import Notes
from noisylab.inputs.numbers import Numbers
from noisylab.inputs.tables import read_sheet
from noisylab.isolation import isolated
from noisylab.mending.decisions import UNKNOWN, read_decisions
from noisylab.mending.edits import Edits
from noisylab.mending.files import mended_file
from noisylab.mending.folders import write_folder
from noisylab.reports.formats import to_csv


@isolated()
def apply(
    folder: str | Path,
    decisions: str | Path | None = None,
    *,
    out: str | Path,
    threshold: float | None = None,
    data: str | Path | None = None,
) -> pd.DataFrame:
    """Write a mended copy of a fit's data. Returns a row per change, which it also writes beside the copy.

    Without decisions it takes the suggestions whose score is above `threshold` (default: 0.5, which are the flagged).
    `data` says where the data lies, if it has moved.
    """
    if threshold is not None and (decisions or not 0.5 <= threshold <= 1):
        raise InputError("Give either a file of decisions, or a threshold from 0.5 to 1.")
    if "://" in str(out).removeprefix("file://"):
        raise InputError("The mended copy needs a local path for --out.")
    fit_folder, target, notes = locate(folder), locate(out), Notes()
    source = read_fit(fit_folder).source
    if source is None:
        raise InputError(f"{folder} does not say which data it was fitted on. Run the same `noisylab fit` again.")
    path = locate(data or source.options["name"])
    if not path.exists():
        raise InputError(f"{path} is not there. If the data has moved, give its place as --data.")
    _check_free(target, path)
    found, given, _ = read_source(source.ref(path), Notes(quiet=True))  # the fit has said how it is read
    keys = content_keys(found)
    if Source.mark_of(keys, given) != source.mark:
        raise InputError(f"{path} is not the data that was fitted, or has changed since. Fit it again.")

    confirmed = read_confirmed(path, keys, given, Notes(quiet=True))
    if decisions:
        chosen = read_decisions(locate(decisions), found.ids, given.names, source.mark, notes)
        confirmed[chosen.index] = True
    else:
        chosen = _suggestions(fit_folder / ISSUES, given.names, threshold or 0.5)
    labels, dropped = given.labels.copy(), chosen.index[chosen == UNLABELLED].to_numpy()
    labels[chosen.index] = chosen
    edits = _edits(found, given, labels, dropped)
    if path.is_dir():
        write_folder(path, found, edits, target)
    else:
        write_bytes(target, mended_file(found, edits, notes))
    if found.sheet and isinstance(found.inputs, ImageFiles) and target.parent != path.parent:
        notes.add(target, f"it names the images as the original does, so it may need to lie in {path.parent}.")
    return _write_lists(target, found, given, labels, dropped, keys, confirmed)


def changes_path(data: Path) -> Path:
    return data.with_name(f"{data.name}.changes.csv")


def _check_free(target: Path, source: Path) -> None:
    for path in (target, changes_path(target), confirmed_path(target)):
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists. Choose another --out.")
    if target.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{target} lies inside the data. Choose another --out.")
    ending = "".join(source.suffixes[-2 if source.suffix.lower() in OPENERS else -1 :])
    if source.is_file() and not target.name.lower().endswith(ending.lower()):
        raise InputError(f"The mended copy has the form of {source.name}, so --out must end in {ending}.")


def _suggestions(path: Path, names: tuple[str, ...], threshold: float) -> pd.Series:
    sheet = read_sheet(path, ("row", "score"), Notes(), may_have_totals=False)
    row, score, label = map(sheet.column, ("row", "score", "suggested_label"))
    numbers = Numbers(sheet)
    labels = pd.Series(codes_of(unescaped(sheet.text(label), names), names, UNKNOWN), sheet.cells.index)
    is_taken = numbers.read(score) > threshold
    if (unknown := is_taken & (labels < 0)).any():
        raise sheet.fault(label, unknown, "is none of the classes.")
    return labels.set_axis(numbers.read(row).astype(np.int64))[is_taken]


def _edits(found: Collection, given: Given, labels: np.ndarray, dropped: np.ndarray) -> Edits:
    rows = found.sheet.cells.index.to_numpy() if found.sheet else np.arange(len(labels))
    changed = np.flatnonzero((labels != given.own) & (labels != UNLABELLED))
    exemplars = {}
    if found.labels is not None:
        spellings = pd.DataFrame({"label": given.own, "text": found.labels.to_numpy(), "row": rows})
        usual = spellings.groupby(["label", "text"]).row.agg(["size", "first"]).sort_values("size", kind="stable")
        exemplars = {given.names[label]: row for (label, _), row in usual["first"].items() if label != UNLABELLED}
    new = {int(rows[place]): given.names[labels[place]] for place in changed}
    return Edits(new, frozenset(rows[dropped].tolist()), exemplars)


def _write_lists(
    target: Path,
    found: Collection,
    given: Given,
    labels: np.ndarray,
    dropped: np.ndarray,
    keys: np.ndarray,
    confirmed: np.ndarray,
) -> pd.DataFrame:
    names = pd.array([*given.names, ""], "string[pyarrow]")
    columns = {"row": range(len(labels)), "id": found.ids.array, "given_label": names[given.labels]}
    table = pd.DataFrame(columns | {"label": names[labels]})
    is_dropped = table.row.isin(dropped)
    changes = table.assign(change=np.where(is_dropped, "dropped", "relabelled"))[is_dropped | (labels != given.labels)]
    write_text(changes_path(target), to_csv(changes))
    if (confirmed := confirmed & (labels != UNLABELLED)).any():
        listed = table.loc[confirmed, ["id", "label"]].assign(key=key_texts(keys[confirmed]))
        write_text(confirmed_path(target), to_csv(listed))
    return changes.reset_index(drop=True)
