"""A decayed count of uses, after Lee et al.'s LRFU, with a head start for new memories.

worth = head start × 0.5 ^ (age ÷ its half-life) + Σ 0.5 ^ (days since each use ÷ its half-life) + text
strength = worth ÷ (worth + 1), of which each term has its share. Nothing fades.
"""

import math

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.safety import SAFETY_WORDS
from whyforget.model.state import days_since
from whyforget.model.text import count, is_one_of, mentions
from whyforget.model.times import SECONDS_PER_DAY
from whyforget.policy.scorer import DECIMALS, Row, Scorer, TermLabel
from whyforget.policy.scorers import default, inputs

_SAFETY = [word for words in SAFETY_WORDS.values() for word in words]
_STANDING_TYPES = ("preference", "rule", "decision", "procedural")
_STANDING = (
    r"\b(?:always|never|prefers?|avoids?|vegan|vegetarian|(?:lives?|works?) (?:in|at|as|for|with)"
    r"|(?:do(?:es)? ?n[o'’]t|can ?n?[o'’]t) (?:eat|drink|drive|use|have|take)"
    r"|(?:name|birthday|address|language|time ?zone) is|is (?:called|named|married)|(?:was|were) born)\b"
)
_PASSING = r"\?|\b(?:never mind|today|tonight|yesterday|tomorrow|right now|this (?:morning|week))\b"
_WORTH = "worth."


def _decayed_uses(half_life: float) -> pl.Expr:
    """A use without a time of its own is put at the last use or, if undated, spread over its life."""
    times, last, undated = pl.col("used_at"), pl.col("last_used_at"), pl.col("undated_uses")
    rate = math.log(2) / half_life
    ago = times.cast(pl.List(pl.Int64)) - pl.col("as_of").to_physical()
    dated = ago.list.eval((pl.element() * (rate / (SECONDS_PER_DAY * 1e6))).exp()).list.sum().fill_null(0.0)
    unlisted = pl.col("access_count") - undated - times.list.len().fill_null(0)
    only_the_last = (unlisted == 0) & last.is_not_null() & last.ne_missing(times.list.last())
    at_the_last = (unlisted + only_the_last) * (-rate * days_since(last).fill_null(0)).exp()
    life = rate * inputs.DAYS_STORED
    on_average = pl.when(life > 1e-6).then((1 - (-life).exp()) / life).otherwise(1.0)
    return dated + at_the_last + (undated - only_the_last).clip(lower_bound=0) * on_average


class Adaptive(Scorer):
    name = "adaptive"
    summary = "What was used lately and often stays, with new memories and standing facts. Nothing fades."
    words_read = (
        *("age_days", "access_count", "access_count_origin", "last_used_at", "undated_uses", _WORTH + "use"),
        *("safety_fact", "worded_to_stand", "standing_fact", "type_origin"),
        *("explicit", "explicit_origin", "explicit_rule", "explicit_words"),
    )

    def prepare(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        text = pl.col("content").str.to_lowercase()
        worded = text.str.contains(_STANDING) & ~text.str.contains(_PASSING)
        stands = pl.col("worded_to_stand") | pl.col("explicit") | is_one_of(pl.col("type"), _STANDING_TYPES)
        state = state.with_columns(safety_fact=mentions(pl.col("content"), _SAFETY), worded_to_stand=worded)
        return state.with_columns(standing_fact=stands)

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        options = policy.options
        newness = 0.5 ** (pl.col("age_days").clip(lower_bound=0) / options.head_start_half_life_days)
        parts = {
            "head_start": options.head_start * newness.fill_null(0.0),
            "use": _decayed_uses(options.use_half_life_days),
            "safety": default.weighted(pl.col("safety_fact"), options.safety_weight),
            "standing": default.weighted(pl.col("standing_fact"), options.standing_weight),
        }
        worth = pl.col("worth")
        weighed = state.with_columns(**{_WORTH + name: part for name, part in parts.items()}).with_columns(
            worth=pl.sum_horizontal(_WORTH + name for name in parts)
        )
        terms = {name: pl.col(_WORTH + name) / (worth + 1) for name in parts}
        # By its logarithm, so that long-idle memories stay in order.
        return inputs.scored(weighed, terms, worth.log().round(DECIMALS))

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        age = TermLabel("no date, so no head start", "absent")
        if row["age_days"] is not None:
            age = TermLabel(f"head start, {inputs.span(row['age_days'])} on")
        use = inputs.uses_label(row)
        if row["access_count"] or row["last_used_at"]:
            label = f"used {count(max(1, row['access_count']), 'time')}, worth {row[_WORTH + 'use']:.2f} now"
            undated = f"{count(row['undated_uses'], 'use')} undated, so spread over its life"
            use = inputs.label_from_uses(row, label, undated if row["undated_uses"] else "")
        safety, standing = TermLabel("no safety word"), TermLabel("not a standing fact")
        if row["safety_fact"]:
            safety = TermLabel("a safety fact", "inferred", "it has a safety word")
        if row["explicit"]:
            standing = default.request_and_use(row)["explicit"]
        elif row["worded_to_stand"]:
            standing = TermLabel("a standing fact", "inferred", "it is worded as one")
        elif row["standing_fact"]:
            standing = TermLabel("a standing fact", row["type_origin"], "by its type")
        return {"head_start": age, "use": use, "safety": safety, "standing": standing}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        return [
            *inputs.use_notices(live, "such a memory ranks by its age and its words"),
            *inputs.undated_notices(live, "such a memory has no head start"),
        ]
