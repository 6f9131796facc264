"""Tables, in which numbers stand beside flags, categories, dates and free text."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ..._data import View, split_words
from .._matrices import as_floats, inner_range
from .base import Form, Kind
from .plain import Plain, need_second_root
from .text import term_weights

# A level or word that one row has relates it to no other, and the rarest add only width.
_MIN_ROWS = 2
_MAX_LEVELS = 200
_MAX_WORDS = 2000


class Numbers(Plain):
    """A table's numbers and dates, standardised: by their roots where non-negative."""

    @staticmethod
    def choose_roots(x: Any) -> np.ndarray | None:
        return (inner_range(x)[0] >= 0) + need_second_root(x).astype(int)


@dataclass(frozen=True, eq=False)
class Table(Kind):
    """Numbers standardised, categories one-hot and free text as weighted words, side by side.

    An unseen level or word matches no feature, and so is equally far from all the known ones.
    """

    name: ClassVar[str | None] = "table"
    forms: ClassVar[set[Form]] = {"numbers", "encodings", "mixed", "texts"}
    is_sparse = False

    types: list[str]
    numbers: dict[str, Any]  # the fields of ``Numbers``
    terms: list[list[str]]  # the levels or words of each other column
    weights: list[np.ndarray]  # of those terms
    any_script: bool = False  # without it, words are cut by scikit-learn's rule, as they once were
    encoding_weight: float = 0.0  # of the columns that a pretrained encoder made of the text

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        types = list(view.types or ["number"] * view.width)
        x = as_floats(_numbers(rows, types))
        encodings = _encodings(rows, types)
        texts = rows[:0] if encodings.size else rows  # their encodings stand in for their words
        fitted = [
            _fit_words(texts[:, j]) if types[j] == "text" else _fit_levels(rows[:, j])
            for j in _string_columns(types)
        ]
        numbers = vars(Numbers.fit_dense(x, x.shape[1:]))
        weight = _as_one_number(encodings[~np.isnan(encodings[:, 0])]) if encodings.size else 0.0
        return cls(types, numbers, [t for t, _ in fitted], [w for _, w in fitted], True, weight)

    @property
    def gap_codes(self) -> dict[int, float]:
        """The columns in which a code is read as a gap, and their codes."""
        columns = np.delete(np.arange(len(self.types)), _string_columns(self.types)).tolist()
        return {columns[j]: code for j, code in Numbers(**self.numbers).gap_codes.items()}

    def __call__(self, block: Any, dtype: DTypeLike) -> np.ndarray:
        parts = [Numbers(**self.numbers)(_numbers(block, self.types), dtype)]
        columns = _string_columns(self.types)
        encode_words = partial(_encode_words, analyzer=split_words if self.any_script else "word")
        for j, terms, weights in zip(columns, self.terms, self.weights, strict=True):
            encode: Any = encode_words if self.types[j] == "text" else _encode_levels
            parts.append(encode(block[:, j], terms, weights))
            parts[-1][np.equal(block[:, j], np.array(None))] = np.nan
        parts.append(_encodings(block, self.types) * self.encoding_weight)
        return np.hstack(parts, dtype=dtype)

    def width(self, shape: tuple[int, ...]) -> int | None:
        n_encoded = self.types.count("encoding")
        n_numbers = Numbers(**self.numbers).width((len(self.types) - len(self.terms) - n_encoded,))
        sizes = list(map(len, self.terms))
        suits = shape == (len(self.types),) and sizes == list(map(len, self.weights))
        return n_numbers + sum(sizes) + n_encoded if suits and n_numbers is not None else None


def _string_columns(types: list[str]) -> list[int]:
    return [j for j, kind in enumerate(types) if kind in ("category", "text")]


def _numbers(block: Any, types: list[str]) -> Any:
    others = [j for j, kind in enumerate(types) if kind not in ("number", "date")]
    return np.delete(block, others, axis=1) if others else block


def _encodings(block: Any, types: list[str]) -> np.ndarray:
    if "encoding" not in types:
        return np.empty((block.shape[0], 0))
    return block[:, types.index("encoding") :].astype(np.float64)


def _commonest(counts: Counter[str], most: int) -> list[str]:
    ranked = sorted(counts, key=lambda term: (-counts[term], term))
    return [term for term in ranked[:most] if counts[term] >= _MIN_ROWS]


def _fit_levels(cells: np.ndarray) -> tuple[list[str], np.ndarray]:
    levels = _commonest(Counter(cell for cell in cells if cell is not None), _MAX_LEVELS)
    return levels, np.ones(len(levels))


def _encode_levels(cells: np.ndarray, levels: list[str], weights: np.ndarray) -> np.ndarray:
    position = {level: i for i, level in enumerate(levels)}
    codes = np.array([position.get(cell, -1) for cell in cells])
    return (codes[:, None] == np.arange(len(levels))) * weights


def _fit_words(cells: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The words and their weights."""
    cells = cells[np.not_equal(cells, np.array(None))]
    counts = Counter(word for cell in cells for word in set(split_words(cell)))
    words = _commonest(counts, _MAX_WORDS)
    if not words:
        return words, np.empty(0)
    vectorizer = CountVectorizer(analyzer=split_words, vocabulary=words)
    weights = term_weights(sparse.csr_array(vectorizer.transform(cells)).sqrt())
    return words, weights * _as_one_number(_encode_words(cells, words, weights, split_words))


def _as_one_number(x: np.ndarray) -> float:
    """The factor by which the first principal component varies as much as one number does.

    A topic is spread over many columns, so they are weighted together, as in multiple factor
    analysis.
    """
    if not len(x) or not np.ptp(x, axis=0).any():
        return 1.0
    _, [largest], _ = randomized_svd(x - x.mean(axis=0), 1, random_state=0)
    return float(len(x) ** 0.5 / largest)


def _encode_words(
    cells: np.ndarray, words: list[str], weights: np.ndarray, analyzer: Any
) -> np.ndarray:
    """Weighted roots of the counts, in rows as long as the mean of ``weights``."""
    if not words:
        return np.empty((len(cells), 0))
    vectorizer = CountVectorizer(analyzer=analyzer, vocabulary=words)
    counts = vectorizer.transform([cell or "" for cell in cells])
    return normalize(np.sqrt(counts.toarray()) * weights) * weights.mean()
