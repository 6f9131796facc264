"""Free text, by latent semantic analysis (Deerwester et al. 1990) of its words and their parts."""

import unicodedata
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import chain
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

MIN_SHARED_ROWS = 5  # a word or category in fewer training rows is stored at most as a hash

_NGRAM_LENGTH = 4  # in characters; n-grams relate "refund" to "refunded" in short texts
_MAX_TERMS = 20_000  # the commonest; the rest would add to the saved model, and little else
_MAX_TERMS_WITH_HASHES = 2000  # at this many, an unseen word has a 3% chance of matching a hash
_N_TOPICS = 100
_ENCODING_WEIGHT = 2  # where the words have 1; at equal weights the words' errors come back
_IDEOGRAPHS = regex.compile(r"\p{Han}+")


@dataclass(frozen=True, eq=False)
class Documents(Kind):
    """Each row's text columns as one document, mapped to a unit vector of latent topics.

    Rows are normalised after the projection too. Otherwise texts with rare words, which the topics
    explain poorly, would gather at the origin.

    The last ``n_encoded`` columns are a pretrained encoding, if there is one, and weigh more than
    the words. The words add what a general encoder misses, such as names and jargon.
    """

    name: ClassVar[str | None] = "documents"
    is_bag = True
    forms: ClassVar[set[Form]] = {"texts"}
    is_sparse = False

    terms: list[str]  # words as ``stored_terms`` gives them, and n-grams, which start with "#"
    weights: np.ndarray  # (n_terms,)
    topics: np.ndarray  # (n_terms, n_topics)
    n_encoded: int = 0

    @classmethod
    def fit(cls, rows: Any, view: View) -> Self:
        n_encoded = (view.types or ()).count("encoding")
        word_counts, words = _count_words(rows[:, : rows.shape[1] - n_encoded])
        terms = _choose_terms(word_counts, words)
        roots = _count_terms(word_counts, words, terms).sqrt()
        weights = term_weights(roots) * (np.array(terms) != "")
        weighted = normalize(roots * weights.astype(np.float32))
        _, _, axes = randomized_svd(weighted, _N_TOPICS, n_iter=4, random_state=0)
        return cls(terms, weights, np.ascontiguousarray(axes.T), n_encoded)

    def __call__(self, block: Any, dtype: DTypeLike) -> np.ndarray:
        texts, encodings = np.hsplit(block, [block.shape[1] - self.n_encoded])
        word_counts, words = _count_words(texts)
        roots = _count_terms(word_counts, words, self.terms).astype(dtype).sqrt()
        topics = normalize((roots * self.weights) @ self.topics)
        return np.hstack([topics, encodings.astype(dtype) * _ENCODING_WEIGHT], dtype=dtype)

    def with_shuffled_words(self, block: Any, rng: np.random.Generator) -> np.ndarray:
        """Give the features of texts as long as these, among which their words are dealt afresh.

        What varies between those is chance alone. Their encodings are 0.
        """
        n_texts = block.shape[1] - self.n_encoded
        texts = [_words_of(row) for row in block[:, :n_texts]]
        words = rng.permutation(np.array(list(chain(*texts)), dtype=object))
        shuffled = np.zeros((len(block), 1 + self.n_encoded), dtype=object)
        ends = np.cumsum(list(map(len, texts)))
        shuffled[:, 0] = [" ".join(own) for own in np.split(words, ends[:-1])]
        return self(shuffled, np.float64)

    def width(self, shape: tuple[int, ...]) -> int | None:
        if len(self.terms) == len(self.weights) == len(self.topics) and shape[0] > self.n_encoded:
            return self.topics.shape[1] + self.n_encoded
        return None


def stored_terms(n_rows: Counter[str], most: int) -> list[str]:
    """Return the ``stored_name`` of the ``most`` commonest terms, given how many rows have each.

    A term that only one row has relates it to no other, and is left out.
    """
    commonest = sorted(n_rows, key=lambda term: (-n_rows[term], term))[:most]
    names = [stored_name(term, n_rows[term]) for term in commonest if n_rows[term] > 1]
    return list(dict.fromkeys(names))


def stored_name(term: str, n_rows: int) -> str:
    """Return a word or a category as a model may hold it: only as a hash, if few rows have it.

    A rare term may identify a person. But in a small table every term is rare, so they cannot all
    be left out.
    """
    return term if n_rows >= MIN_SHARED_ROWS else short_hash(term)


def short_hash(term: str) -> str:
    """Hash a term to 16 bits, too few to recover it. No term starts with a space, as this does."""
    return f" {zlib.crc32(term.encode(errors='replace')) & 0xFFFF:04x}"


def _words_of(row: np.ndarray) -> list[str]:
    return split_words(" ".join(filter(None, row)))


def _count_words(cells: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """Return each row's counts of words, as a matrix (n_rows, n_words), and those words."""
    # Every row has the empty word, since a vectorizer refuses to find no words at all.
    vectorizer = CountVectorizer(analyzer=lambda row: ["", *_words_of(row)])
    counts = sparse.csr_array(vectorizer.fit_transform(cells).astype(np.float32))
    return counts, vectorizer.get_feature_names_out()


def _choose_terms(word_counts: sparse.csr_array, words: np.ndarray) -> list[str]:
    """Choose the commonest words and n-grams. Where those are few, add hashes of rarer words.

    Rare n-grams are never added, since they are short enough to be recovered from their hashes.
    """
    vectorizer = CountVectorizer(analyzer=_word_and_ngrams, dtype=np.float32)
    counts = sparse.csr_array(word_counts @ vectorizer.fit_transform(words))
    terms = vectorizer.get_feature_names_out().tolist()
    frequencies = np.bincount(counts.indices, minlength=len(terms)).tolist()
    n_rows = Counter(
        {
            term: n
            for term, n in zip(terms, frequencies, strict=True)
            if n >= MIN_SHARED_ROWS or not term.startswith("#")
        }
    )
    n_common = sum(n >= MIN_SHARED_ROWS for n in frequencies)
    most = min(max(n_common, _MAX_TERMS_WITH_HASHES), _MAX_TERMS)
    del n_rows[""]
    return ["", *sorted(stored_terms(n_rows, most))]


def _count_terms(
    word_counts: sparse.csr_array, words: np.ndarray, terms: list[str]
) -> sparse.csr_array:
    """Return each row's counts of the terms. A word is split once, however often it occurs."""
    known = set(terms)

    def terms_of(word: str) -> list[str]:
        own = _word_and_ngrams(word)
        return own if word in known else [short_hash(word), *own]

    vectorizer = CountVectorizer(analyzer=terms_of, vocabulary=terms, dtype=np.float32)
    return sparse.csr_array(word_counts @ vectorizer.transform(words))


def _word_and_ngrams(word: str) -> list[str]:
    if _IDEOGRAPHS.fullmatch(word):  # each ideograph has a meaning of its own
        return [word] + [f"#{character}" for character in word]
    marked = f"<{unicodedata.normalize('NFD', word)}>"  # NFD splits Korean syllables into letters
    starts = range(len(marked) - _NGRAM_LENGTH + 1)
    return [word] + [f"#{marked[i : i + _NGRAM_LENGTH]}" for i in starts]
