"""What kind of text a memory is: a message of a chat, or a note, which may cite what was said."""

import polars as pl

from whyforget.model.record import SOURCE_TEXT
from whyforget.policy.scorers.informative import wording

LEAST_EXCHANGE = 0.15
"""The share of a chat's messages that ask or reply. Notes and instructions hardly ever do."""
LEAST_FIRST_PERSON = 0.1
"""The share in which people speak of themselves, as they do not in a list of questions."""
MOST_SOURCE_CHARACTERS = 2000

_CONTENT = pl.col("content")
_HAS_SPEAKERS = (pl.col("speaker").is_not_null().mean() > 0.5).over("scope")


def by_speakers(memories: pl.DataFrame) -> pl.DataFrame:
    """The rule of edition 1: a chat is a scope whose rows begin "Name: ", and no source is read."""
    return memories.with_columns(
        named=_HAS_SPEAKERS, dialogue=_HAS_SPEAKERS, apart=False, source=pl.lit(None, pl.String)
    )


def by_text(memories: pl.DataFrame) -> pl.DataFrame:
    """Adds `dialogue`, whether its speakers are `named`, and a note's `source` text.

    A note that shares a scope with the chat that it cites is judged `apart` from that chat.
    """
    is_note = pl.col("source").is_not_null()

    def share(marked: pl.Expr) -> pl.Expr:
        return pl.when(~is_note).then(marked).mean().over("scope").fill_null(0)

    named = share(pl.col("speaker").is_not_null()) > 0.5
    exchanges = share(_CONTENT.str.contains(wording.in_ascii(wording.EXCHANGE))) >= LEAST_EXCHANGE
    personal = share(_CONTENT.str.contains(wording.in_ascii(wording.OF_ONESELF))) >= LEAST_FIRST_PERSON
    # "Style: use tabs" begins like a speaker, so labels alone do not make a chat.
    chat = pl.col("signs") >= 2
    return (
        _with_sources(memories.lazy())
        .with_columns(named=named, signs=pl.sum_horizontal(named, exchanges, personal))
        .with_columns(dialogue=chat & ~is_note, apart=chat & is_note, named=pl.col("named") & chat & ~is_note)
        .collect()
    )


def _with_sources(memories: pl.LazyFrame) -> pl.LazyFrame:
    """The text kept in a memory's metadata, or else that of the rows which it cites."""
    cited = (
        memories.filter(pl.col("derived_from").list.len() > 0)
        .select("row", "scope", id=pl.col("derived_from").list.head(3))
        .explode("id")
        .join(memories.select("scope", "id", "content", cited="row"), ["scope", "id"], maintain_order="left")
        .filter(pl.col("row") != pl.col("cited"))
        .group_by("row")
        .agg(source=_CONTENT)
        .with_columns(pl.col("source").list.join("\n"))
    )
    metadata = pl.col("metadata")
    holders = pl.when(metadata.str.contains(f'"{SOURCE_TEXT}"', literal=True)).then(metadata)
    source = pl.coalesce(holders.str.json_path_match(f"$.{SOURCE_TEXT}").replace("", None), "source")
    return memories.join(cited, "row", "left", maintain_order="left").with_columns(
        source=source.str.head(MOST_SOURCE_CHARACTERS)
    )
