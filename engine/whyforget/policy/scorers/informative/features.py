"""The measurements behind the informative policy, for every memory at once.

A memory is judged among those of its scope that are stored on the as-of date. Counts are logarithmic.
"""

from collections.abc import Iterable

import polars as pl

from whyforget.model.record import SOURCE_TEXT, in_metadata
from whyforget.model.text import terms_of
from whyforget.policy.scorers.informative import wording
from whyforget.policy.scorers.informative.wording import in_ascii, logged

SESSION_GAP_HOURS = 3
NEARBY = 2
"""How many memories away a word still counts as taken up or repeated."""
PARTY_SHARE = 0.15
"""Whoever speaks, or is the subject of, more than this share of a scope is a party to it."""
ADDRESSED_SHARE = 0.05
"""Where speakers go unnamed, a name in more than this share of the messages is a party's."""
LEAST_EXCHANGE = 0.15
"""The share of a chat's messages that ask or reply. Notes and instructions hardly ever do."""
LEAST_FIRST_PERSON = 0.1
"""The share in which people speak of themselves, as they do not in a list of questions."""
MOST_SOURCE_CHARACTERS = 2000
EDITION = 2
"""Of the measurements and their weights. Passes that were recorded under edition 1 replay by it."""

# Each named signal of an explanation, and the measurements that it sums.
SIGNALS = {
    "rare_words": ("rarity", "rarest", "rare_density", "first_mentions"),
    "names": ("names", "any_name", "new_names", "titles", "naming"),
    "when": ("dates", "any_date", "dated_deed", "durations"),
    "specifics": ("numbers", "lists", "reasons", "new_things"),
    "personal": ("people", "tastes", "first_person"),
    "event": ("past", "own_deeds", "leading_deed", "lately"),
    "vagueness": ("attitudes", "vague", "abstract"),
    "small_talk": ("addresses", "common_words", "ends_asking", "closing", "second_person", "pleasantry"),
    "topic": ("own_topic", "dwelt_on", "repeats"),
    "answer": ("answers", "answers_open", "rare_answer"),
    "taken_up": ("taken_up", "reaction", "reply_about_it", "reply_moves_on"),
    "setting": ("opens", "depth", "session_size", "attachment", "sources"),
    "source": ("source_size", "source_dates", "source_deeds", "source_own", "source_photo", "source_shared"),
    "standing": ("standing",),
}
MEASUREMENTS = [name for names in SIGNALS.values() for name in names]
SET_WEIGHTS = {"standing": 2.0, "pleasantry": -1.5, "source_shared": -1.0}
"""In log-odds. A fit judges each memory alone, so it cannot see that a second note of one turn adds less."""


_PLACE, _CONTENT = pl.col("place"), pl.col("content")


def measure(state: pl.DataFrame, edition: int = EDITION) -> pl.DataFrame:
    """By `row`: MEASUREMENTS, whether it is `dialogue`, whether it `has_source`, and its `rarest_terms`.

    A measurement of a source is null where there is none.
    """
    memories, read_from = _in_order(state, edition), ["body", "source", "dialogue"]
    # Each text is read once. A backtest measures every night together, so most come many times.
    texts = memories[read_from].unique().with_row_index("text")
    memories = memories.join(texts, read_from, nulls_equal=True, maintain_order="left")
    at, size, source = pl.int_range(pl.len()).over("session"), pl.len().over("session"), pl.col("source")
    is_shared = ~pl.struct("scope", source.hash()).is_first_distinct()
    measured = (
        memories.join(_words(memories, texts), "place", "left", maintain_order="left")
        .join(_names(memories, texts), "place", "left", maintain_order="left")
        .with_columns(pl.selectors.float().fill_null(0))
        .join(wording.read(texts), "text", maintain_order="left")
        .with_columns(
            rare_density=(1 + pl.col("rare")) / (pl.col("body").str.len_chars() + 20).sqrt(),
            any_name=pl.col("names") > 0,
            any_date=pl.col("dates") > 0,
            dated_deed=(pl.col("dates") > 0) & (pl.col("past") + pl.col("own_deeds") > 0),
            depth=logged(at),
            source_shared=pl.when(source.is_not_null()).then(is_shared) & (pl.col("standing") == 0),
            closing=size - at <= 3,
            opens=pl.struct("session", "party").is_first_distinct(),
            session_size=logged(size),
            sources=logged(pl.col("derived_from").list.len().fill_null(0)),
        )
    )
    measured = measured.join(_neighbours(measured), "turn", "left", maintain_order="left")
    measured = measured.with_columns(rare_answer=pl.col("was_asked") * pl.col("rarity"))
    figures = pl.col(MEASUREMENTS).cast(pl.Float64)
    return measured.select("row", "dialogue", "rarest_terms", figures, has_source=source.is_not_null())


def _with_sources(memories: pl.LazyFrame) -> pl.LazyFrame:
    """Adds a note's `source`: the text kept in its metadata, or else that of the rows which it cites."""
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
    source = pl.coalesce(in_metadata(SOURCE_TEXT).replace("", None), "source")
    with_cited = memories.join(cited, "row", "left", maintain_order="left")
    return with_cited.with_columns(source=source.str.head(MOST_SOURCE_CHARACTERS))


def _chats_and_notes(memories: pl.LazyFrame, edition: int) -> pl.LazyFrame:
    """Adds `source`, whether a memory is `dialogue`, and whether its speakers are `named`.

    A note that shares a scope with the chat that it cites is judged `apart` from that chat.
    """
    is_note, chat = pl.col("source").is_not_null(), pl.col("chat")

    def share(marked: pl.Expr) -> pl.Expr:
        return pl.when(~is_note).then(marked).mean().over("scope").fill_null(0)

    named = share(pl.col("speaker").is_not_null()) > 0.5
    exchanges = share(_CONTENT.str.contains(in_ascii(wording.EXCHANGE))) >= LEAST_EXCHANGE
    personal = share(_CONTENT.str.contains(in_ascii(wording.OF_ONESELF))) >= LEAST_FIRST_PERSON
    # "Style: use tabs" begins like a speaker, so labels alone do not make a chat. In edition 1 they did.
    is_chat = named if edition == 1 else pl.sum_horizontal(named, exchanges, personal) >= 2
    sourced = (
        memories.with_columns(source=pl.lit(None, pl.String)) if edition == 1 else _with_sources(memories)
    )
    return sourced.with_columns(named=named, chat=is_chat).with_columns(
        dialogue=chat & ~is_note, apart=chat & is_note, named=pl.col("named") & chat & ~is_note
    )


def _in_order(state: pl.DataFrame, edition: int) -> pl.DataFrame:
    """Oldest first, split into sessions and turns. `party` is the speaker, or a note's first word.

    Speakers who go unnamed are taken to alternate.
    """
    content, dialogue, named = _CONTENT, pl.col("dialogue"), pl.col("named")
    memories = state.select(
        *("row", "scope", "id", "content", "created_at", "position", "retired", "derived_from", "metadata"),
        speaker=content.str.extract(wording.SPEAKER),
    ).filter(pl.col("retired").ne_missing("future"))
    side = (_PLACE % 2).cast(pl.String)
    speaker = pl.when(named).then("speaker").otherwise(side)
    pause = pl.col("created_at").diff() > pl.duration(hours=SESSION_GAP_HOURS)
    said = pl.when(named).then(content.str.replace(wording.SPEAKER, "")).otherwise(content)
    return (
        _chats_and_notes(memories.lazy(), edition)
        .drop("id", "metadata")
        .sort("scope", "apart", "created_at", "position", "row")
        .with_row_index("place")
        .with_columns(scope=pl.struct("scope", "apart").rle_id(), pause=pause.fill_null(False).cum_sum())
        .with_columns(
            session=pl.struct("scope", "pause").rle_id(),
            source=pl.col("source").str.to_lowercase(),
            body=pl.when(dialogue).then(said.str.replace(wording.ATTACHMENT, "")).otherwise(content),
            party=pl.when(dialogue).then(speaker).otherwise(content.str.extract(r"^(\w+)")).fill_null(""),
            attachment=dialogue & content.str.contains(wording.ATTACHMENT),
        )
        # Several messages in a row from one speaker are one turn.
        .with_columns(turn=pl.struct("session", "party", note=pl.when(~dialogue).then(_PLACE)).rle_id())
        .collect()
    )


def _words(memories: pl.DataFrame, texts: pl.DataFrame) -> pl.DataFrame:
    """By `place`: how rare its words are in its scope, and how they spread to the memories around it."""
    terms = terms_of(texts["body"]).unique().sort("text", "term")
    terms = terms.with_columns(word=pl.col("term").cast(pl.Categorical).to_physical())
    party, stored = pl.col("party").rank("dense"), pl.len().over("scope")
    around = memories.select("place", "text", "scope", "session", party, stored=stored)
    word, holders, rarity = pl.col("word"), pl.col("holders"), pl.col("rarity")
    # One number for a word in its scope. Sorted by it, a word's last and next mentions are the rows beside.
    terms = around.join(terms, "text", maintain_order="left_right").with_row_index("order")
    terms = terms.with_columns(word=pl.col("scope").cast(pl.UInt64) * 2**32 + word)
    mentions = (
        terms.lazy()
        .sort("word", maintain_order=True)
        .with_columns(
            holders=pl.len().over(word),
            own=pl.len().over(word, "party"),
            since=pl.when(word.shift() == word).then(_PLACE.diff()),
            until=pl.when(word.shift(-1) == word).then(_PLACE.shift(-1) - _PLACE),
            fresh=word.shift().ne_missing(word) | (pl.col("session").shift() != pl.col("session")),
        )
        .with_columns(
            rarity=((pl.col("stored") + 1) / holders).log() / (pl.col("stored") + 1).log(),
            sessions=pl.col("fresh").sum().over(word),
        )
    )
    fresh = rarity * pl.col("fresh")
    shares = mentions.select(
        "place",
        "order",
        "term",
        "rarity",
        first=pl.col("since").is_null(),
        session_news=fresh,
        taken_up=fresh * (pl.col("until") <= NEARBY).fill_null(False),
        repeats=rarity * (pl.col("since") <= NEARBY).fill_null(False),
        dwelt_on=fresh * (holders / pl.col("sessions")).log(),
        own_topic=rarity * (holders > 2) * (pl.col("own") / holders - 0.5).clip(0),
    ).sort("place", "rarity", "order", descending=[False, True, False])
    return (
        shares.collect()
        .group_by("place")
        .agg(
            rarity.mean(),
            *(
                logged(pl.col(name).sum())
                for name in ("session_news", "taken_up", "repeats", "dwelt_on", "own_topic")
            ),
            rarest=rarity.head(3).sum(),
            rarest_terms=pl.col("term").head(3),
            rare=(rarity > 0.5).sum().cast(pl.Float64),
            first_mentions=pl.col("first").mean(),
            common_words=((rarity < 0.2).sum() > 1).cast(pl.Float64),
        )
    )


def _names(memories: pl.DataFrame, texts: pl.DataFrame) -> pl.DataFrame:
    """By `place`: the names in it, other than those of the parties, whom it `addresses`."""
    is_party = pl.len().over("scope", "party") > PARTY_SHARE * pl.len().over("scope")
    parties = (
        memories.filter(is_party)
        .select("scope", name=pl.col("party").str.extract(r"(\w+)"), party=True)
        .unique()
    )
    found = texts.select("text", name=pl.col("body").str.extract_all(wording.NAME)).explode("name")
    found = found.with_columns(pl.col("name").str.extract(wording.NAME)).drop_nulls().unique()
    unnamed = pl.when(pl.col("dialogue") & ~pl.col("named")).then(pl.len().over("scope"))
    names = memories.select("place", "text", "scope", unnamed=unnamed).join(found, "text")
    names = names.join(parties, ["scope", "name"], "left")
    addressed = pl.len().over("scope", "name") > (ADDRESSED_SHARE * pl.col("unnamed")).clip(2)
    other = pl.col("other")
    return (
        names.with_columns(
            first=_PLACE.min().over("scope", "name") == _PLACE,
            other=pl.col("party").is_null() & ~addressed.fill_null(False),
        )
        .group_by("place")
        .agg(
            names=logged(other.sum()),
            new_names=logged((other & pl.col("first")).sum()),
            addresses=(~other).any().cast(pl.Float64),
        )
    )


def _neighbours(memories: pl.DataFrame) -> pl.DataFrame:
    """For each turn, what the one before it asked and how the one after it responded."""
    before = {"answers": "ends_asking", "answers_open": "asks_openly", "was_asked": "asks"}
    after = {"reaction": "reacts", "reply_about_it": "second_person", "reply_moves_on": "session_news"}
    turns = memories.select("turn", "session", **before, **after).group_by("turn").max().sort("turn")
    session = pl.col("session")

    def beside(names: Iterable[str], step: int) -> pl.Expr:
        theirs = pl.col(*names).cast(pl.Float64).shift(step)
        return pl.when(session.shift(step) == session).then(theirs).otherwise(0.0)

    return turns.select("turn", beside(before, 1), beside(after, -1))
