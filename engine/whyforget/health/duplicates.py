"""Memories that say the same thing, word for word or nearly."""

from collections.abc import Iterator

import polars as pl

from whyforget.health.finding import Finding
from whyforget.health.terms import DAYS, place, same_subject, sharing, side_by_side
from whyforget.model.text import fold, quote
from whyforget.policy.ranking import Ranking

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
