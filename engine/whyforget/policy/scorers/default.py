"""The default policy: salience from named signals, decaying by a half-life for each type.

salience = clamp(sum of terms, 0, 1)
strength = salience × 0.5 ^ max(0, age ÷ half-life − uses)
"""

import math
from typing import cast

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy, Salience
from whyforget.model.record import DEFAULT_TYPE, HEARSAY_BELOW
from whyforget.model.text import count, join_and, quote
from whyforget.policy.scorer import DECIMALS, TERM, Row, Scorer, Wording


def _prepare(state: pl.DataFrame, _: Policy) -> pl.DataFrame:
    """`lifespan` is the type in lower case. A store has few, so each is looked at once."""
    spellings = state["type"].unique().sort()
    names = spellings.str.to_lowercase()
    lifespans = names.cast(pl.Enum(names.unique(maintain_order=True)))
    return state.with_columns(
        sources=pl.col("derived_from").list.n_unique().fill_null(0),
        procedure=pl.col("type").is_in(spellings.filter(names == "procedural").implode()),
        lifespan=lifespans.gather(state["type"].cast(pl.Enum(spellings)).to_physical()),
    )


def _half_life_days(lifespan: pl.Series, policy: Policy) -> pl.Series:
    """Infinite for a type that never fades."""
    days = {
        name: math.inf if life == "never" else float(life) for name, life in policy.half_life_days.items()
    }
    names = cast(pl.Enum, lifespan.dtype).categories
    by_name = names.replace_strict(days, default=days[DEFAULT_TYPE], return_dtype=pl.Float64)
    return by_name.gather(lifespan.to_physical())


def weighted(value: pl.Expr, weight: float) -> pl.Expr:
    # Taken from 0, so that it is never −0.0.
    return 0.0 - value.cast(pl.Float64) * -weight


def _salience(state: pl.DataFrame, weights: Salience) -> pl.DataFrame:
    inputs = {
        "base": pl.lit(1.0),
        "explicit": pl.col("explicit"),
        "corroboration": pl.col("sources"),
        "use": pl.col("access_count"),
        "procedure": pl.col("procedure"),
        "activity": pl.col("activity"),
        "hearsay": pl.col("authority") < HEARSAY_BELOW,
    }
    terms = {TERM + name: weighted(value, getattr(weights, name)) for name, value in inputs.items()}
    total = pl.col("salience")  # until it is clamped
    return (
        state.lazy()
        .with_columns(**terms)
        .with_columns(salience=pl.sum_horizontal(*terms).round(DECIMALS))
        .with_columns((total.clip(0, 1) - total).alias(TERM + "clamp"), salience=total.clip(0, 1))
        .collect(engine="in-memory")
    )


def _score(state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    half_lives = (pl.col("age_days") / pl.col("half_life_days") - pl.col("access_count")).clip(lower_bound=0)
    decay = pl.when("pinned").then(1.0).otherwise(0.5 ** half_lives.fill_null(0))
    return (
        state.lazy()
        .with_columns(half_life_days=_half_life_days(state["lifespan"], policy))
        .with_columns(strength=pl.col("salience") * decay)
        .with_columns(sort_key=pl.col("strength").round(DECIMALS))
        .with_columns(faded=pl.col("sort_key") < round(policy.tiers.long_term, DECIMALS))
        .collect(engine="in-memory")
    )


def _signal(row: Row, signal: str, label: str, absent: str) -> Wording:
    origin = row[f"{signal}_origin"]
    if origin == "inferred":
        return Wording(label, origin, f"rule {row[f'{signal}_rule']} matched {quote(row[f'{signal}_words'])}")
    return Wording(absent if origin == "absent" else label, origin)


def _decay(row: Row) -> Wording:
    if row["pinned"]:
        return Wording("pinned, so no decay")
    if row["age_days"] is None:
        return Wording("no date, so no decay", "absent")
    if math.isinf(row["half_life_days"]):
        label = "its type never fades"
    else:
        label = f"{count(max(0, round(row['age_days'])), 'day')} old, half-life {row['half_life_days']:,g}"
    return _signal(row, "type", label, label) if row["type_origin"] == "inferred" else Wording(label)


def request_and_use(row: Row) -> dict[str, Wording]:
    uses = f"used {count(row['access_count'], 'time')}" if row["access_count"] else "never used"
    undated = f"{count(row['undated_uses'], 'use')} undated, so counted on every date"
    asked = "asked to remember" if row["explicit"] else "not asked to remember"
    return {
        "explicit": _signal(row, "explicit", asked, "explicit"),
        "use": Wording("use", "absent")
        if row["access_count_origin"] == "absent"
        else Wording(uses, "given", undated if row["undated_uses"] else ""),
    }


def _word(row: Row, _: Policy) -> dict[str, Wording]:
    hearsay = row["authority"] < HEARSAY_BELOW
    procedure = row["procedure"]
    shared = request_and_use(row)
    return {
        "base": Wording("base"),
        "explicit": shared["explicit"],
        "corroboration": Wording("corroboration", "absent")
        if row["derived_from"] is None
        else Wording(count(row["sources"], "source")),
        "use": shared["use"],
        "procedure": _signal(row, "type", "a procedure" if procedure else "not a procedure", "procedure"),
        "activity": _signal(
            row, "activity", "a finished task" if row["activity"] else "not a task", "activity"
        ),
        "hearsay": _signal(row, "authority", "hearsay" if hearsay else "first-hand", "hearsay"),
        "clamp": Wording("clamp to 0–1"),
        "decay": _decay(row),
    }


def _notices(live: pl.DataFrame, policy: Policy) -> list[Notice]:
    notices = []
    if undated := live["clock"].null_count():
        message = (
            f"No date, and so no fading: {count(undated, 'live memory')}. Give created_at to let them age."
        )
        notices.append(Notice("undated", message))
    types = sorted(live["lifespan"].unique())
    if unknown := [quote(name) for name in types if name not in policy.half_life_days]:
        names = join_and(unknown[:5] + ([f"{len(unknown) - 5} more"] if len(unknown) > 5 else []))
        message = f"The policy has no half-life for type {names}, so they fade as {DEFAULT_TYPE}."
        notices.append(Notice("unknown-type", f"{message} Add them under [half_life_days]."))
    return notices


SCORER = Scorer(
    name="default",
    summary="Salience from named signals, fading by a half-life for each type.",
    score=_score,
    word=_word,
    prepare=_prepare,
    apply_weights=_salience,
    floor=lambda policy: policy.tiers.long_term,
    notices=_notices,
)
