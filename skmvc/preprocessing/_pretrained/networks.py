"""The pretrained networks: sentence-transformers' for text, and transformers' for photos."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.preprocessing import normalize

from ..._runtime import borrowed_global_generator, import_extra

_SAFE = {"local_files_only": True, "trust_remote_code": False}
_WEIGHTS = {"use_safetensors": True, "dtype": torch.float32}
_SPARE_TOKENS = 4  # a word that is cut in two may take more tokens than it did whole
MAX_ASPECT = 4  # a processor scales the short side up, so a thin strip would fill the memory


class TextNetwork:
    """A text's vector is the mean of those of its passages, so all of it counts."""

    block_size = 256  # texts; they are batched by length, and so many leave little to pad

    def __init__(self, folder: Path, device: torch.device) -> None:
        library = import_extra("sentence_transformers", "pretrained", "A text encoder")
        with _loading():
            self._model = library.SentenceTransformer(
                str(folder), device=str(device), model_kwargs=dict(_WEIGHTS), **_SAFE
            )
        if self._model.max_seq_length is None:
            raise ValueError("it has no tokenizer")

    def __call__(self, texts: list[str]) -> np.ndarray:
        passages = [self._passages(text) for text in texts]
        flat = [passage for own in passages for passage in own]
        vectors = self._model.encode(flat, batch_size=16, show_progress_bar=False)
        starts = np.cumsum([0, *map(len, passages[:-1])])
        return normalize(np.add.reduceat(normalize(vectors), starts))

    def _passages(self, text: str) -> list[str]:
        """Cut a text into the fewest passages that the network reads whole, of about one length."""
        if math.isinf(self._model.max_seq_length):
            return [text]
        tokenizer = self._model.tokenizer
        room = self._model.max_seq_length - tokenizer.num_special_tokens_to_add() - _SPARE_TOKENS
        prompt = self._model.prompts.get(self._model.default_prompt_name) or ""
        room -= len(tokenizer.tokenize(prompt))
        options = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
        spans = tokenizer(text, **options)["offset_mapping"]
        n = math.ceil(len(spans) / max(room, 1))
        cuts = [0, *(spans[i * len(spans) // n][0] for i in range(1, n)), len(text)]
        return [text[start:stop] for start, stop in pairwise(cuts)]


class PhotoNetwork:
    """A photo's vector is the network's pooled output, its class token, or its tokens' mean."""

    block_size = 16
    side = 512  # photos are first reduced to about this, which is above what most networks take

    def __init__(self, folder: Path, device: torch.device) -> None:
        library = import_extra("transformers", "pretrained", "A photo encoder")
        with _loading():
            self._processor = library.AutoImageProcessor.from_pretrained(
                folder, backend="pil", **_SAFE
            )
            model, found = library.AutoModel.from_pretrained(
                folder, output_loading_info=True, **_WEIGHTS, **_SAFE
            )
        # A classifier's checkpoint may have no pooling layer, which would then be a random one.
        self._is_pooled = not found["missing_keys"]
        absent = sorted(key for key in found["missing_keys"] if "pooler" not in key)
        if absent:
            raise ValueError(f"its files lack weights, such as {absent[0]!r}")
        self._model = getattr(model, "vision_model", model).to(device).eval()
        self._device = device
        self._has_class_token = any(
            "cls_token" in name or "class_embedding" in name
            for name, _ in self._model.named_parameters()
        )
        if hasattr(model.config, "mask_ratio"):  # a masked autoencoder hides patches even in use
            model.config.mask_ratio = 0.0

    def __call__(self, photos: list[Any]) -> np.ndarray:
        pixels = self._processor(list(map(_not_too_thin, photos)), return_tensors="pt")
        # A masked autoencoder also shuffles the patches, by torch's global generator.
        with torch.inference_mode(), borrowed_global_generator(True, 0, self._device):
            output = self._model(pixel_values=pixels["pixel_values"].to(self._device))
        pooled = output.get("pooler_output") if self._is_pooled else None
        if pooled is None:
            tokens = output["last_hidden_state"]
            pooled = tokens[:, 0] if self._has_class_token else tokens.mean(dim=1)
        return normalize(pooled.flatten(1).cpu().numpy())


class Thumbnails:
    """Without a network, photos become images of one size, which the kind "image" describes."""

    block_size = 64
    side = 32  # all that its histograms of edges see

    def __call__(self, photos: list[Any]) -> np.ndarray:
        return np.stack([photo.resize((self.side,) * 2) for photo in photos]).transpose(0, 3, 1, 2)


def _not_too_thin(photo: Any) -> Any:
    size = [min(side, MAX_ASPECT * min(photo.size)) for side in photo.size]
    left, top = ((whole - part) // 2 for whole, part in zip(photo.size, size, strict=True))
    return photo.crop((left, top, left + size[0], top + size[1]))


@contextmanager
def _loading() -> Iterator[None]:
    """Load a network without printing, and without drawing on torch's global generator."""
    logging = import_extra("transformers", "pretrained", "pretrained=").utils.logging
    with borrowed_global_generator(True, 0, torch.device("cpu")):
        shows_bars, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
        logging.disable_progress_bar()
        logging.set_verbosity_error()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            if shows_bars:
                logging.enable_progress_bar()
