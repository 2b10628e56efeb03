"""Finding the memory that someone means, by id or by words."""

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.text import count, fold, mentions, quote
from whyforget.policy.plan import Plan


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


def find_memory(plan: Plan, words: str) -> tuple[str, str]:
    """The scope and id of the one memory meant. A live match wins over retired ones."""
    found = matching(plan.memories, words) if words.strip() else plan.memories.clear()
    place = plan.ranking.store.name
    if found.is_empty():
        raise InputError(
            place, f"no memory has the id or the words {words!r}", "Try fewer words, or see `plan` for ids"
        )
    live = found.filter(pl.col("retired").is_null())
    if live.height == 1 and found["scope"].n_unique() == 1:
        found = live
    if found.height > 1:
        several_scopes = found["scope"].n_unique() > 1
        listed = "; ".join(
            f"{id}{f' in scope {scope}' if several_scopes else ''} {quote(content, 50)}"
            for scope, id, content in found.select("scope", "id", "content").head(8).iter_rows()
        )
        mend = "Give one of these ids" + (", with `scope`" if several_scopes else "")
        raise InputError(place, f"{words!r} fits {count(found.height, 'memory')}: {listed}", mend)
    return found["scope"][0], found["id"][0]
