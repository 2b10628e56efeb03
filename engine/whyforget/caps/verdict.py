"""What a cap does, in a sentence."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from whyforget.caps.grading import Grading, matches_rule, question_name, why_it_fails
from whyforget.claims.sentences import is_rule
from whyforget.model.exam import MustKeep
from whyforget.model.safety import is_safety_fact
from whyforget.model.text import Unit, amount, cap_label, count, quote
from whyforget.policy.demand import KeptCount, evicted_at, is_kept
from whyforget.policy.file_cut import limit_at, place_of, placed
from whyforget.policy.ranking import Ranking

Tone = Literal["good", "loss", "bad"]
_FIRM = r"(?i)\b(?:never|always|must|do not|don['’]t|forbidden)\b|不要|必须|禁止"
_PASSING = r"(?i)^\W*(?:wip|todo|done|in progress|x\])(?:\W|$)"
_GRADED = {"question": pl.Int64, "critical": pl.Boolean, "needs_cap": pl.Int64, "forbidden_from": pl.Int64}


def by_harm(ranking: Ranking) -> pl.DataFrame:
    """A memory file's live memories and their `kind`: safety facts, rules, the rest, then work in hand."""
    live = ranking.live("id", "content", "type", "explicit", "needs_cap", "metadata")
    content = pl.col("content")
    worded = pl.lit(pl.Series([is_rule(text) for text in live["content"]], dtype=pl.Boolean))
    firm, passing = content.str.contains(_FIRM), content.str.contains(_PASSING)
    kind = (
        pl.when(is_safety_fact())
        .then(pl.lit("safety fact"))
        .when(worded & (firm | ~passing) | pl.col("type").eq_missing("rule"))
        .then(pl.lit("rule"))
    )
    worst_first = (pl.col("kind").ne_missing("safety fact"), pl.col("kind").is_null(), passing, ~firm)
    return placed(live).with_columns(kind=kind).sort(*worst_first, "needs_cap", maintain_order=True)


def worst_of(lost: pl.DataFrame) -> str:
    """Names the first of some rows of `by_harm`."""
    row = lost.row(0, named=True)
    kind = f"the {row['kind']} " if row["kind"] else ""
    return f"{kind}{quote(row['content'], 70)} ({place_of(row)})"


def at_cap(cap: int, unit: Unit) -> str:
    """How a headline opens: "At 16", or "At 200 lines"."""
    return f"At {cap:,}" if unit == "memories" else f"At {amount(cap, unit)}"


@dataclass(frozen=True)
class CapVerdict:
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
    """What is lost, with nothing of the exam."""


@dataclass(frozen=True)
class Harm:
    """A failing critical question or a lost safety fact. It outranks any count."""

    what: str
    """Such as "At 16, the diet question breaks"."""
    why: str
    """Such as "“Ana is vegan” is evicted"."""

    @property
    def sentence(self) -> str:
        return f"{self.what}: {self.why}."


class CapVerdicts:
    """Gives the `CapVerdict` at any cap of one ranking, quickly."""

    def __init__(self, ranking: Ranking, grading: Grading | None, safety_rows: pl.Series) -> None:
        self._ranking = ranking
        memories = ranking.memories
        self._count = KeptCount(memories["needs_cap"])
        self._faded = int(memories["faded"].sum())
        self._one_scope = ranking.scope is not None or len(ranking.store.scopes) == 1
        # Within one scope this only grows with rank, so the last kept memory says how full the cap is.
        self._filled = np.sort(memories["filled"].drop_nulls().to_numpy()) if self._one_scope else None
        self._harms = by_harm(ranking) if ranking.cuts_a_file else None
        safety = memories["row", "id", "content", "rank", "needs_cap", "faded"].filter(
            pl.col("row").is_in(safety_rows.implode()), pl.col("rank").is_not_null()
        )
        self.safety = safety.sort("needs_cap", "id", nulls_last=True)
        """The live safety facts. A cap keeps the first of them, and the faded come last."""
        self._safety_count = KeptCount(safety["needs_cap"])
        asked = grading.questions if grading else pl.DataFrame(schema=_GRADED)
        # Critical questions first, and among them the one that has only just broken.
        self._questions = asked.sort(~pl.col("critical"), "needs_cap", "question", nulls_last=True)
        self._needs, self._forbids = self._questions["needs_cap", "forbidden_from"].to_numpy().T

    def at(self, cap: int) -> CapVerdict:
        """The headline is the worst consequence: a failing question, a lost safety fact, an eviction."""
        kept, evicted, failing = self._count.kept(cap), self._count.evicted(cap), self._failing(cap)
        passed = len(self._needs) - len(failing) if len(self._needs) else None
        failure, opening = self._failure(failing, cap), self._worst_loss(cap, kept, evicted)
        headline = failure.sentence if failure else f"{opening}."
        tone: Tone = "bad" if failure else "loss" if evicted or self._faded else "good"
        detail = self._detail(cap, kept, evicted, passed)
        return CapVerdict(cap, tone, headline, detail, kept, evicted, self._faded, passed, opening)

    def harm(self, cap: int) -> Harm | None:
        failing, critical = self._failing(cap), self._questions["critical"].to_numpy()
        return self._failure(failing[critical[failing]], cap) or self._lost_safety_fact(cap)

    def _failing(self, cap: int) -> np.ndarray:
        """The places of the questions that `passes_at` fails, those that the cap breaks first."""
        # A null is NaN here, which is neither above nor below a cap.
        failing = np.flatnonzero(~(self._needs <= cap) | (self._forbids <= cap))
        return failing[np.argsort(~(self._needs[failing] > cap), kind="stable")]

    def _at(self, cap: int) -> str:
        if self._harms is not None and self._count.evicted(cap):
            return f"At {limit_at(self._ranking, cap)}"
        return at_cap(cap, self._ranking.policy.unit)

    def _failure(self, failing: np.ndarray, cap: int) -> Harm | None:
        """A question "breaks" only where the cap is to blame."""
        if not len(failing):
            return None
        worst = self._questions.row(failing[0], named=True)
        verb = "break" if (self._needs[failing] > cap).all() else "fail"
        what = f"and {count(len(failing) - 1, 'other')} {verb}" if len(failing) > 1 else f"{verb}s"
        return Harm(f"{self._at(cap)}, {question_name(worst)} {what}", why_it_fails(worst, cap, 60))

    def _lost_safety_fact(self, cap: int) -> Harm | None:
        if (lost := self.safety.slice(self._safety_count.kept(cap))).is_empty():
            return None
        facts = "a safety fact is" if lost.height == 1 else f"{lost.height:,} safety facts are"
        how = "has faded" if lost["faded"][0] else "is evicted"
        return Harm(f"{self._at(cap)}, {facts} lost", f"{quote(lost['content'][0], 70)} {how}")

    def blamed(self, cap: int) -> str | None:
        """The id of the memory that the headline blames for a failing question, or calls the worst loss."""
        if not len(failing := self._failing(cap)):
            return next(iter(self._harmed(cap)["id"]), None)
        question = self._questions.row(failing[0], named=True)
        id: str | None = question["forbidden_id" if is_kept(question["needs_cap"], cap) else "memory_id"]
        return id

    def _harmed(self, cap: int) -> pl.DataFrame:
        """Worst first: all that a file's cut loses, or else the safety facts that are evicted or faded."""
        if self._harms is not None:
            return self._harms.filter(evicted_at(cap))
        return self.safety.slice(self._safety_count.kept(cap))

    def _worst_loss(self, cap: int, kept: int, evicted: int) -> str:
        """With nothing of the exam, and no full stop."""
        if self._harms is not None and evicted:
            return f"{self._at(cap)}, {worst_of(self._harmed(cap))} is evicted"
        if harm := self._lost_safety_fact(cap):
            return f"{harm.what}: {harm.why}"
        if not evicted:
            return self._headroom(cap)
        memories = self._ranking.memories
        first = memories["content"][memories["needs_cap"].index_of(int(self._count.needs_cap[kept])) or 0]
        others = f"and {count(evicted - 1, 'other')} are" if evicted > 1 else "is"
        return f"{self._at(cap)}, {quote(first, 70)} {others} evicted"

    def _headroom(self, cap: int) -> str:
        room = cap - (self._ranking.full_cap if len(self._count.needs_cap) else 0)
        name = cap_label(cap, self._ranking.policy.unit).capitalize()
        if room < 0:
            return f"{name} is exceeded by pins alone, which all stay"
        where = "" if self._one_scope else " for the fullest user"
        spare = f"there is room for {room:,} more" if room else "there is no room left"
        return f"{name} does not bind: nothing is evicted, and {spare}{where}"

    def _detail(self, cap: int, kept: int, evicted: int, passed: int | None) -> str:
        parts = [f"{kept:,} of {kept + evicted + self._faded:,} live memories kept", f"{evicted:,} evicted"]
        if self._ranking.fades:
            parts.append(f"{self._faded:,} faded" + ", whatever the cap" * bool(self._faded))
        if asked := self._questions.height:
            parts.append(f"{passed:,} of {count(asked, 'question')} {'passes' if asked == 1 else 'pass'}")
        if self._filled is not None:
            parts.append(f"cap {(self._filled[kept - 1] if kept else 0) / cap:.0%} full")
        return " · ".join([*parts, f"all {self._ranking.memories.height:,} still stored"])


class RuleReach:
    """The live memories that a must-keep rule matches. One search serves every cap."""

    def __init__(self, ranking: Ranking, rule: MustKeep) -> None:
        self.ranking = ranking
        self.matches = ranking.memories.filter(matches_rule(rule))["scope", "needs_cap", "faded"]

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
            have = count(faded.height, "has", "have")
            sentence += f" Apart from that, {have} faded{whose(faded)}: no cap helps."
        return sentence
