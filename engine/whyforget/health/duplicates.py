"""Memories that say the same thing, word for word or nearly."""

from collections.abc import Iterator

import polars as pl

from whyforget.health.findings import Finding
from whyforget.health.mends import room_taken
from whyforget.health.terms import DAYS, lacks, place, same_subject, sharing, side_by_side
from whyforget.model.text import Unit, fold, quote
from whyforget.policy.ranking import Ranking

# Punctuation that carries meaning: 1.5 is not 15, nor -5 5, C# C, 5% 5 or != =.
# Symbols such as + are never dropped.
_MEANINGFUL = r"(?:\B[-.])?\d+(?:[.,:/\-–]\d+)*|\w#|%|!="


def _letters(content: pl.Expr) -> pl.Expr:
    return fold(content).str.replace_all(r"[\p{P}\s`\u200b\ufeff]+", "")


def _marks(content: pl.Expr) -> pl.Expr:
    """Two texts are the same if their `_letters` and their `_marks` are. These take longer to find."""
    meaningful = fold(content).str.extract_all(_MEANINGFUL).list.join(" ")
    return pl.when(_letters(content) == "").then(fold(content)).otherwise(meaningful)


def duplicates(live: pl.DataFrame, unit: Unit) -> Iterator[Finding]:
    """Memories of one scope that are the same but for case, spacing or punctuation, the best-ranked first.

    Notes under different headings or in different files are not the same.
    """
    content, size = pl.col("content"), pl.col("size")
    groups = (
        live.select("row", "scope", "id", "content", "rank", "size", "metadata", letters=_letters(content))
        .filter(pl.len().over("scope", "letters") > 1)
        .sort("scope", "rank")
        .group_by("scope", "letters", place=place(), marks=_marks(content), maintain_order=True)
        .agg("id", "row", content.first(), wasted=size.sum() - size.first())
        .filter(pl.col("id").list.len() > 1)
        .sort("wasted", descending=True, maintain_order=True)
    )
    mend = "Keep one copy, and retire the rest. Copies are not corroboration."
    for scope, ids, rows, text, wasted in groups["scope", "id", "row", "content", "wasted"].iter_rows():
        message = f"{quote(text, 60)} is stored {len(ids):,} times, which wastes {room_taken(wasted, unit)}."
        yield Finding("duplicate", tuple(ids), message, mend, scope, tuple(rows))


def find_restated(ranking: Ranking, text: str) -> str | None:
    """The id of the live memory, in one scope, that the text says again.

    >>> ranking = rank(store_from_records([{"id": "m1", "content": "Ana has a cat"}]))
    >>> find_restated(ranking, "ana has a cat!")
    'm1'
    """
    same = ranking.within(None).live("id", "content")
    for part in (_letters, _marks):
        same = same.filter(part(pl.col("content")) == part(pl.lit(text)))
    return str(same["id"][0]) if same.height else None


_SPARE = 0.25
"""The share of a long memory's terms that the fuller one may lack, if it adds several of its own."""
_FEWEST_ADDED = 3
_QUALIFIED = (
    r"\b(?:if|unless|except|only|used to|was|were|wants?|plans?|might|would|before|after|without|from)\b"
)


def near_duplicates(memories: pl.DataFrame) -> Iterator[Finding]:
    """One finding for each memory of `with_terms` that says all that some shorter ones do."""
    terms, fuller = pl.col("terms"), pl.col("terms_other")
    size, fuller_size = terms.list.len(), fuller.list.len()
    pairs = sharing(memories, memories.filter(size >= 2), spare=_SPARE)
    leader, figures = " " + pl.col("content").str.extract(r"^(\w+)"), rf"\S*\d\S*\b|{DAYS}"
    names, fuller_names = (pl.col(f"content{side}").str.extract_all(r" \p{Lu}\w+") for side in ("", "_other"))

    def same(pattern: str) -> pl.Expr:
        one, other = (pl.col(name).str.extract_all(pattern) for name in ("text", "text_other"))
        return one.list.set_symmetric_difference(other).list.len() == 0

    def same_term(at: int) -> pl.Expr:
        return terms.list.get(at, null_on_oob=True) == fuller.list.get(at, null_on_oob=True)

    whole, same_sign = lacks(terms, fuller) == 0, pl.col("negative") == pl.col("negative_other")
    opens = pl.col("text_other").str.starts_with(pl.col("text")) & whole
    shared = terms.list.set_intersection(fuller).list.join(" ")
    in_order = shared == fuller.list.set_intersection(terms).list.join(" ")
    # "Ana owes Bo" has the terms of "Bo owes Ana", and the middle one in the same place.
    swapped = ~in_order & same_term(1) & (size == fuller_size)
    # One name or figure for another in the same sentence is another fact.
    same_things = same_term(0) & (lacks(names, fuller_names) == 0) & same(figures)
    taken_back = pl.col("text_other").str.contains(r"\bbut\b|any ?more|no longer|ない|ません")
    same_day = (pl.col("at").dt.date() == pl.col("at_other").dt.date()).fill_null(True)
    pairs = (
        side_by_side(pairs, memories)
        .filter(
            (size < fuller_size) | (size == fuller_size) & (pl.col("n") < pl.col("n_other")),
            whole | (size >= 6) & (fuller_size >= size + _FEWEST_ADDED) & same_things,
            fuller_size <= size * pl.when(opens).then(5).otherwise(2),
            ~swapped,
            # The one who acts in one is only mentioned in the other.
            same_term(0) | ~fuller_names.list.contains(leader).fill_null(False),
            opens | same_sign & same(_QUALIFIED) & same_subject(),
            opens & ~taken_back | same_sign,
            # The same thing done on two days is two events.
            ~pl.col("event") | same_day | same(figures) & (size >= 4),
        )
        .with_columns(sure=opens | whole & in_order & (size >= 3), fuller_size=fuller_size)
        .sort("fuller_size", "n_other")
        .unique("n", keep="last")
    )
    groups = (
        pairs.filter(~pl.col("n_other").is_in(pairs["n"].implode()))
        .sort("n")
        .group_by("n_other", "scope", "id_other", "row_other", "content_other")
        .agg(pl.first("content"), "id", "row", pl.all("sure"))
        .sort("sure", "n_other", descending=[True, False])
    )
    mend = "Keep the fuller one and retire the rest."
    for _, scope, id, row, content, restated, ids, rows, sure in groups.iter_rows():
        more = f" and {len(ids) - 1:,} more" if len(ids) > 1 else ""
        message = f"{quote(content)} {'' if sure else 'possibly '}restates {quote(restated)}{more}."
        yield Finding("near-duplicate", (id, *ids), message, mend, scope, (row, *rows), sure)
