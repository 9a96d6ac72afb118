"""Reading a transition matrix as people save it."""

import csv
import re
from pathlib import Path

import numpy as np

from noisylab.errors import InputError
from noisylab.files import read_user_text

MAX_BYTES = 50_000_000  # a thousand classes at full precision take half of this
ROUNDING = 0.03  # how far a row typed with two decimals may miss 1


def read_matrix(path: Path, class_names: tuple[str, ...]) -> np.ndarray:
    classes = len(class_names)
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the {MAX_BYTES // 10**6} MB that a transition matrix may take.")
    matrix = _read_array(path) if path.suffix.lower() == ".npy" else _read_table(path, class_names)
    if matrix.shape != (classes, classes):
        raise InputError(f"{path} holds a matrix of shape {matrix.shape}, but the data has {classes} classes.")
    if not np.isfinite(matrix).all() or (matrix < 0).any():
        raise InputError(f"{path} has an entry that is negative or not finite.")
    sums = matrix.sum(axis=1)
    if not (np.allclose(sums, 1, atol=ROUNDING) or np.allclose(sums, 100, atol=100 * ROUNDING)):
        row = int(np.abs(sums - 1).argmax())
        transposed = np.allclose(matrix.sum(axis=0), 1, atol=ROUNDING)
        raise InputError(
            f"{path}: the row of class {class_names[row]} sums to {sums[row]:g}, not 1. "
            + ("The columns do, so transpose it: " if transposed else "")
            + "T[i, j] is the chance that clean class i is labelled j."
        )
    return matrix / sums[:, None]


def _read_array(path: Path) -> np.ndarray:
    try:
        return np.load(path).astype(float)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"Cannot read {path} as an array of numbers: {error}") from None


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").removesuffix("%")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        return None


def _read_table(path: Path, class_names: tuple[str, ...]) -> np.ndarray:
    """Pass over titles, notes and empty cells; put labelled rows and columns into the data's class order."""
    classes, lines = len(class_names), read_user_text(path).splitlines()
    separator = next((s for s in "\t;|," if sum(s in line for line in lines) >= max(2, classes - 1)), " ")
    rows = csv.reader((re.sub(r"[\[\]]", "", line) for line in lines), delimiter=separator, skipinitialspace=True)
    table = [(line, [cell.strip() for cell in row if cell.strip()]) for line, row in enumerate(rows, 1)]
    table = [(line, cells) for line, cells in table if len(cells) > classes / 2]
    names = {name.lower(): i for i, name in enumerate(class_names)} | {str(i): i for i in range(classes)}

    def order(labels: list[str], what: str) -> list[int]:
        found = [names.get(label.lower(), -1) for label in labels]
        if sorted(found) == list(range(classes)):
            return list(np.argsort(found))
        if all(i in (-1, place) for place, i in enumerate(found)) or found[:-1] == list(range(1, classes)):
            return list(range(classes))  # the user's own names, or numbers from 1
        raise InputError(f"{path}: the {what} labels {labels} do not match the classes {list(class_names)}.")

    numeric = [(line, cells) for line, cells in table if sum(_number(c) is not None for c in cells) > classes / 2]
    if len(numeric) == classes + 1 and all(cell.isdigit() for cell in numeric[0][1][-classes:]):
        numeric = numeric[1:]  # a header of class numbers
    if len(numeric) != classes:
        raise InputError(f"{path} has {len(numeric)} rows of numbers, but the data has {classes} classes.")
    labelled = sum(len(cells) > classes for _, cells in numeric) > classes / 2
    for line, cells in numeric:
        if len(cells) - labelled != classes:
            raise InputError(f"{path}, line {line}: expected {classes} numbers, found {len(cells) - labelled}.")
        if odd := [cell for cell in cells[labelled:] if _number(cell) is None]:
            raise InputError(f"{path}, line {line}: {odd[0]!r} is not a number.")
    matrix = np.array([[_number(cell) for cell in cells[labelled:]] for _, cells in numeric])
    if labelled:
        matrix = matrix[order([cells[0] for _, cells in numeric], "row")]
    if headers := [cells for line, cells in table if line < numeric[0][0] and 0 <= len(cells) - classes <= 1]:
        matrix = matrix[:, order(headers[-1][-classes:], "column")]
    return matrix
