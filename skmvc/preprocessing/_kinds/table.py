"""Tables, in which numbers stand beside flags, categories, dates and free text."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ..._data import ColumnDetails, View, case_variants, split_options, split_words
from .._matrices import as_floats, inner_range
from .base import Form, Kind
from .documents import short_hash, stored_name, stored_terms
from .plain import Plain, need_second_root
from .text import term_weights

_MAX_LEVELS = 200  # of one column; rarer ones would add width, and little else
_MAX_WORDS = 2000


class Numbers(Plain):
    """A table's numbers and dates, standardised: by their roots where non-negative."""

    @staticmethod
    def choose_roots(x: Any) -> np.ndarray | None:
        return (inner_range(x)[0] >= 0) + need_second_root(x).astype(int)


@dataclass(frozen=True, eq=False)
class Table(Kind):
    """Features for each column of a table, side by side.

    Numbers and dates are standardised, and so are the ranks of an ordered category. Any other
    category is one-hot, with several flags for a cell that lists several options. Free text
    becomes weighted words. An unseen level or word matches no feature, and so is equally far from
    all the known ones.

    Attributes
    ----------
    numbers : dict
        The fields of the fitted ``Numbers``.
    terms, weights : list
        For each column of strings, its levels or words (see ``stored_terms``), and their weights.
        The weights of an ordered category are its standardised ranks.
    any_script : bool
        False in the oldest saved models, whose words were split by scikit-learn's rule.
    encoding_weight : float
        The weight of the columns that a pretrained encoder made of the text.
    codings : list of str or None
        For each column of strings: "words", "levels", "ranks", or the separator of its options.
        None in older saved models, which have only words and levels, matched in their exact case.
    """

    name: ClassVar[str | None] = "table"
    forms: ClassVar[set[Form]] = {"numbers", "encodings", "mixed", "texts"}
    is_sparse = False

    types: list[str]
    numbers: dict[str, Any]
    terms: list[list[str]]
    weights: list[np.ndarray]
    any_script: bool = False
    encoding_weight: float = 0.0
    codings: list[str] | None = None

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        types = list(view.types or ["number"] * view.width)
        x = as_floats(_numbers(rows, types))
        numbers = vars(Numbers.fit_dense(x, x.shape[1:]))
        encodings = _encodings(rows, types)
        encoding_weight = 0.0
        if encodings.size:
            encoding_weight = _block_weight(encodings[~np.isnan(encodings[:, 0])])

        details = view.as_given.details
        terms, weights, codings = [], [], []
        for j in _string_columns(types):
            cells = [cell for cell in rows[:, j] if cell is not None]
            if types[j] == "text":
                # An encoding stands in for the words.
                fitted = _fit_words([] if encodings.size else cells)
            else:
                fitted = _fit_category(cells, details[j] if details else ColumnDetails())
            terms.append(fitted[0])
            weights.append(fitted[1])
            codings.append(fitted[2])
        return cls(types, numbers, terms, weights, True, encoding_weight, codings)

    @property
    def missing_codes(self) -> dict[int, list[float]]:
        return self._by_table_column(Numbers(**self.numbers).missing_codes)

    @property
    def possible_codes(self) -> dict[int, list[float]]:
        return self._by_table_column(Numbers(**self.numbers).possible_codes)

    def __call__(self, block: Any, dtype: DTypeLike) -> np.ndarray:
        parts = [Numbers(**self.numbers)(_numbers(block, self.types), dtype)]
        for i, j in enumerate(_string_columns(self.types)):
            features = self._encode_strings(i, block[:, j])
            features[np.equal(block[:, j], np.array(None))] = np.nan
            parts.append(features)
        parts.append(_encodings(block, self.types) * self.encoding_weight)
        x = np.hstack(parts, dtype=dtype)
        # If no level or word recurs, nothing relates any two rows, and the view is constant.
        return x if x.shape[1] else np.zeros((len(x), 1), dtype)

    def width(self, shape: tuple[int, ...]) -> int | None:
        n_encoded = self.types.count("encoding")
        n_numbers = Numbers(**self.numbers).width((len(self.types) - len(self.terms) - n_encoded,))
        sizes, codings = [len(terms) for terms in self.terms], self._codings()
        if n_numbers is None or shape != (len(self.types),) or len(codings) != len(sizes):
            return None
        if sizes != [len(weights) for weights in self.weights]:
            return None
        n_strings = sum(1 if c == "ranks" else size for c, size in zip(codings, sizes, strict=True))
        return max(1, n_numbers + n_strings + n_encoded)

    def _by_table_column(self, by_number_column: dict[int, Any]) -> dict[int, Any]:
        columns = np.delete(np.arange(len(self.types)), _string_columns(self.types)).tolist()
        return {columns[j]: value for j, value in by_number_column.items()}

    def _codings(self) -> list[str]:
        if self.codings is not None:
            return self.codings
        return [
            "words" if self.types[j] == "text" else "levels" for j in _string_columns(self.types)
        ]

    def _encode_strings(self, i: int, cells: np.ndarray) -> np.ndarray:
        """Encode the ``i``-th column of strings, as an array (n_rows, n_features)."""
        coding, terms, weights = self._codings()[i], self.terms[i], self.weights[i]
        if coding == "words":
            split = split_words if self.any_script else CountVectorizer().build_analyzer()
            return _encode_words(cells, terms, weights, split)
        if coding not in ("levels", "ranks"):
            return (
                _count(cells, terms, lambda cell: split_options(cell, coding)).toarray() * weights
            )
        codes = _level_codes(cells, terms, any_case=self.codings is not None)
        if coding == "ranks":
            return np.where(codes < 0, np.nan, weights[codes])[:, None]
        return (codes[:, None] == np.arange(len(terms))) * weights


def _string_columns(types: list[str]) -> list[int]:
    return [j for j, name in enumerate(types) if name in ("category", "text")]


def _numbers(block: Any, types: list[str]) -> Any:
    """Return the columns of numbers and dates."""
    others = [j for j, name in enumerate(types) if name not in ("number", "date")]
    return np.delete(block, others, axis=1) if others else block


def _encodings(block: Any, types: list[str]) -> np.ndarray:
    """Return the last columns, if a pretrained encoder added them."""
    if "encoding" not in types:
        return np.empty((block.shape[0], 0))
    return block[:, types.index("encoding") :].astype(np.float64)


def _fit_category(cells: list[str], details: ColumnDetails) -> tuple[list[str], np.ndarray, str]:
    """Return the terms, the weights and the coding of a column of categories."""
    counts = Counter(cells)
    if details.order and cells:
        ranks = np.arange(len(details.order))
        observed = np.repeat(ranks, [counts[level] for level in details.order])
        levels = [stored_name(level, counts[level]) for level in details.order]
        return levels, (ranks - observed.mean()) / (observed.std() or 1), "ranks"
    if details.separator:
        counts = Counter(
            option for cell in cells for option in split_options(cell, details.separator)
        )
    levels = stored_terms(counts, _MAX_LEVELS)
    return levels, np.ones(len(levels)), details.separator or "levels"


def _level_codes(cells: np.ndarray, levels: list[str], *, any_case: bool) -> np.ndarray:
    """Return each cell's position among the levels, or -1."""
    position = {level: i for i, level in enumerate(levels)}
    unseen = set(cells).difference(levels, [None])
    if any_case:
        # The levels count double, so that each unseen spelling is mapped to a level.
        for variant, level in case_variants(Counter([*unseen, *levels, *levels])).items():
            position.setdefault(variant, position.get(level, -1))
    position |= {
        cell: position[short_hash(cell)] for cell in unseen if short_hash(cell) in position
    }
    return np.array([position.get(cell, -1) for cell in cells], dtype=int)


def _fit_words(cells: list[str]) -> tuple[list[str], np.ndarray, str]:
    """Return the terms, the weights and the coding of a column of free text."""
    counts = Counter(word for cell in cells for word in set(split_words(cell)))
    words = stored_terms(counts, _MAX_WORDS)
    if not words:
        return words, np.empty(0), "words"
    weights = term_weights(_count(cells, words, split_words).sqrt())
    weights *= _block_weight(_encode_words(cells, words, weights, split_words))
    return words, weights, "words"


def _encode_words(
    cells: Any, words: list[str], weights: np.ndarray, split: Callable[[str], Iterable[str]]
) -> np.ndarray:
    """Weight the square roots of the words' counts, and scale each row to the mean weight."""
    if not words:
        return np.empty((len(cells), 0))
    return normalize(np.sqrt(_count(cells, words, split).toarray()) * weights) * weights.mean()


def _count(cells: Any, terms: list[str], split: Callable[[str], Iterable[str]]) -> sparse.csr_array:
    """Count the stored terms among the parts of each cell, as a matrix (n_rows, n_terms)."""
    if not terms:
        return sparse.csr_array((len(cells), 0))
    known = set(terms)

    def stored_parts(cell: str) -> list[str]:
        return [part if part in known else short_hash(part) for part in split(cell)]

    vectorizer = CountVectorizer(analyzer=stored_parts, vocabulary=terms)
    return sparse.csr_array(vectorizer.transform([cell or "" for cell in cells]))


def _block_weight(x: np.ndarray) -> float:
    """Return the factor that gives the first principal component of ``x`` a variance of 1.

    A topic is spread over many columns, so they are weighted together to count as much as one
    number, as in multiple factor analysis.
    """
    if not len(x) or not np.ptp(x, axis=0).any():
        return 1.0
    _, [largest], _ = randomized_svd(x - x.mean(axis=0), 1, random_state=0)
    return float(len(x) ** 0.5 / largest)
