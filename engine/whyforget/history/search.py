"""Which memories some words may be about, and whether they say enough to be sure."""

from dataclasses import replace

import polars as pl
from rapidfuzz.distance import OSA, Prefix

from whyforget.history.case import Case
from whyforget.history.complaint import Complaint
from whyforget.model.record import IDENTITY, RECORD
from whyforget.model.safety import is_safety_fact, safety_kind
from whyforget.model.text import fold, mentions, terms_of
from whyforget.read.inference import infer_signals

NEAR = 0.8
"""What a near match counts for, an exact one being 1."""


def fit(texts: pl.Series, words: str) -> pl.DataFrame:
    """For each text, `found` (how many of the words it has) and `fit` (the same, near ones counting less)."""
    terms = terms_of(texts).drop_nulls().unique()
    vocabulary = terms["term"].unique().to_list()
    pairs = pl.DataFrame(
        [
            (wanted, term, 1.0 if term == wanted else NEAR)
            for wanted in set(terms_of(pl.Series([words]))["term"].drop_nulls())
            for term in vocabulary
            if term == wanted or _near(wanted, term)
        ],
        schema={"wanted": pl.String, "term": pl.String, "fit": pl.Float64},
        orient="row",
    )
    best = terms.join(pairs, on="term").group_by("text", "wanted").agg(pl.col("fit").max())
    scores = best.group_by("text").agg(pl.col("fit").sum().round(6), found=pl.len())
    every = texts.to_frame("content").with_row_index("text")
    return (
        every.join(scores, on="text", how="left", maintain_order="left").select("fit", "found").fill_null(0)
    )


def _near(wanted: str, term: str) -> bool:
    """Stems. Short words and numbers must be exact: "meat" is not "meet"."""
    shorter = min(len(wanted), len(term))
    if shorter < 5 or wanted[0] != term[0] or not (wanted + term).isalpha():
        return False
    if Prefix.similarity(wanted, term) >= max(5, shorter - 1) and abs(len(wanted) - len(term)) <= 3:
        return True
    # A typo can meet another ending: "alergi" is one letter from "allergi", whose stem may be "allerg".
    typed, stored = wanted.removesuffix("i"), term.removesuffix("i")
    return len(stored) > 5 and OSA.distance(typed, stored, score_cutoff=1) <= 1


_FEWEST_FOR_COMMON = 6


def pool_of(case: Case, scope: str | None) -> pl.DataFrame:
    """A user's memories in any status, with the deletions that name no user."""
    if scope is None:
        return case.memories
    return case.memories.filter((pl.col("scope") == scope) | (pl.col("unowned") & pl.col("deleted")))


def search(case: Case, complaint: Complaint) -> pl.DataFrame:
    """Rows of `case.memories`, best first, by every wording, topic and type that they have had.

    `matched` is the wording that fits best, `found` how many of the words it has, and `fit` how closely.
    """
    pool = pool_of(case, complaint.scope)
    for named in (
        pl.col("id").is_in([complaint.words, complaint.text]),
        fold(pl.col("content")).str.strip_chars() == fold(pl.lit(complaint.text)),
    ):
        if not (exact := pool.filter(named)).is_empty():
            return outright(exact)
    words = _telling(complaint.words, pool)
    earlier = case.wordings.select(*IDENTITY, "content")
    texts = pl.concat([earlier, pool.select(*IDENTITY, "content")]).join(
        _labels(case, pool), on=IDENTITY, maintain_order="left"
    )
    labelled = texts.select(
        pl.concat_str("content", "labels", safety_kind(), separator=" ", ignore_nulls=True)
    )
    texts = texts.select(*IDENTITY, matched="content", searched=labelled.to_series())
    texts = texts.with_columns(found=fit(texts["searched"], words)["found"]).filter(pl.col("found") > 0)
    texts = texts.with_columns(fit=fit(texts["matched"], words)["fit"], words=pl.lit(words))
    best = texts.sort("found", "fit", maintain_order=True).unique(IDENTITY, keep="last", maintain_order=True)
    found = pool.join(best, on=IDENTITY, maintain_order="left")
    return found.sort("found", "unowned", "fit", descending=[True, False, True], maintain_order=True)


def outright(memories: pl.DataFrame) -> pl.DataFrame:
    """As `search` would give memories that were named by id or in their own words."""
    return memories.with_columns(matched="content", searched="content", found=1, fit=1.0, words=pl.lit(""))


def says_enough(candidate: dict[str, object]) -> bool:
    """It has every word; or two in three of them, and lacks none that marks a safety fact."""
    text, words = pl.Series([candidate["searched"]]), str(candidate["words"])
    wanted = terms_of(pl.Series([words]))["term"].drop_nulls().n_unique()
    found = int(fit(text, words)["found"].item())
    if found >= wanted:
        return True
    vital = pl.DataFrame({"word": words.split()}).filter(is_safety_fact("word"))["word"]
    return found >= 2 and 3 * found >= 2 * wanted and all(fit(text, word)["found"].item() for word in vital)


def _telling(words: str, pool: pl.DataFrame) -> str:
    """Without those that most of the memories have, such as the user's own name."""
    if pool.height < _FEWEST_FOR_COMMON:
        return words

    def is_common(word: str) -> bool:
        name = word.removesuffix("'s").removesuffix("’s")
        return bool(pool.select(mentions(pl.col("content"), [name]).mean()).item() > 0.5)

    return " ".join(word for word in words.split() if not is_common(word)) or words


def _labels(case: Case, pool: pl.DataFrame) -> pl.DataFrame:
    store = infer_signals(replace(case.exports[-1].store, records=pool.select(list(RECORD)), inferred=None))
    kind = pl.col("type") if store.inferred is None else pl.coalesce("type", store.inferred["type_inferred"])
    return pool.select(*IDENTITY, labels=pl.concat_str("topic", kind, separator=" ", ignore_nulls=True))
