"""The measurements behind the informative policy, for every memory at once.

A memory is judged among those of its scope that are stored on the as-of date. Counts are logarithmic.
"""

import polars as pl

from whyforget.model.text import fold, terms_of
from whyforget.policy.scorers.informative import wording
from whyforget.policy.scorers.informative import wording as context
from whyforget.policy.scorers.informative.wording import standing_and_pleasantry

SESSION_GAP_HOURS = 3
NEARBY = 2
"""How many memories away a word still counts as taken up or repeated."""
PARTY_SHARE = 0.15
"""Whoever speaks, or is the subject of, more than this share of a scope is a party to it."""
ADDRESSED_SHARE = 0.05
"""Where speakers go unnamed, a name in more than this share of the messages is a party's."""
MOST_COUNTED = 4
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


_PLACE, _LOWER = pl.col("place"), pl.col("lower")


def _log(count: pl.Expr) -> pl.Expr:
    return count.cast(pl.Float64).log1p()


def _count(pattern: str, text: pl.Expr = _LOWER) -> pl.Expr:
    return _log(text.str.count_matches(pattern).clip(0, MOST_COUNTED))


def measure(state: pl.DataFrame, edition: int = EDITION) -> pl.DataFrame:
    """By `row`: MEASUREMENTS, whether it is `dialogue`, whether it `has_source`, and its `rarest_terms`.

    A measurement of a source is null where there is none.
    """
    memories = _in_order(state, edition)
    memories = memories.join(_words(memories), "place", "left", maintain_order="left")
    memories = memories.join(_names(memories), "place", "left", maintain_order="left")
    at, size = pl.int_range(pl.len()).over("session"), pl.len().over("session")
    measured = (
        memories.lazy()
        .join(standing_and_pleasantry(memories.lazy()), "place", "left", maintain_order="left")
        .with_columns(
            pl.selectors.float().fill_null(0),
            **{name: _count(cue) for name, cue in wording.CUES.items()},
            **_of_source(),
            second_person=_count(wording.SECOND_PERSON),
        )
        .with_columns(
            rare_density=(1 + pl.col("rare")) / (pl.col("body").str.len_chars() + 20).sqrt(),
            any_name=pl.col("names") > 0,
            any_date=pl.col("dates") > 0,
            dated_deed=(pl.col("dates") > 0) & (pl.col("past") + pl.col("own_deeds") > 0),
            depth=_log(at),
            source_shared=pl.col("source_shared") & (pl.col("standing") == 0),
            ends_asking=_LOWER.str.contains(wording.ENDS_ASKING),
            closing=size - at <= 3,
            opens=pl.struct("session", "party").is_first_distinct(),
            session_size=_log(size),
            sources=_log(pl.col("derived_from").list.len().fill_null(0)),
        )
        .collect()
    )
    measured = measured.join(_neighbours(measured), "turn", "left", maintain_order="left")
    measured = measured.with_columns(rare_answer=pl.col("was_asked") * pl.col("rarity"))
    return measured.select(
        "row",
        "dialogue",
        "rarest_terms",
        pl.col(MEASUREMENTS).cast(pl.Float64),
        has_source=pl.col("source").is_not_null(),
    )


def _of_source() -> dict[str, pl.Expr]:
    source = pl.col("source")
    return {
        "source_size": _log(source.str.len_chars()),
        "source_dates": _count(wording.in_ascii(wording.CUES["dates"]), source),
        "source_deeds": _count(wording.in_ascii(wording.CUES["own_deeds"]), source),
        "source_own": _count(wording.in_ascii(wording.CUES["first_person"]), source),
        "source_photo": source.str.contains(wording.ATTACHMENT),
        "source_shared": pl.when(source.is_not_null()).then(
            ~pl.struct("scope", source.hash()).is_first_distinct()
        ),
    }


def _in_order(state: pl.DataFrame, edition: int) -> pl.DataFrame:
    """Oldest first, split into sessions and turns. `party` is the speaker, or a note's first word.

    Speakers who go unnamed are taken to alternate.
    """
    content, dialogue, named = pl.col("content"), pl.col("dialogue"), pl.col("named")
    memories = state.select(
        *("row", "scope", "id", "content", "created_at", "position", "retired", "derived_from", "metadata"),
        speaker=content.str.extract(wording.SPEAKER),
    ).filter(pl.col("retired").ne_missing("future"))
    memories = context.by_speakers(memories) if edition == 1 else context.by_text(memories)
    side = (_PLACE % 2).cast(pl.String)
    speaker = pl.when(named).then("speaker").otherwise(side)
    pause = pl.col("created_at").diff() > pl.duration(hours=SESSION_GAP_HOURS)
    said = pl.when(named).then(content.str.replace(wording.SPEAKER, "")).otherwise(content)
    return (
        memories.lazy()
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
        .with_columns(
            lower=fold(pl.col("body")),
            # Several messages in a row from one speaker are one turn.
            turn=pl.struct("session", "party", note=pl.when(~dialogue).then(_PLACE)).rle_id(),
        )
        .collect()
    )


def _words(memories: pl.DataFrame) -> pl.DataFrame:
    terms = terms_of(memories["body"]).rename({"text": "place"}).unique().sort("place", "term")
    around = memories.select("scope", "session", pl.col("party").rank("dense"), stored=pl.len().over("scope"))
    # One number for a word in its scope. Sorted by it, a word's last and next mentions are the rows beside.
    numbered = pl.col("scope").cast(pl.UInt64) * 2**32 + pl.col("term").cast(pl.Categorical).to_physical()
    word, holders, rarity = pl.col("word"), pl.col("holders"), pl.col("rarity")
    terms = terms.with_columns(around[terms["place"]]).with_row_index("order").with_columns(word=numbered)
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
                _log(pl.col(name).sum())
                for name in ("session_news", "taken_up", "repeats", "dwelt_on", "own_topic")
            ),
            rarest=rarity.head(3).sum(),
            rarest_terms=pl.col("term").head(3),
            rare=(rarity > 0.5).sum().cast(pl.Float64),
            first_mentions=pl.col("first").mean(),
            common_words=((rarity < 0.2).sum() > 1).cast(pl.Float64),
        )
    )


def _names(memories: pl.DataFrame) -> pl.DataFrame:
    is_party = pl.len().over("scope", "party") > PARTY_SHARE * pl.len().over("scope")
    parties = (
        memories.filter(is_party)
        .select("scope", name=pl.col("party").str.extract(r"(\w+)"), party=True)
        .unique()
    )
    names = (
        memories.select(
            "place",
            "scope",
            name=pl.col("body").str.extract_all(wording.NAME),
            unnamed=pl.when(pl.col("dialogue") & ~pl.col("named")).then(pl.len().over("scope")),
        )
        .explode("name")
        .with_columns(pl.col("name").str.extract(wording.NAME))
        .drop_nulls("name")
        .unique()
        .join(parties, ["scope", "name"], "left")
    )
    addressed = pl.len().over("scope", "name") > (ADDRESSED_SHARE * pl.col("unnamed")).clip(2)
    other = pl.col("other")
    return (
        names.with_columns(
            first=_PLACE.min().over("scope", "name") == _PLACE,
            other=pl.col("party").is_null() & ~addressed.fill_null(False),
        )
        .group_by("place")
        .agg(
            names=_log(other.sum()),
            new_names=_log((other & pl.col("first")).sum()),
            addresses=(~other).any().cast(pl.Float64),
        )
    )


def _neighbours(memories: pl.DataFrame) -> pl.DataFrame:
    """For each turn, what the one before it asked and how the one after it responded."""
    before = {
        "answers": pl.col("ends_asking"),
        "answers_open": _LOWER.str.contains(wording.OPEN_QUESTION),
        "was_asked": _LOWER.str.contains("?", literal=True),
    }
    after = {
        "reaction": _LOWER.str.contains(wording.REACTION),
        "reply_about_it": pl.col("second_person"),
        "reply_moves_on": pl.col("session_news"),
    }
    turns = memories.select("turn", "session", **before, **after).group_by("turn").max().sort("turn")
    session = pl.col("session")
    return turns.select(
        "turn",
        *(
            pl.when(session.shift(step) == session)
            .then(pl.col(name).cast(pl.Float64).shift(step))
            .otherwise(0.0)
            .alias(name)
            for names, step in ((before, 1), (after, -1))
            for name in names
        ),
    )
