"""A column of text as features: a frozen sentence encoder's, and beside them the main directions of its n-grams.

The encoder knows what words mean, in the languages that it learned. N-grams need no language and no download.
"""

import itertools
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisylab.data.features import embed_texts
from noisylab.errors import InputError
from noisylab.inputs.notes import Notes
from noisylab.models.hub import folder_of, weights_digest
from noisylab.models.sentences import DEFAULT_TEXT_CHECKPOINT, width_of

UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"  # scripts without spaces
WORD = re.compile(r"[^\s!-/:-@\[-`{-~\u2000-\u206f\u3000-\u303f\uff00-\uff0f]+")  # \w would split at vowel signs
MAX_CHARACTERS = 5000  # of a text that are read
NGRAMS = 20_000
DIRECTIONS, FEW_DIRECTIONS = 128, 16
SAMPLE = 20_000  # texts from which the directions are found


@dataclass(frozen=True)
class TextFeatures:
    encoder: str | None
    digest: str  # of its weights
    width: int
    ngrams: tuple[str, ...]
    weights: bytes  # float16 [n-grams, 1 + directions]: the inverse document frequency, then the projection

    def of(self, text: pd.Series, root: Path) -> np.ndarray:
        codes, found = pd.factorize(_as_read(text))
        distinct, parts = list(found), []
        if self.encoder:
            if weights_digest(self.encoder) != self.digest:
                raise InputError(f"{self.encoder} is no longer the model that training saw. Fit again.")
            parts.append(embed_texts(distinct, self.encoder, root))
        weights = np.frombuffer(self.weights, np.float16).reshape(len(self.ngrams), -1).astype(np.float32)
        chunks = (distinct[start : start + SAMPLE] for start in range(0, len(distinct), SAMPLE))
        parts.append(np.vstack([_tf_idf(_counts(c, self.ngrams)[0], weights[:, 0]) @ weights[:, 1:] for c in chunks]))
        return np.hstack(parts)[codes]


def is_text(cells: pd.Series) -> bool:
    """Whether the usual cell has two words or more."""
    sample = cells[cells != ""].iloc[:: len(cells) // 1000 + 1]
    has_words = [
        len(re.findall(r"(?<!\S)\W*[^\W\d]\S", cell[:200])) > 1 or re.search(UNSPACED * 4, cell) for cell in sample
    ]
    return sum(map(bool, has_words)) > len(sample) / 2


def learn_text(text: pd.Series, encoder: str, path: Path, notes: Notes) -> TextFeatures:
    """No label enters it, so it may see every row."""
    from sklearn.utils.extmath import randomized_svd

    distinct = sorted(_as_read(text).unique())
    counts, ngrams = _counts(distinct[:: len(distinct) // SAMPLE + 1])
    if not ngrams:
        raise InputError(f"{path} has no words in the column {text.name!r}, and nothing else to learn from.")
    texts_with = counts.getnnz(axis=0)
    kept = np.sort(np.argsort(-texts_with, kind="stable")[: min(NGRAMS, max(DIRECTIONS, (texts_with > 1).sum()))])
    rarity = np.log((1 + counts.shape[0]) / (1 + texts_with[kept])).astype(np.float32) + 1
    # With under ten texts for each, most directions are noise. Standardised, it would blur the classes.
    size = min(DIRECTIONS, len(kept), max(counts.shape[0] // 10, min(counts.shape[0] // 4, FEW_DIRECTIONS), 1))
    directions = randomized_svd(_tf_idf(counts[:, kept], rarity), size, n_iter=2, random_state=0)[2]
    weights = np.column_stack([rarity, directions.T]).astype(np.float16).tobytes()
    checkpoint = _available(encoder, path, notes)
    digest, width = (weights_digest(checkpoint), width_of(checkpoint)) if checkpoint else ("", 0)
    return TextFeatures(checkpoint, digest, width + size, tuple(ngrams[place] for place in kept), weights)


def _as_read(text: pd.Series) -> pd.Series:
    return text.str.slice(0, MAX_CHARACTERS).str.replace("\u00a0", " ")


def _available(encoder: str, path: Path, notes: Notes) -> str | None:
    if encoder != "auto":
        return None if encoder == "none" else encoder
    try:
        folder_of(DEFAULT_TEXT_CHECKPOINT)
    except InputError:
        notes.add(path, f"text is read by its n-grams alone, since the hub did not give {DEFAULT_TEXT_CHECKPOINT}.")
        return None
    return DEFAULT_TEXT_CHECKPOINT


def _counts(texts: list[str], ngrams: tuple[str, ...] | None = None) -> tuple[Any, list[str]]:
    """Sparse [texts, n-grams]. Each distinct word is cut up once, which is several times as fast as each text."""
    from scipy.sparse import csr_matrix
    from sklearn.feature_extraction.text import CountVectorizer

    if not any(map(_words, texts)):
        return csr_matrix((len(texts), len(ngrams or ())), dtype=np.float32), []
    words = CountVectorizer(analyzer=_words, dtype=np.float32)
    pieces = CountVectorizer(analyzer=_ngrams, vocabulary=ngrams, dtype=np.float32)
    counts = words.fit_transform(texts) @ pieces.fit_transform(words.get_feature_names_out())
    return counts, list(pieces.get_feature_names_out())


def _words(text: str) -> list[str]:
    """Without the accents that people often leave out."""
    return WORD.findall(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold())))


def _ngrams(word: str) -> list[str]:
    sizes, word = ((1, 2), word) if re.search(UNSPACED, word) else ((3, 4, 5), f" {word} ")
    return [
        word[start : start + size]
        for size, start in itertools.product(sizes, range(len(word)))
        if start + size <= len(word)
    ]


def _tf_idf(counts: Any, rarity: np.ndarray) -> Any:
    from sklearn.preprocessing import normalize

    return normalize(counts.log1p().multiply(rarity).tocsr())
