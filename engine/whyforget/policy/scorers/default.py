"""The default policy: salience from named signals, decaying by a half-life for each type.

salience = clamp(sum of terms, 0, 1)
strength = salience × 0.5 ^ max(0, age ÷ half-life − uses)
"""

import math

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.record import DEFAULT_TYPE
from whyforget.model.tallies import Counted, Named, tallied
from whyforget.model.text import count, quote
from whyforget.policy.scorer import CLAMP, DECIMALS, Fading, Row, Scorer, TermLabel, clamped
from whyforget.policy.scorers.inputs import uses_label, whole_days

HEARSAY_BELOW = 0.5


def _half_life_days(policy: Policy) -> pl.Expr:
    """Infinite for a type that never decays."""
    days = {
        name: math.inf if life == "never" else float(life) for name, life in policy.half_life_days.items()
    }
    return pl.col("lifespan").replace_strict(days, default=days[DEFAULT_TYPE], return_dtype=pl.Float64)


def weighted(value: pl.Expr, weight: float) -> pl.Expr:
    # Taken from 0, so that it is never −0.0.
    return 0.0 - value.cast(pl.Float64) * -weight


def _signal(row: Row, signal: str, label: str, absent: str) -> TermLabel:
    origin = row[f"{signal}_origin"]
    if origin == "inferred":
        return TermLabel(
            label, origin, f"rule {row[f'{signal}_rule']} matched {quote(row[f'{signal}_words'])}"
        )
    return TermLabel(absent if origin == "absent" else label, origin)


def request_and_use(row: Row) -> dict[str, TermLabel]:
    undated = f"{count(row['undated_uses'], 'use')} undated, so counted on every date"
    asked = "asked to remember" if row["explicit"] else "not asked to remember"
    return {
        "explicit": _signal(row, "explicit", asked, "explicit"),
        "use": uses_label(row, undated if row["undated_uses"] else ""),
    }


class Default(Scorer):
    name = "default"
    summary = "Salience from named signals, decaying by a half-life for each type."
    traits = ("half-lives",)
    can_fade = True
    words_read = (
        *("explicit", "procedure", "activity", "authority", "sources"),
        pl.col("derived_from").list.head(0),  # only whether it is given
        *("access_count", "access_count_origin", "undated_uses"),
        *(
            f"{signal}_{part}"
            for signal in ("explicit", "type", "activity", "authority")
            for part in ("origin", "rule", "words")
        ),
    )

    def prepare(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        lifespan = pl.col("type").str.to_lowercase()
        sources = pl.col("derived_from").list.n_unique().fill_null(0)
        return state.with_columns(sources=sources, lifespan=lifespan, procedure=lifespan == "procedural")

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        inputs = {
            "base": pl.lit(1.0),
            "explicit": pl.col("explicit"),
            "corroboration": pl.col("sources"),
            "use": pl.col("access_count"),
            "procedure": pl.col("procedure"),
            "activity": pl.col("activity"),
            "hearsay": pl.col("authority") < HEARSAY_BELOW,
        }
        terms = {name: weighted(value, getattr(policy.salience, name)) for name, value in inputs.items()}
        half_lives = pl.col("age_days") / pl.col("half_life_days") - pl.col("access_count")
        decay = pl.when("pinned").then(1.0).otherwise(0.5 ** half_lives.clip(lower_bound=0).fill_null(0))
        return (
            clamped(state, terms)
            .with_columns(half_life_days=_half_life_days(policy))
            .with_columns(strength=pl.col("salience") * decay)
            .with_columns(sort_key=pl.col("strength").round(DECIMALS))
            .with_columns(faded=pl.col("sort_key") < round(policy.tiers.long_term, DECIMALS))
        )

    def word_decay(self, row: Row, policy: Policy) -> TermLabel:
        if row["pinned"]:
            return TermLabel("pinned, so no decay")
        if row["age_days"] is None:
            return TermLabel("no date, so no decay", "absent")
        label, half_life = "its type never decays", row["half_life_days"]
        if half_life < math.inf:
            label = f"{whole_days(row['age_days'])} old, half-life {half_life:,g}"
            if row["access_count"]:
                label += f", offset by {count(row['access_count'], 'use')}"
        return _signal(row, "type", label, label) if row["type_origin"] == "inferred" else TermLabel(label)

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        hearsay = "hearsay" if row["authority"] < HEARSAY_BELOW else "first-hand"
        procedure = "a procedure" if row["procedure"] else "not a procedure"
        activity = "a finished task" if row["activity"] else "not a task"
        shared = request_and_use(row)
        return {
            "base": TermLabel("base"),
            "explicit": shared["explicit"],
            "corroboration": TermLabel("corroboration", "absent")
            if row["derived_from"] is None
            else TermLabel(count(row["sources"], "source")),
            "use": shared["use"],
            "procedure": _signal(row, "type", procedure, "procedure"),
            "activity": _signal(row, "activity", activity, "activity"),
            "hearsay": _signal(row, "authority", hearsay, "hearsay"),
            **CLAMP,
        }

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        notices = []
        if undated := live["clock"].null_count():
            opening, mend = "No date, and so no decay: ", ". Give created_at to let them age."
            notices.append(tallied("undated", opening, Counted(undated, "live memory"), mend))
        if unknown := frozenset(live["lifespan"].unique()).difference(policy.half_life_days):
            effect = f", so they decay as {DEFAULT_TYPE}. Add them under [half_life_days]."
            notices.append(
                tallied("unknown-type", "The policy has no half-life for type ", Named(unknown), effect)
            )
        return notices

    def fading(self, policy: Policy) -> Fading:
        if not (floor := policy.tiers.long_term):
            return Fading()
        salience = pl.col("salience").round(DECIMALS)
        half_lives = (salience / floor).log(2) + pl.col("access_count")
        lasts = (half_lives * pl.col("half_life_days")).round(6).floor() + 1
        return Fading(pl.when(salience < round(floor, DECIMALS)).then(0).otherwise(lasts), floor)
