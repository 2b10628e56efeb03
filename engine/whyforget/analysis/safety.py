"""Finding the facts that it could harm someone to forget."""

import polars as pl

from whyforget.model.safety import SAFETY_WORDS
from whyforget.model.text import mentions


def is_safety_fact(column: str = "content") -> pl.Expr:
    return mentions(pl.col(column), [word for words in SAFETY_WORDS.values() for word in words])


def safety_kind() -> pl.Expr:
    """Such as "allergy", for a memory with one of the safety words; else null."""
    content = pl.col("content")
    return pl.coalesce(
        pl.when(mentions(content, words)).then(pl.lit(kind)) for kind, words in SAFETY_WORDS.items()
    )
