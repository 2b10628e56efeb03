"""Relevance in 0–1 from both shared words (BM25) and likeness of meaning (embeddings)."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.recall.embedding import Progress, is_available, load_embedder
from whyforget.recall.lexical import LexicalIndex
from whyforget.recall.vectors import vectors_of

__all__ = ["DEFAULT_MODEL", "HybridIndex", "is_available"]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MEANING_SHARE = 0.4
NOISE = 0.2
"""How far from the model's baseline towards 1 a cosine must be before it counts as likeness."""


class HybridIndex:
    def __init__(
        self, texts: pl.Series, model: str = DEFAULT_MODEL, progress: Progress | None = None
    ) -> None:
        self._embedder = load_embedder(model, progress)
        self._words = LexicalIndex(texts)
        self._vectors = vectors_of(texts.fill_null("").to_list(), self._embedder, progress)
        self._floor = self._embedder.baseline + NOISE * (1 - self._embedder.baseline)

    def relevance(self, question: str) -> NDArray[np.float64]:
        """One figure for each indexed text: exactly 0 if it shares neither a word nor meaning."""
        by_words = self._words.relevance(question)
        if not any(character.isalnum() for character in question):
            return by_words
        cosine = (self._vectors @ self._embedder.embed([question])[0]).astype(np.float64)
        by_meaning = ((cosine - self._floor) / max(1 - self._floor, 1e-9)).clip(0, 1)
        relevance: NDArray[np.float64] = (1 - MEANING_SHARE) * by_words + MEANING_SHARE * by_meaning
        return relevance
