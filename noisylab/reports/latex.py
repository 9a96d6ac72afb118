"""Tables for LaTeX. They need only the booktabs package, and fit the text's width whatever names they hold."""

import re
import unicodedata
from collections.abc import Sequence

import pandas as pd

from noisylab.reports.formats import Bold, lines_of

SIGNS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$", "–": "--"}
SIGNS |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
SIGNS |= {sign: f"\\{sign}" for sign in "&%$#_{}"}
SIGNS |= {"α": r"$\alpha$", "β": r"$\beta$", "γ": r"$\gamma$", "σ": r"$\sigma$", "†": r"$^\dagger$", "²": "$^2$"}
SIGNS |= {"₁": "$_1$", "₂": "$_2$", "₃": "$_3$", "ß": r"\ss{}", "ø": r"\o{}", "æ": r"\ae{}", "ł": r"\l{}", '"': "''"}
ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u030c": "v", "\u0327": "c"}
# In points at \footnotesize. A plain article's text is the narrowest that a table must fit.
TEXT_WIDTH, GAP, DIGIT, LETTER = 345, 6, 4.3, 5.2
LINES = 40  # of one tabular, which cannot break across pages


def to_latex(tables: Sequence[pd.DataFrame], caption: str = "") -> str:
    lines = [r"% Needs \usepackage{booktabs}.", *([f"% {escaped(caption)}"] if caption else [])]
    lines.append(rf"{{\footnotesize\setlength{{\tabcolsep}}{{{GAP // 2}pt}}")
    for table in tables:
        lines += _tabulars(table)
    return "\n".join([*lines, "}", ""])


def _tabulars(table: pd.DataFrame) -> list[str]:
    header, *rows = lines_of(table)
    widths = _widths(header, rows)
    columns = "".join(rf"p{{{width / TEXT_WIDTH:.3f}\linewidth}}" for width in widths)
    parts, used = list[list[str]](), LINES
    for row in rows:
        height = max(
            int(1.2 * _width(cell) / width) + 1 if _width(cell) > width else 1
            for cell, width in zip(row, widths, strict=True)
        )
        if (used := used + height) > LINES:
            parts, used = [*parts, []], height
        parts[-1].append(_row(row, widths))
    begin = [rf"\noindent\begin{{tabular}}{{@{{}}{columns}@{{}}}}", r"\toprule", _row(header, widths), r"\midrule"]
    return [line for part in parts for line in (*begin, *part, r"\bottomrule", r"\end{tabular}\par\medskip")]


def _width(text: str) -> float:
    if re.fullmatch(r"[\d.±†+\- ]*", text):
        return DIGIT * (len(text) + text.count("±") / 2) * (1.12 if isinstance(text, Bold) else 1)
    return LETTER * sum(map(_letters, text))


def _letters(char: str) -> float:
    """How many letters wide it is."""
    if "U+" in _escaped(char):
        return 5.5
    return 1.7 if char in "MWmw@%&#=" else 1.4 if char.isupper() else 1


def _widths(header: list[str], rows: list[list[str]]) -> list[float]:
    """Narrow columns keep the width that they need, and the wide ones share what is left."""
    needs = [max(map(_width, [*name.split(), *(row[n] for row in rows), "0000"])) for n, name in enumerate(header)]
    wishes = [max(need, min(_width(name), 90)) for need, name in zip(needs, header, strict=True)]
    left = TEXT_WIDTH - GAP * (len(header) - 1) - 2.0
    if sum(wishes) <= left:
        return wishes
    widths = needs.copy()
    for done, place in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        widths[place] = min(needs[place], left / (len(needs) - done))
        left -= widths[place]
    return [width + left / len(widths) for width in widths]


def _row(cells: list[str], widths: list[float]) -> str:
    def cell_of(text: str, width: float) -> str:
        words = [_breakable(word) if _width(word) > width else escaped(word) for word in text.split()]
        return rf"\textbf{{\boldmath {' '.join(words)}}}" if isinstance(text, Bold) else " ".join(words)

    return (
        " & ".join(rf"\raggedright {cell_of(*pair)}" for pair in zip(cells, widths, strict=True)) + r" \tabularnewline"
    )


def _breakable(word: str) -> str:
    return r"\allowbreak{}".join(map(_escaped, unicodedata.normalize("NFC", word)))


def escaped(text: str) -> str:
    return "".join(map(_escaped, unicodedata.normalize("NFC", text)))


def _escaped(char: str) -> str:
    if char in SIGNS:
        return SIGNS[char]
    if char.isascii():
        return char if char.isprintable() else " "
    parts = unicodedata.normalize("NFD", char)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in ACCENTS:
        return rf"\{ACCENTS[parts[1:]]}{{{parts[0]}}}"
    # pdfLaTeX stops at a character that it has no font for. The Unicode engines take it.
    shown = char if char.isprintable() else ""
    return rf"\ifdefined\Umathchar {shown}\else{{\tiny U+{ord(char):04X}}}\fi{{}}"
