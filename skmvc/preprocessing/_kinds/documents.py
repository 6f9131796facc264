"""Free text, by latent semantic analysis (Deerwester et al. 1990) of its words and their parts."""

import unicodedata
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import regex
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ..._data import View, split_words
from .base import Form, Kind
from .text import term_weights

_PART_LENGTH = 4  # of the character n-grams, which relate "refund" to "refunded" in short texts
_MAX_TERMS = 20_000  # the commonest; the rest would add to the saved model, and little else
_TOPICS = 100
_ENCODING_LEAD = 2  # its length beside the words' 1; at par, they would bring back their faults
_IDEOGRAPHS = regex.compile(r"\p{Han}+")


@dataclass(frozen=True, eq=False)
class Documents(Kind):
    """A row's text columns as one document, and that as a direction among latent topics.

    Rows are normalised after the projection too. Otherwise texts with rare words, which the topics
    explain poorly, would gather at the origin.

    The last columns may be a pretrained encoding, which then leads. The words add what a general
    encoder blurs, such as the names and the jargon of these very texts.
    """

    name: ClassVar[str | None] = "documents"
    forms: ClassVar[set[Form]] = {"texts"}
    is_sparse = False

    terms: list[str]
    weights: np.ndarray
    topics: np.ndarray  # (n_terms, n_topics)
    n_encoded: int = 0

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        n_encoded = (view.types or ()).count("encoding")
        counts, terms = _count_terms(rows[:, : rows.shape[1] - n_encoded])
        frequencies = np.bincount(counts.indices, minlength=len(terms))
        kept = np.sort(np.argsort(-frequencies, kind="stable")[:_MAX_TERMS])
        roots = counts[:, kept].sqrt()
        weights = term_weights(roots) * (np.array(terms)[kept] != "")
        _, _, axes = randomized_svd(
            normalize(roots * weights.astype(np.float32)), _TOPICS, n_iter=4, random_state=0
        )
        return cls([terms[j] for j in kept], weights, np.ascontiguousarray(axes.T), n_encoded)

    def __call__(self, block: Any, dtype: DTypeLike) -> np.ndarray:
        texts, encodings = np.hsplit(block, [block.shape[1] - self.n_encoded])
        roots = _count_terms(texts, self.terms)[0].astype(dtype).sqrt()
        words = normalize((roots * self.weights) @ self.topics)
        return np.hstack([words, encodings.astype(dtype) * _ENCODING_LEAD], dtype=dtype)

    def width(self, shape: tuple[int, ...]) -> int | None:
        return (
            self.topics.shape[1] + self.n_encoded
            if len(self.terms) == len(self.weights) == len(self.topics)
            and shape[0] > self.n_encoded
            else None
        )


def _count_terms(
    cells: np.ndarray, vocabulary: list[str] | None = None
) -> tuple[sparse.csr_array, list[str]]:
    """Each row's counts of words and n-grams. A word is cut up once, however often it occurs."""
    # Every row has the empty word, since a vectorizer refuses to find none at all.
    words = CountVectorizer(analyzer=lambda row: ["", *split_words(" ".join(filter(None, row)))])
    counts = words.fit_transform(cells)
    parts = CountVectorizer(analyzer=_terms_of, vocabulary=vocabulary, dtype=np.float32)
    counts = counts.astype(np.float32) @ parts.fit_transform(words.get_feature_names_out())
    return sparse.csr_array(counts), parts.get_feature_names_out().tolist()


def _terms_of(word: str) -> list[str]:
    if _IDEOGRAPHS.fullmatch(word):  # each has a meaning of its own
        return [word, *(f"#{character}" for character in word)]
    marked = f"<{unicodedata.normalize('NFD', word)}>"  # which spells Korean syllables out
    return [
        word,
        *(f"#{marked[i : i + _PART_LENGTH]}" for i in range(len(marked) - _PART_LENGTH + 1)),
    ]
