"""Finding the memory that someone means, by id or by words."""

import polars as pl

from whyforget.model.text import fold, mentions


def matching(memories: pl.DataFrame, words: str) -> pl.DataFrame:
    """The memories with that id; else that very text; else the phrase; else all its words."""
    words = words.strip()
    content = pl.col("content")
    tests = (
        pl.col("id") == words,
        fold(content).str.strip_chars() == fold(pl.lit(words)),
        mentions(content, [words]),
        pl.all_horizontal(True, *(mentions(content, [word]) for word in words.split())),
    )
    return next(
        (found for test in tests if not (found := memories.filter(test)).is_empty()), memories.clear()
    )
