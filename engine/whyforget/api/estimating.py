"""A log's questions, and the estimates that stand in for memory ids."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import polars as pl

from whyforget.api.setting import Setting
from whyforget.formats.retrieval_log import questions_of
from whyforget.model.exam import Exam
from whyforget.model.record import IDENTITY
from whyforget.model.text import shorten
from whyforget.recall.lexical import LexicalIndex
from whyforget.traffic.estimate import Correction as Correction
from whyforget.traffic.estimate import corrected

SAMPLE = 10


class Estimating(Setting):
    def log_questions(self) -> Exam | None:
        """A question for each search in the log that has one."""
        if self.store.searches is None:
            return self.store.asked
        hits = self.store.searches.drop_nulls("question")
        key = "log questions", self.store.fingerprint
        found: Exam | None = self.memo(key, lambda: questions_of(hits, "log")) if hits.height else None
        return found

    def estimates(self, most: int = SAMPLE) -> pl.DataFrame:
        """A seeded sample of the messages whose memory is estimated, with its `id` and `content`."""
        if self.store.searches is None:
            return pl.DataFrame()
        hits = self.store.searches.filter("estimated", self.scope is None or pl.col("scope") == self.scope)
        hits = hits.unique(["scope", "at", "question"], keep="first", maintain_order=True)
        drawn = hits.sample(min(most, hits.height), seed=0, shuffle=True).select("at", "question", *IDENTITY)
        return drawn.join(self.store.records.select(*IDENTITY, "content"), IDENTITY, maintain_order="left")

    def with_corrections(self, corrections: Sequence[Correction]) -> Self:
        """This study, with what some messages really needed in place of the estimates."""
        if not corrections:
            return self
        key = "corrected", self.store.fingerprint, tuple(corrections)
        return dataclasses.replace(self, store=self.memo(key, lambda: corrected(self.store, corrections)))

    def could_have_needed(self, guess: Correction, most: int) -> dict[str, str]:
        """By id, the texts of the user's other memories that were live then, the nearest in words first."""
        then = self.store.at(guess.at, scope=guess.scope)
        then = then.filter(pl.col("retired").is_null(), pl.col("id") != guess.id)
        nearness = pl.Series(LexicalIndex(then["content"]).relevance(guess.question))
        best = then["id", "content"].sort(nearness, descending=True, maintain_order=True).head(most)
        return {id: f"{shorten(content, 90)} ({id})" for id, content in best.iter_rows()}
