"""What a cap does, in a sentence."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from whyforget.exam.grading import Grading, passes_at, question_name, why_it_fails
from whyforget.model.text import amount, cap_label, count, quote
from whyforget.policy.keeping import KeptCount, evicted_at
from whyforget.policy.ranking import Ranking

Tone = Literal["good", "loss", "bad"]


@dataclass(frozen=True)
class Verdict:
    cap: int
    tone: Tone
    """`loss` if memories are evicted, `bad` if a question fails."""
    headline: str
    detail: str
    kept: int
    evicted: int
    faded: int
    passed: int | None
    """Questions; None without an exam."""


class Verdicts:
    """Prepared once for a ranking, after which the verdict at any cap is quick."""

    def __init__(self, ranking: Ranking, grading: Grading | None = None) -> None:
        self._ranking = ranking
        memories = ranking.memories
        self._count = KeptCount(memories["needs_cap"])
        self._faded = int(memories["faded"].sum())
        self._one_scope = ranking.scope is not None or len(ranking.store.scopes) == 1
        # Within one scope this only grows with rank, so the last kept memory says how full the cap is.
        self._filled = np.sort(memories["filled"].drop_nulls().to_numpy()) if self._one_scope else None
        self._questions = None
        if grading is not None and not grading.questions.is_empty():
            # Critical questions first, and among them the one that has only just broken.
            self._questions = grading.questions.sort(
                ~pl.col("critical"), "needs_cap", "question", nulls_last=True
            )

    def at(self, cap: int) -> Verdict:
        kept, evicted = self._count.kept(cap), self._count.evicted(cap)
        opening = self._eviction(cap, evicted) if evicted else self._headroom(cap)
        passed = None
        tone: Tone = "loss" if evicted else "good"
        if self._questions is None:
            first = f", starting with {quote(self._first_evicted(kept), 70)}" if evicted else ""
            headline = f"{opening}{first}."
        else:
            passes, broken = self._questions.select(passes=passes_at(cap), broken=evicted_at(cap))
            passed = int(passes.sum())
            headline = self._with_exam(self._questions, opening, cap, passes, broken, evicted)
            tone = "bad" if passed < self._questions.height else tone
        detail = self._detail(cap, kept, evicted)
        return Verdict(cap, tone, headline, detail, kept, evicted, self._faded, passed)

    def _first_evicted(self, kept: int) -> str:
        memories = self._ranking.memories
        return str(memories["content"][memories["needs_cap"].index_of(int(self._count.needs_cap[kept])) or 0])

    def _eviction(self, cap: int, evicted: int) -> str:
        lost = count(evicted, "more memory" if self._faded else "memory")
        verb = "is" if evicted == 1 else "are"
        return f"At {cap_label(cap, self._ranking.policy.unit)}, {lost} {verb} forgotten"

    def _headroom(self, cap: int) -> str:
        unit = self._ranking.policy.unit
        room = cap - (self._ranking.full_cap if len(self._count.needs_cap) else 0)
        name = cap_label(cap, unit).capitalize()
        if room < 0:
            return f"{name} is exceeded by pins alone, which all stay"
        where = "" if self._one_scope else " in the fullest scope"
        spare = (
            f"there is room for {amount(room, unit).replace(' ', ' more ', 1)}"
            if room
            else "there is no room left"
        )
        return f"{name} does not bind: nothing is evicted, and {spare}{where}"

    def _with_exam(
        self,
        questions: pl.DataFrame,
        opening: str,
        cap: int,
        passes: pl.Series,
        broken: pl.Series,
        evicted: int,
    ) -> str:
        total, passed, by_cap = questions.height, int(passes.sum()), int(broken.sum())
        if passed == total:
            everyone = {1: "the question passes", 2: "both questions pass"}.get(
                total, f"all {total:,} questions pass"
            )
            return f"{opening}, but {everyone}." if evicted else f"{opening}. {everyone.capitalize()}."
        question = questions.row((broken if by_cap else ~passes).arg_true()[0], named=True)
        name, because = question_name(question), why_it_fails(question, cap, 60)
        if by_cap == 1:
            return f"{opening} and {name} breaks, because {because}."
        if by_cap:
            share = f"{by_cap:,} of {total:,}"
            return f"{opening} and {share} questions break, among them {name}, because {because}."
        which = name if total - passed == 1 else f"{total - passed:,} of {total:,} questions fail; {name}"
        return f"{opening}. Still, {which} fails, because {because}."

    def _detail(self, cap: int, kept: int, evicted: int) -> str:
        faded = f"{self._faded:,} faded" + (", which no cap brings back" if self._faded else "")
        parts = [
            f"{kept:,} of {kept + evicted + self._faded:,} live memories retrievable",
            f"{evicted:,} evicted",
            faded,
        ]
        if self._filled is not None:
            parts.append(f"cap {(self._filled[kept - 1] if kept else 0) / cap:.0%} full")
        return " · ".join([*parts, f"all {self._ranking.memories.height:,} still stored"])
