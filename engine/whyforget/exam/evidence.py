"""Matching an exam's needs, forbids and rules to the memories of a store."""

from dataclasses import dataclass

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.exam import Contains, Exam, MustKeep, Reference
from whyforget.model.exam_edits import scopes_of
from whyforget.model.text import fold, has_topic, is_one_of, mentions, phrase_pattern
from whyforget.policy.ranking import Ranking

FORBIDDEN = -1
_QUESTION = pl.Schema(
    {
        "question": pl.Int64(),
        "id": pl.String(),
        "scope": pl.String(),
        "text": pl.String(),
        "critical": pl.Boolean(),
        "rule": pl.String(),
    }
)
_REFERENCE = pl.Schema(
    {
        "question": pl.Int64(),
        "group": pl.Int64(),
        "scope": pl.String(),
        "wanted": pl.String(),
        "by_words": pl.Boolean(),
    }
)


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
        matches = memories.filter(pl.col("retired").is_null() & matches_rule(rule)).select(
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
    return (
        mentions(pl.col("content"), rule.contains)
        | has_topic(rule.topics)
        | is_one_of(pl.col("type"), rule.types)
    )


def _tabulate(ranking: Ranking, exam: Exam) -> tuple[pl.DataFrame, pl.DataFrame]:
    scopes = ranking.store.scopes
    placed = scopes_of(exam, ranking.store.holding(ranking.scope, exam), ranking.scope)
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
