"""Memories that say the same thing, and the what-if with them merged. The source is never changed."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from whyforget.caps.exam_edits import scopes_of
from whyforget.caps.grading import grade
from whyforget.caps.sweep import sweep
from whyforget.health.finding import Finding
from whyforget.health.terms import DAYS, place, same_subject, sharing, side_by_side
from whyforget.model.exam import Exam, Question, Reference
from whyforget.model.store import Store
from whyforget.model.text import Unit, amount, cap_label, count, fold, join_and, quote
from whyforget.policy.plan import Plan, cut, moves
from whyforget.policy.ranking import Ranking, rank

# Punctuation that carries meaning: 1.5 is not 15, nor -5 5, C# C, 5% 5 or != =.
# Symbols such as + are never dropped.
_MEANINGFUL = r"(?:\B[-.])?\d+(?:[.,:/\-–]\d+)*|\w#|%|!="


def duplicates(ranking: Ranking) -> pl.DataFrame:
    """Live memories that are the same as another in their scope, but for case, spacing or punctuation.

    Notes under different headings or in different files are not the same.
    Best first. Each has its group's best-ranked memory, which a merge keeps, as `keeper` (an id).
    """
    return _duplicates(ranking.memories, place())


def find_restated(ranking: Ranking, text: str) -> str | None:
    """The id of the live memory, in one scope, that the text says again.

    >>> ranking = rank(store_from_records([{"id": "m1", "content": "Ana has a cat"}]))
    >>> find_restated(ranking, "ana has a cat!")
    'm1'
    """
    live = ranking.within(None).live("row", "scope", "id", "content", "rank", "size")
    # An id is never empty, so "" stands for the newcomer, which ranks last.
    newcomer = live.head(1).with_columns(
        id=pl.lit(""), content=pl.lit(text), rank=pl.lit(live.height + 1, pl.Int64)
    )
    keepers = _duplicates(pl.concat([live, newcomer]), pl.lit("")).filter(id="")["keeper"]
    return None if keepers.is_empty() else str(keepers[0])


def _duplicates(memories: pl.DataFrame, where: pl.Expr) -> pl.DataFrame:
    text = fold(pl.col("content"))
    letters = text.str.replace_all(r"[\p{P}\s`\u200b\ufeff]+", "")
    candidates = (
        memories.select("row", "scope", "id", "content", "rank", "size", place=where)
        .drop_nulls("rank")
        .with_columns(letters=letters)
        .filter(pl.len().over("scope", "letters") > 1)
    )
    marks = (
        pl.when(pl.col("letters") == "")
        .then(text)
        .otherwise(text.str.extract_all(_MEANINGFUL).list.join(" "))
    )
    group = ["scope", "place", "letters", "marks"]
    return (
        candidates.with_columns(marks=marks)
        .filter(pl.len().over(group) > 1)
        .sort("scope", "rank")
        .with_columns(keeper=pl.col("id").first().over(group))
        .drop("place", "letters", "marks")
    )


def _copies(ranking: Ranking) -> pl.DataFrame:
    return duplicates(ranking).filter(pl.col("id") != pl.col("keeper"))


def merged(store: Store, ranking: Ranking | None = None) -> Store:
    """The store with each copy superseded by the best of its group, by `ranking` or else the default policy.

    The one that stays gains nothing, and a summary of several copies has one source:
    copies are not corroboration.
    """
    copies = _copies(ranking or rank(store)).select("scope", "id", "keeper")
    if copies.is_empty():
        return store
    records = store.records.join(copies, on=["scope", "id"], how="left", maintain_order="left")
    keeper = pl.col("keeper")
    records = records.with_columns(
        superseded_by=pl.coalesce(keeper, "superseded_by"),
        invalid_at=pl.when(keeper.is_null()).then("invalid_at"),
        derived_from=_sources_after(store.records, copies),
    )
    fingerprint = hashlib.sha256(f"{store.fingerprint} merged {copies.write_json()}".encode()).hexdigest()
    return replace(store, records=records.drop("keeper"), fingerprint=fingerprint)


def _sources_after(records: pl.DataFrame, copies: pl.DataFrame) -> pl.Series:
    rows = records.select("scope", "derived_from").with_row_index("row")
    sources = (
        rows.filter(pl.col("derived_from").list.len() > 0)
        .explode("derived_from")
        .join(
            copies,
            left_on=["scope", "derived_from"],
            right_on=["scope", "id"],
            how="left",
            maintain_order="left",
        )
        .group_by("row")
        .agg(sources=pl.coalesce("keeper", "derived_from").unique(maintain_order=True))
    )
    rows = rows.join(sources, on="row", how="left", maintain_order="left")
    return rows.select(pl.coalesce("sources", "derived_from")).to_series()


def merged_exam(store: Store, exam: Exam, ranking: Ranking | None = None) -> Exam:
    """The exam for `merged(store, ranking)`: where it names a copy, it names the one that stays."""
    ranking = ranking or rank(store)
    keepers = {
        (scope, id): keeper for scope, id, keeper in _copies(ranking)["scope", "id", "keeper"].iter_rows()
    }
    scopes = scopes_of(exam, ranking.store, ranking.scope)

    def renamed(question: Question, scope: str | None) -> Question:
        def group(names: tuple[Reference, ...]) -> tuple[Reference, ...]:
            return tuple(
                keepers.get((scope, name.strip()), name) if isinstance(name, str) else name for name in names
            )

        return question.model_copy(
            update={"needs": tuple(map(group, question.needs)), "forbids": group(question.forbids)}
        )

    # Built afresh, since a copy would carry the cached fingerprint.
    return Exam.model_construct(
        questions=tuple(map(renamed, exam.questions, scopes)), rules=exam.rules, name=exam.name
    )


def room_taken(size: int, unit: Unit) -> str:
    """Such as "2 slots" or "80 bytes"."""
    return count(size, "slot") if unit == "memories" else amount(size, unit)


def merge_effect(plan: Plan, exam: Exam | None = None) -> str | None:
    """What merging the duplicates would do, in sentences; None if there are none."""
    ranking, unit = plan.ranking, plan.ranking.policy.unit
    copies = _copies(ranking)
    if copies.is_empty():
        return None
    dates = set(ranking.as_of_by_scope.values())
    as_of = "latest-per-scope" if len(dates) > 1 else ranking.as_of
    after = rank(merged(ranking.store, ranking), ranking.policy, as_of=as_of, scope=ranking.scope)
    freed = room_taken(int(copies["size"].sum()), unit)
    back = moves(plan, cut(after, plan.cap)).came_in["content"]
    names = [quote(text, 50) for text in back.head(3)] + (
        [f"{len(back) - 3:,} more"] if len(back) > 3 else []
    )
    returns = f"{join_and(names)} would come back" if names else "no memory would come back"
    sentences = [f"Merging the duplicates would free {freed}.", f"At {cap_label(plan.cap, unit)}, {returns}."]
    if exam is not None and not (grading := grade(ranking, exam)).questions.is_empty():
        then = sweep(grade(after, merged_exam(ranking.store, exam, ranking))).minimum_cap
        sentences.append(_minimum_caps(sweep(grading).minimum_cap, then, unit))
    return " ".join(sentences)


def _minimum_caps(before: int | None, after: int | None, unit: Unit) -> str:
    if before is None:
        then = (
            "nor would any once merged"
            if after is None
            else f"and {cap_label(after, unit)} would once merged"
        )
        return f"No cap passes the exam now, {then}."
    if after is None:
        return f"The minimum cap is {amount(before, unit)} now, and no cap would pass the exam once merged."
    if before == after:
        return f"The minimum cap would stay at {amount(before, unit)}."
    return f"The minimum cap would go from {before:,} to {amount(after, unit)}."


_SPARE = 0.25
_FEWEST_ADDED = 3
_QUALIFIED = (
    r"\b(?:if|unless|except|only|used to|was|were|wants?|plans?|might|would|before|after|without|from)\b"
)


def near_duplicates(memories: pl.DataFrame, conflicts: pl.DataFrame, copies: pl.Series) -> Iterator[Finding]:
    """One finding for each fuller memory. Those in conflict and `copies` (rows) are found elsewhere."""
    memories = memories.filter(
        ~pl.col("row").is_in(copies.implode()), ~pl.col("n").is_in(conflicts["n_other"].implode())
    )
    terms, fuller = pl.col("terms"), pl.col("terms_other")
    size, fuller_size = terms.list.len(), fuller.list.len()
    pairs = sharing(memories, memories.filter(size >= 2), spare=_SPARE)
    missing, added = terms.list.set_difference(fuller), fuller.list.set_difference(terms)
    whole = missing.list.len() == 0

    def same(pattern: str) -> pl.Expr:
        one, other = (pl.col(name).str.extract_all(pattern) for name in ("text", "text_other"))
        return one.list.set_symmetric_difference(other).list.len() == 0

    names, other_names = (
        pl.col(name).str.extract_all(r" \p{Lu}\w+") for name in ("content", "content_other")
    )
    leader = " " + pl.col("content").str.extract(r"^(\w+)")
    figures = rf"\S*\d\S*\b|{DAYS}"
    opens = pl.col("text_other").str.starts_with(pl.col("text")) & whole
    in_order = _shared(terms, fuller) == _shared(fuller, terms)
    # "Ana owes Bo" has the terms of "Bo owes Ana", and the middle one in the same place.
    swapped = (
        ~in_order
        & (terms.list.get(1, null_on_oob=True) == fuller.list.get(1, null_on_oob=True))
        & (size == fuller_size)
    )
    # One thing for another in the same sentence is another fact.
    reworded = (
        (size >= 6)
        & (added.list.len() >= missing.list.len() + _FEWEST_ADDED)
        & (terms.list.first() == fuller.list.first())
        & (names.list.set_difference(other_names).list.len() == 0)
        & same(figures)
    )
    pairs = (
        side_by_side(pairs, memories)
        .filter(
            (size < fuller_size) | (size == fuller_size) & (pl.col("n") < pl.col("n_other")),
            whole | reworded,
            fuller_size <= size * pl.when(opens).then(5).otherwise(2),
            ~swapped,
            # The one who acts in one is only mentioned in the other.
            (terms.list.first() == fuller.list.first()) | ~other_names.list.contains(leader).fill_null(False),
            opens | (pl.col("negative") == pl.col("negative_other")) & same(_QUALIFIED),
            opens & ~pl.col("text_other").str.contains(r"\bbut\b|any ?more|no longer|ない|ません")
            | (pl.col("negative") == pl.col("negative_other")),
            opens | same_subject(),
            # The same thing done on two days is two events.
            ~pl.col("event")
            | (pl.col("at").dt.date() == pl.col("at_other").dt.date()).fill_null(True)
            | same(figures) & (size >= 4),
        )
        .with_columns(sure=opens | whole & in_order & (size >= 3), fuller_size=fuller_size)
        .sort("fuller_size", "n_other")
        .unique("n", keep="last")
    )
    groups = (
        pairs.filter(~pl.col("n_other").is_in(pairs["n"].implode()))
        .sort("n")
        .group_by("n_other")
        .agg(
            pl.col("scope", "id_other", "row_other", "content_other", "content").first(),
            "id",
            "row",
            pl.col("sure").all(),
        )
        .sort("sure", "n_other", descending=[True, False])
    )
    for _, scope, id, row, content, restated, ids, rows, sure in groups.iter_rows():
        more = f" and {len(ids) - 1:,} more" if len(ids) > 1 else ""
        message = f"{quote(content)} {'' if sure else 'possibly '}restates {quote(restated)}{more}."
        yield Finding(
            "near-duplicate",
            (id, *ids),
            message,
            "Keep the fuller one and retire the rest.",
            scope,
            (row, *rows),
            sure,
        )


def _shared(terms: pl.Expr, other: pl.Expr) -> pl.Expr:
    """The terms that the other has too, in their own order."""
    return terms.list.set_intersection(other).list.join(" ")
