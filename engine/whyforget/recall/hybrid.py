"""Relevance in 0–1 from both shared words (BM25) and likeness of meaning (embeddings)."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.model.errors import Progress
from whyforget.recall.embedding import load_embedder, unit
from whyforget.recall.lexical import LexicalIndex
from whyforget.recall.vectors import vectors_of

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MEANING_SHARE = 0.4
NOISE = 0.2
"""How far from the model's baseline towards 1 a cosine must be before it counts as likeness."""
LEAST_LIKENESS = 0.001
FEW_MEMORIES = 10
"""In a smaller scope, the mean vector is mostly each memory itself, so it counts for less."""


class MeaningIndex:
    def __init__(self, texts: pl.Series, model: str, progress: Progress | None) -> None:
        self._embedder = load_embedder(model, progress)
        self._vectors = vectors_of(texts.fill_null("").to_list(), self._embedder, progress)
        # What all of a user's memories share, such as their name, tells none of them apart.
        self._common = self._vectors.sum(axis=0) / (len(texts) + FEW_MEMORIES)
        self._distinctive = unit(self._vectors - self._common)
        self._floor = self._embedder.baseline + NOISE * (1 - self._embedder.baseline)

    def compare(self, question: str) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Each text's cosine without what all share, and whether it is nearer than unrelated sentences."""
        if not any(character.isalnum() for character in question):
            return np.zeros(len(self._vectors)), np.zeros(len(self._vectors), np.bool_)
        asked = self._embedder.embed([question])[0]
        likeness = (self._distinctive @ unit(asked - self._common)).astype(np.float64)
        return likeness, self._vectors @ asked > self._floor


class HybridIndex:
    def __init__(self, texts: pl.Series, dates: pl.Series, model: str, progress: Progress | None) -> None:
        """The dates are read as words, so that a question that names a day finds what was said then."""
        self._meaning = MeaningIndex(texts, model, progress)
        self._words = LexicalIndex(texts + dates.dt.strftime(" %-d %B %Y").fill_null(""))

    def relevance(self, question: str) -> NDArray[np.float64]:
        """One figure for each indexed text: exactly 0 if it shares neither a word nor meaning."""
        likeness, is_related = self._meaning.compare(question)
        by_meaning = np.where(is_related, likeness.clip(LEAST_LIKENESS, 1), 0)
        return (1 - MEANING_SHARE) * self._words.relevance(question) + MEANING_SHARE * by_meaning
