"""How well texts fit some words, allowing for other forms of a word and for small typos."""

import polars as pl
from rapidfuzz.distance import OSA, Prefix

from whyforget.model.words import terms_of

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
