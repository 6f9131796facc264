"""Which encoder each view gets, as ``pretrained=`` says."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._data import PHOTO, Layout, Samples, View, is_picture
from ..._runtime import import_extra
from .._kinds.plain import has_channel_units
from .checkpoints import Checkpoint, download
from .encoder import Encoder, iter_texts
from .networks import MAX_ASPECT

# All are under the Apache 2.0 licence, and quick enough for a CPU. See docs/preprocessing.rst.
_PHOTOS = "facebook/dinov2-small"
_ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# A text is foreign to the English tokenizer if that needs this many times the other's tokens. That
# holds for 1% of English texts, even with slang or jargon, and for over a third in other languages.
_FOREIGN_LENGTH = 1.25
_MAX_FOREIGN = 0.05
_WORD_OR_MARK = re.compile(r"\w+|\S")
_ENGLISH_TOKENS_PER_PIECE = 1.5
_PROBED_TEXTS, _PROBED_CHARACTERS = 500, 500


def choose_encoders(
    samples: Samples, pretrained: Any, scales: list[str | None]
) -> list[Encoder | None]:
    """Give each view its encoder or None. Photo files always need one, if only for thumbnails."""
    if not isinstance(pretrained, Mapping):
        pretrained = {view.name: bool(pretrained) and _is_suited(view) for view in samples.views}
    named = {str(name): choice for name, choice in pretrained.items()}
    unknown = [name for name in named if name not in samples.names]
    if unknown:
        raise ValueError(
            f"pretrained names {unknown}, but the views are {samples.names}. Use those names."
        )
    return [
        _encoder(view, named.get(view.name), scale)
        for view, scale in zip(samples.views, scales, strict=True)
    ]


def would_gain(layout: Layout, encoder: Encoder | None) -> str | None:
    """Give "text" or "photo" for a fitted view that a pretrained network could have encoded.

    An array counts only in colour, since grey ones are mostly digits, scans or spectrograms.
    """
    if encoder is not None:
        return PHOTO if encoder.checkpoint is None else None
    if "text" in (layout.types or ()):
        return "text"
    return PHOTO if len(layout.shape) == 3 and layout.shape[0] in (3, 4) else None


def _modality(view: View) -> str | None:
    if view.types == (PHOTO,) or is_picture(view.sample_shape):
        return PHOTO
    return "text" if "text" in (view.types or ()) else None


def _is_suited(view: View) -> bool:
    """Tell whether ``pretrained=True`` encodes the view.

    Time series have the shape of grey pictures, and are encoded only if a dict names them.
    """
    shape = view.sample_shape
    is_series = len(shape) == 2 and (
        max(shape) > MAX_ASPECT * min(shape) or has_channel_units(view)
    )
    return _modality(view) is not None and not is_series


def _encoder(view: View, choice: Any, scale: str | None) -> Encoder | None:
    if isinstance(choice, Encoder):  # lent by an earlier fit
        return Encoder(**vars(choice)) if _modality(view) == choice.modality else None
    if not isinstance(choice, str | os.PathLike | bool | np.bool_ | None) or choice == "":
        raise ValueError(
            f"pretrained must give view {view.name!r} the name or the folder of a model, or True "
            f"for the default. Got {choice!r:.80} instead."
        )
    if not choice:
        return Encoder(PHOTO, None) if view.types == (PHOTO,) else None
    modality = _modality(view)
    if modality is None:
        raise ValueError(
            f"pretrained names view {view.name!r}, which holds neither free text nor photos. Leave "
            "it out of pretrained, or pass its strings or photos as a view of their own."
        )
    library = "transformers" if modality == PHOTO else "sentence_transformers"
    import_extra(library, "pretrained", "pretrained=")  # now, rather than after a download
    try:
        if not isinstance(choice, str | os.PathLike):
            choice = _PHOTOS if modality == PHOTO else _text_default(view)
        # With an encoder of many languages, words would part the texts by their language.
        keeps_words = scale == "documents" or (scale, choice) == ("auto", _ENGLISH)
        return Encoder(modality, Checkpoint.find(choice), keeps_words and modality == "text")
    except ValueError as error:
        raise ValueError(
            f"View {view.name!r} cannot get its {modality} encoder: {str(error).rstrip('.')}."
        ) from error


def _text_default(view: View) -> str:
    """Choose the English encoder, which is better and quicker, unless texts are foreign."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(view.present))[:_PROBED_TEXTS]
    texts = [text[:_PROBED_CHARACTERS] for text in iter_texts(view.take(rows)) if text]
    n_tokens = _n_tokens(_ENGLISH, texts)
    n_pieces = np.array([len(_WORD_OR_MARK.findall(text)) for text in texts])
    is_unusual = n_tokens > _ENGLISH_TOKENS_PER_PIECE * n_pieces
    if is_unusual.sum() <= _MAX_FOREIGN * len(texts):
        return _ENGLISH  # plainly, so the other tokenizer need not be on this machine
    is_foreign = n_tokens > _FOREIGN_LENGTH * _n_tokens(_MULTILINGUAL, texts)
    return _MULTILINGUAL if is_foreign.sum() > _MAX_FOREIGN * len(texts) else _ENGLISH


def _n_tokens(name: str, texts: list[str]) -> np.ndarray:
    """Count each text's tokens. Each character that the tokenizer lacks counts as one."""
    path = download(name, files=["tokenizer.json"]) / "tokenizer.json"
    tokenizer = import_extra("tokenizers", "pretrained", "pretrained=").Tokenizer.from_file(
        str(path)
    )
    tokenizer.no_padding()
    tokenizer.no_truncation()
    counts = []
    for text in texts:
        found = tokenizer.encode(text, add_special_tokens=False)
        pairs = zip(found.tokens, found.offsets, strict=True)
        counts.append(sum(stop - start if t == "[UNK]" else 1 for t, (start, stop) in pairs))
    return np.array(counts)
