"""Memories that another of the same user restates or contains."""

from collections.abc import Iterator

import polars as pl

from whyforget.analysis.finding import Finding
from whyforget.analysis.wording import DAYS, same_subject, sharing, side_by_side
from whyforget.model.text import quote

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
