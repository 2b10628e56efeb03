"""What a cap does, in a sentence."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl

from whyforget.caps.file_losses import by_harm, loss_at
from whyforget.caps.grading import Grading, matches_rule, passes_at, question_name, why_it_fails
from whyforget.model.exam import MustKeep
from whyforget.model.text import cap_label, count, quote
from whyforget.policy.demand import KeptCount, evicted_at, is_kept
from whyforget.policy.ranking import Ranking

Tone = Literal["good", "loss", "bad"]
TWO_LINES = 200
"""Characters of a headline that fit a page 1,280 pixels wide."""


def faded_lead(faded: int, evicted: int, live: int) -> str:
    """What a headline opens with where fading is the larger loss; else nothing."""
    if faded <= evicted:
        return ""
    return f"{faded:,} of {count(live, 'memory')} {'has' if faded == 1 else 'have'} faded, whatever the cap. "


@dataclass(frozen=True)
class Verdict:
    cap: int
    tone: Tone
    """`loss` if memories are evicted or have faded, `bad` if a question fails."""
    headline: str
    detail: str
    kept: int
    evicted: int
    faded: int
    passed: int | None
    """Questions; None without an exam."""
    opening: str = ""
    """What the cap does, with nothing of fading or the exam."""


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
        self._harms = by_harm(ranking) if ranking.cuts_a_file else None
        self._questions = None
        if grading is not None and not grading.questions.is_empty():
            # Critical questions first, and among them the one that has only just broken.
            self._questions = grading.questions.sort(
                ~pl.col("critical"), "needs_cap", "question", nulls_last=True
            )

    def at(self, cap: int) -> Verdict:
        kept, evicted = self._count.kept(cap), self._count.evicted(cap)
        lead = faded_lead(self._faded, evicted, kept + evicted + self._faded)
        questions = self._questions
        passed = None if questions is None else int(questions.select(passes_at(cap).sum()).item())
        fails = questions is not None and passed != questions.height
        opening = self._eviction(cap, evicted, bool(lead)) if evicted else self._headroom(cap, fails)
        worst = ""
        if self._harms is not None and evicted:
            opening, worst = loss_at(self._ranking, self._harms, cap)
        if questions is None:
            first = f", starting with {quote(self._first_evicted(kept), 70)}" if evicted else ""
            headline = f"{lead}{opening}{worst or first}."
        else:
            headline = self._with_exam(
                questions, lead + opening + worst * (not fails), cap, passed or 0, evicted
            )
        tone: Tone = "bad" if fails else "loss" if evicted or self._faded else "good"
        detail = self._detail(cap, kept, evicted, bool(lead))
        return Verdict(cap, tone, headline, detail, kept, evicted, self._faded, passed, opening)

    def blamed(self, cap: int) -> str | None:
        """The id of the memory that the headline blames for a failing question, or calls the worst loss."""
        question = None if self._questions is None else _worst_failure(self._questions, cap)
        if question is None:
            return (
                None if self._harms is None else next(iter(self._harms.filter(evicted_at(cap))["id"]), None)
            )
        id: str | None = question["forbidden_id" if is_kept(question["needs_cap"], cap) else "memory_id"]
        return id

    def _first_evicted(self, kept: int) -> str:
        memories = self._ranking.memories
        return str(memories["content"][memories["needs_cap"].index_of(int(self._count.needs_cap[kept])) or 0])

    def _eviction(self, cap: int, evicted: int, after_faded: bool) -> str:
        unit = self._ranking.policy.unit
        lost = f"{evicted:,}" + " more" * after_faded
        if unit != "memories":
            lost += " memory" if evicted == 1 else " memories"
        verb = "is" if evicted == 1 else "are"
        return f"At {cap_label(cap, unit)}, {lost} {verb} {'forgotten' if after_faded else 'evicted'}"

    def _headroom(self, cap: int, fails: bool) -> str:
        unit = self._ranking.policy.unit
        room = cap - (self._ranking.full_cap if len(self._count.needs_cap) else 0)
        name = cap_label(cap, unit).capitalize()
        if room < 0:
            return f"{name} is exceeded by pins alone, which all stay"
        if fails:  # room is no comfort then
            return f"{name} does not bind"
        where = "" if self._one_scope else " for the fullest user"
        spare = f"there is room for {room:,} more" if room else "there is no room left"
        return f"{name} does not bind: nothing is evicted, and {spare}{where}"

    def _with_exam(self, questions: pl.DataFrame, opening: str, cap: int, passed: int, evicted: int) -> str:
        total, question = questions.height, _worst_failure(questions, cap)
        if question is None:
            everyone = {1: "the question passes", 2: "both questions pass"}.get(
                total, f"all {total:,} questions pass"
            )
            return f"{opening}, but {everyone}." if evicted else f"{opening}. {everyone.capitalize()}."
        name, by_cap = question_name(question), questions.select(evicted_at(cap).sum()).item()
        # Where both do not fit, the memory is named and the question is not.
        if 0 < by_cap < total - passed:
            several = f" and {total - passed:,} of {total:,} questions fail; the cap breaks"
            some = f"{several} {by_cap:,}, among them" if by_cap > 1 else several
            said, briefly = f"{some} {name}", f"{several} {by_cap:,}" + ", one of them" * (by_cap > 1)
        elif by_cap == 1:
            said, briefly = f" and {name} breaks", " and 1 question breaks"
        elif by_cap:
            several = f" and {by_cap:,} of {total:,} questions break"
            said, briefly = f"{several}, among them {name}", f"{several}, one of them"
        elif total - passed == 1:
            said, briefly = f". Still, {name} fails", ". Still, 1 question fails"
        else:
            several = f". Still, {total - passed:,} of {total:,} questions fail"
            said, briefly = f"{several}; {name} fails", f"{several}, one of them"
        if len(headline := f"{opening}{said}, because {why_it_fails(question, cap, 60)}.") <= TWO_LINES:
            return headline
        room = TWO_LINES - len(f"{opening}{briefly} because “” is evicted.")
        return f"{opening}{briefly} because {why_it_fails(question, cap, min(60, max(30, room)))}."

    def _detail(self, cap: int, kept: int, evicted: int, after_faded: bool) -> str:
        for_good = ", which no cap brings back" if self._faded and not after_faded else ""
        parts = [
            f"{kept:,} of {kept + evicted + self._faded:,} live memories kept",
            f"{evicted:,} evicted",
        ]
        if self._ranking.fades:
            parts.append(f"{self._faded:,} faded{for_good}")
        if self._filled is not None:
            parts.append(f"cap {(self._filled[kept - 1] if kept else 0) / cap:.0%} full")
        return " · ".join([*parts, f"all {self._ranking.memories.height:,} still stored"])


def _worst_failure(questions: pl.DataFrame, cap: int) -> dict[str, Any] | None:
    """The first that the cap breaks, or else the first that fails."""
    place = questions.select(
        pl.coalesce(evicted_at(cap).arg_true().first(), (~passes_at(cap)).arg_true().first())
    ).item()
    return None if place is None else questions.row(place, named=True)


@dataclass(frozen=True, eq=False)
class RuleReach:
    ranking: Ranking
    matches: pl.DataFrame
    """The live memories that the rule matches. One search serves every cap."""

    def sentence(self, cap: int) -> str:
        if self.matches.is_empty():
            return "Matches no live memory, so it tests nothing here."
        evicted, faded = self.matches.filter(evicted_at(cap)), self.matches.filter("faded")
        several = self.ranking.scope is None and len(self.ranking.store.scopes) > 1

        def whose(memories: pl.DataFrame) -> str:
            return f" for {count(memories['scope'].n_unique(), 'user')}" if several else ""

        lost = f"{evicted.height:,}{whose(evicted)}" if evicted.height else "none"
        if evicted.height and evicted.height == evicted["scope"].n_unique():
            lost = f"one{whose(evicted)}"
        sentence = (
            f"Matches {count(self.matches.height, 'memory')}{whose(self.matches)}; "
            f"{cap_label(cap, self.ranking.policy.unit)} loses {lost}."
        )
        if faded.height:
            have = "has" if faded.height == 1 else "have"
            sentence += f" Apart from that, {faded.height:,} {have} faded{whose(faded)}: no cap helps."
        return sentence


def rule_reach(ranking: Ranking, rule: MustKeep) -> RuleReach:
    matches = ranking.memories.filter(pl.col("retired").is_null() & matches_rule(rule))
    return RuleReach(ranking, matches.select("scope", "id", "content", "needs_cap", "faded"))
