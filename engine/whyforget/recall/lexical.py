"""BM25 relevance, scaled to 0–1 by the most that the query could score."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.model.text import terms_of

K1 = 1.2
B = 0.75


class LexicalIndex:
    def __init__(self, texts: pl.Series) -> None:
        self._size = len(texts)
        self._last = "", np.zeros(self._size)
        terms = terms_of(texts)
        lengths = np.bincount(terms["text"].to_numpy(), minlength=self._size)
        relative_length = pl.Series(lengths / max(lengths.sum() / max(self._size, 1), 1e-9))
        postings = terms.group_by("term", "text").len("times")
        holders, times = pl.len().over("term"), pl.col("times")
        self._postings = postings.with_columns(length=relative_length.gather(postings["text"])).select(
            "term",
            "text",
            rarity=(1 + (self._size - holders + 0.5) / (holders + 0.5)).log(),
            saturation=times / (times + K1 * (1 - B + B * pl.col("length"))),
        )

    def relevance(self, question: str) -> NDArray[np.float64]:
        """One figure for each indexed text. The last answer is kept, since each slider asks it again."""
        if (last := self._last)[0] != question:
            last = self._last = question, self._score(question)
        return last[1]

    def _score(self, question: str) -> NDArray[np.float64]:
        asked = terms_of(pl.Series([question]))["term"]
        found = self._postings.filter(pl.col("term").is_in(asked.implode())).sort("term", "text")
        if found.is_empty():
            return np.zeros(self._size)
        most = found.filter(pl.col("term").is_first_distinct())["rarity"].to_numpy().sum()
        scores = (found["rarity"] * found["saturation"]).to_numpy()
        return np.asarray(np.bincount(found["text"].to_numpy(), scores, self._size) / most)

    def matches(self, questions: pl.Series) -> pl.DataFrame:
        """Many questions at once: each one's index (`asked`), a `text` that it hits, and its `relevance`.

        Of the question's `terms`, `shared` are in that text and not in most of the others.
        """
        asked = terms_of(questions).drop_nulls().rename({"text": "asked"}).unique()
        is_rare = pl.len().over("term") <= max(1, self._size / 2)
        found = asked.with_columns(terms=pl.len().over("asked")).join(
            self._postings.with_columns(is_rare=is_rare), "term"
        )
        most = found.unique(["asked", "term"]).group_by("asked").agg(most=pl.col("rarity").sum())
        scored = found.group_by("asked", "text", "terms").agg(
            relevance=(pl.col("rarity") * pl.col("saturation")).sum(), shared=pl.col("is_rare").sum()
        )
        relevance = (pl.col("relevance") / pl.col("most")).round(9)
        return scored.join(most, "asked").with_columns(relevance).drop("most")
