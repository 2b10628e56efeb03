"""For each question, the range of caps at which it passes. One grading answers for every cap."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.caps.exam_edits import scopes_of
from whyforget.model.errors import InputError, Notice
from whyforget.model.exam import Contains, Exam, MustKeep, Reference
from whyforget.model.notebook import Shown
from whyforget.model.record import ESTIMATED, IDENTITY
from whyforget.model.text import count, fold, has_topic, is_one_of, join_and, mentions, phrase_pattern, quote
from whyforget.policy.demand import KeptCount, is_kept, kept_at
from whyforget.policy.ranking import Ranking

FORBIDDEN = -1
QUESTION_COLUMNS = ("id", "scope", "text", "critical", "needs_cap", "reason")
_QUESTION = pl.Schema({"question": int, "id": str, "scope": str, "text": str, "critical": bool, "rule": str})
_REFERENCE = pl.Schema({"question": int, "group": int, "scope": str, "wanted": str, "by_words": bool})


@dataclass(frozen=True, eq=False)
class Evidence:
    questions: pl.DataFrame
    """`question` (a number), `id`, `scope`, `text`, `critical`, and its must-keep `rule`, if any."""
    links: pl.DataFrame
    """`question`, `group` (FORBIDDEN for a forbid), what is `wanted`, and the matching `row` or null."""


def find_evidence(ranking: Ranking, exam: Exam) -> Evidence:
    """Only the ranking's scope is examined, if it has one."""
    questions, references = _tabulate(ranking, exam)
    memories = ranking.memories
    named = references.filter(~pl.col("by_words"))
    # Narrowed first, so that the join does not index every memory.
    ids = memories.select("scope", "row", wanted="id").filter(
        pl.col("wanted").is_in(named["wanted"].implode())
    )
    by_id = named.join(ids, on=["scope", "wanted"], how="left")
    links = pl.concat([by_id, _by_words(references.filter("by_words"), memories)]).drop("scope", "by_words")
    first = len(exam.questions)
    for rule in exam.rules:
        matches = memories.filter(matches_rule(rule)).select(
            "row",
            "scope",
            question=pl.int_range(first, first + pl.len()),
            group=pl.lit(0, pl.Int64),
            wanted="id",
            id=pl.lit(f"{rule.id}:") + pl.col("id"),
            text=pl.lit(f"Must keep ({rule.id})"),
            critical=True,
            rule=pl.lit(rule.id),
        )
        questions = pl.concat([questions, matches.select(list(_QUESTION))])
        links = pl.concat([links, matches.select(links.columns)])
        first += matches.height
    return Evidence(questions, links)


def matches_rule(rule: MustKeep) -> pl.Expr:
    """Only a live memory can."""
    named = has_topic(rule.topics) | is_one_of(pl.col("type"), rule.types)
    return pl.col("retired").is_null() & (mentions(pl.col("content"), rule.contains) | named)


def _tabulate(ranking: Ranking, exam: Exam) -> tuple[pl.DataFrame, pl.DataFrame]:
    scopes = ranking.store.scopes
    placed = scopes_of(exam, ranking.store, ranking.scope)
    questions, references = [], []
    for number, (question, scope) in enumerate(zip(exam.questions, placed, strict=True)):
        if scope is None:
            problem = f"it names no user, and the store has {len(scopes):,}, which its ids do not tell apart"
            mend = f"Put one in its scope field, such as {next(iter(scopes))!r}, or choose one with `scope`"
            raise InputError(f"{exam.name}, question {question.id!r}", problem, mend)
        # A question about a scope that the store lacks is never set aside: it fails, by name.
        if ranking.scope not in (None, scope) and (scope in scopes or len(scopes) > 1):
            continue
        questions.append((number, question.id, scope, question.text, question.critical, None))
        for group, options in [*enumerate(question.needs), (FORBIDDEN, question.forbids)]:
            references += [(number, group, scope, *_wanted(option)) for option in options]
    return (
        pl.DataFrame(questions, schema=_QUESTION, orient="row"),
        pl.DataFrame(references, schema=_REFERENCE, orient="row"),
    )


def _wanted(reference: Reference) -> tuple[str, bool]:
    return (reference.contains, True) if isinstance(reference, Contains) else (reference.strip(), False)


def _by_words(references: pl.DataFrame, memories: pl.DataFrame) -> pl.DataFrame:
    if references.is_empty():
        return references.with_columns(row=pl.lit(None, memories["row"].dtype))
    wanted = pl.col("wanted")
    searches = references.select("scope", "wanted").unique()
    searches = searches.with_columns(pattern=phrase_pattern(wanted), literal=_single_spaced(wanted))
    texts = memories.select("scope", "row", "content").join(searches, on="scope", how="semi")
    found = (
        searches.lazy()
        .join(texts.lazy().with_columns(_single_spaced(pl.col("content"))), on="scope")
        .filter(pl.col("content").str.contains(pl.col("literal"), literal=True))
        # Polars keeps only a few compiled patterns, so each one's rows must come together.
        .sort("pattern", "row")
        .collect()
        .filter(pl.col("content").str.contains(pl.col("pattern")))
    )
    return references.join(found.select("scope", "wanted", "row"), on=["scope", "wanted"], how="left")


def _single_spaced(text: pl.Expr) -> pl.Expr:
    return fold(text).str.strip_chars().str.replace_all(r"\s{2,}|[^\S ]", " ")


def _leak(ranking: Ranking, questions: pl.DataFrame) -> tuple[Notice, ...]:
    store = ranking.store
    if store.searches is None or store.events.is_empty():
        return ()
    counted = store.events.filter(pl.col("at") <= ranking.as_of, kind="use")
    fed = store.searches.join(counted, [*IDENTITY, "at"], "semi").select("scope", text="question")
    if not (leaked := questions.join(fed, ["scope", "text"], "semi").height):
        return ()
    message = (
        f"The log's uses come from the same searches as {leaked:,} of the exam's"
        f" {count(questions.height, 'question')}, so the exam flatters any policy that rewards use."
        " Go by the backtest, or grade without the log."
    )
    return (Notice("leak", message),)


@dataclass(frozen=True, eq=False, repr=False)
class Grading(Shown):
    """The caps at which each question of an exam passes.

    `questions` has the columns of `Evidence.questions`, and:

    | Column | Meaning |
    |---|---|
    | `has_needs` | False for a question that only forbids. |
    | `needs_cap` | The smallest cap that makes all its needs retrievable; null if none does. |
    | `reason` | Why none does: `faded`, `retired` or `missing`. |
    | `wanted`, `memory_id`, `memory`, `retired` | The need that is lost first, and its best memory. |
    | `forbidden_from` | The smallest cap that makes a forbidden memory retrievable; null if none does. |
    | `forbidden_id`, `forbidden` | That memory. |

    `needs` has the same facts for every group of needs, each question's hardest first.
    """

    ranking: Ranking
    exam: Exam
    evidence: Evidence
    questions: pl.DataFrame
    needs: pl.DataFrame

    def _headline(self) -> str:
        return f"{count(self.questions.height, 'question')} under policy {self.ranking.policy.name}"

    def _table(self) -> pl.DataFrame:
        return self.questions.select(QUESTION_COLUMNS)

    def failures(self, cap: int) -> pl.DataFrame:
        """The questions that fail at a cap, critical ones first, then those nearest to passing."""
        failed = self.questions.filter(~passes_at(cap))
        return failed.sort(
            "critical", "needs_cap", "question", descending=[True, False, False], nulls_last=True
        )

    @cached_property
    def cautions(self) -> tuple[Notice, ...]:
        """Why the questions prove less than they seem to, under any policy."""
        found = _leak(self.ranking, self.questions)
        if guessed := self.questions["id"].str.contains(rf"^{ESTIMATED}-\d").sum():
            message = f"The evidence of {count(int(guessed), 'question')} is estimated by word search."
            return (*found, Notice("estimated-questions", message))
        return found

    @cached_property
    def notices(self) -> tuple[Notice, ...]:
        notices = list(self.cautions)
        stray = self.evidence.links.filter(pl.col("group") == FORBIDDEN, pl.col("row").is_null())["wanted"]
        if not stray.is_empty():
            forbids = count(len(stray), "forbid")
            message = f"{forbids} matched no memory and so cannot fail, such as {quote(str(stray.min()))}."
            notices.append(Notice("unmatched-forbid", message))
        matched = set(self.questions["rule"].unique())
        if idle := [quote(rule.id) for rule in self.exam.rules if rule.id not in matched]:
            message = f"No live memory matches the must-keep rule {join_and(idle, 'or')}."
            notices.append(Notice("unmatched-rule", message))
        return tuple(notices)


def passes_at(cap: int | pl.Expr) -> pl.Expr:
    """The rule for "passes": the cap keeps all that a question needs, and nothing that it forbids."""
    return kept_at(cap) & (pl.col("forbidden_from") > cap).fill_null(True)


def some_cap_passes() -> pl.Expr:
    return passes_at(pl.col("needs_cap"))


def passing(questions: pl.DataFrame, caps: NDArray[np.int64]) -> NDArray[np.int64]:
    """`passes_at` counted for many caps: how many of the graded questions pass at each."""
    opens, closes = questions.filter(some_cap_passes())["needs_cap", "forbidden_from"]
    return np.asarray(KeptCount(opens).kept(caps) - KeptCount(closes).kept(caps), dtype=np.int64)


def grade(ranking: Ranking, exam: Exam) -> Grading:
    """Find the cap that each question needs.

    >>> store = load_store("priya")
    >>> grade(rank(store), store.exam).failures(20).height
    0
    """
    return grade_evidence(ranking, exam, find_evidence(ranking, exam))


def grade_evidence(ranking: Ranking, exam: Exam, evidence: Evidence) -> Grading:
    """The evidence may come from any ranking of the same memories on the same date."""
    facts = ranking.memories.select("row", "needs_cap", "retired", "rank", memory_id="id", memory="content")
    facts = facts.filter(pl.col("row").is_in(evidence.links["row"].drop_nulls().implode()))
    reason = (
        pl.when(pl.col("needs_cap").is_not_null())
        .then(None)
        .when(pl.col("row").is_null() | (pl.col("retired") == "future"))
        .then(pl.lit("missing"))
        .when(pl.col("retired").is_not_null())
        .then(pl.lit("retired"))
        .otherwise(pl.lit("faded"))
    )
    best = (
        evidence.links.join(facts, on="row", how="left")
        .sort("question", "group", "needs_cap", "rank", "row", "wanted", nulls_last=True)
        .unique(["question", "group"], keep="first", maintain_order=True)
    )
    needs = (
        best.filter(pl.col("group") != FORBIDDEN)
        .with_columns(reason=reason)
        .sort("question", "needs_cap", "group", descending=[False, True, False], nulls_last=False)
    )
    hardest = needs.unique("question", keep="first").select(
        "question", "needs_cap", "reason", "wanted", "memory_id", "memory", "retired", has_needs=True
    )
    forbidden = best.filter(pl.col("group") == FORBIDDEN, pl.col("needs_cap").is_not_null()).select(
        "question", forbidden_from="needs_cap", forbidden_id="memory_id", forbidden="memory"
    )
    questions = (
        evidence.questions.join(hardest, on="question", how="left", maintain_order="left")
        .join(forbidden, on="question", how="left", maintain_order="left")
        .with_columns(pl.col("has_needs").fill_null(False))
        .with_columns(needs_cap=pl.when("has_needs").then("needs_cap").otherwise(1))
    )
    return Grading(ranking, exam, evidence, questions, needs)


def question_name(question: Mapping[str, Any]) -> str:
    """A graded question as the subject of a sentence: by its id if that is a word, else by its text."""
    if question["rule"]:
        return f"the must-keep rule {quote(question['rule'], 30)}"
    if len(question["id"]) <= 24 and not any(character.isdigit() for character in question["id"]):
        return f"the {question['id']} question"
    return quote(question["text"], 50) if question["text"] else f"question {quote(question['id'], 30)}"


def why_it_fails(question: Mapping[str, Any], cap: int, width: int = 80) -> str:
    """A clause, such as "“Ana is vegan” is evicted", for a graded question that fails at the cap."""
    if is_kept(question["needs_cap"], cap):
        return f"the forbidden {quote(question['forbidden'], width)} is retrievable"
    if question["memory"] is None:
        return f"no memory matches {quote(question['wanted'], width)}"
    lost = {None: "is evicted", "faded": "has faded", "missing": "is not stored yet"}
    return f"{quote(question['memory'], width)} {lost.get(question['reason']) or 'is ' + question['retired']}"


def label_memories(ranking: Ranking, grading: Grading | None) -> pl.Series:
    """For each row of `ranking.memories`, whether the exam has it needed, replaced or untested.

    A superseded memory is replaced, unless a question has nothing better to rest on.
    """
    evidence = relied_on = pl.lit(False)
    if grading is not None:
        links = grading.evidence.links.filter(pl.col("group") != FORBIDDEN)
        evidence = pl.col("row").is_in(links["row"].drop_nulls().implode())
        relied_on = pl.col("row").is_in(grading.needs["row"].drop_nulls().implode())
    replaced = pl.when((pl.col("retired") == "superseded") & ~relied_on).then(pl.lit("replaced"))
    label = replaced.when(evidence).then(pl.lit("needed")).otherwise(pl.lit("untested"))
    return ranking.memories.select(label=label).to_series()
