"""What each memory looks like on the as-of date: the input of every policy.

A state frame has the record's columns, with events applied and absent signals filled in, and:

| Column | Meaning |
|---|---|
| `row` | The memory's index in `Store.records`. |
| `as_of` | The date for its scope; null in a store without times. |
| `clock`, `age_days` | Its creation or last confirmation, and the days since; null if undated. |
| `retired` | `future`, `deleted`, `superseded` or `expired`; null while it is live. |
| `used_at` | The times of its dated uses, oldest first; null if it has none. |
| `undated_uses` | The part of `access_count` that has no dates, and so counts on every date. |
| `<signal>_origin` | `given`, `inferred` or `absent`, for the signals in `WHEN_ABSENT` and `access_count`. |
| `<signal>_rule`, `<signal>_words` | For an inferred signal, the rule and the words that it matched. |
"""

import polars as pl

from whyforget.model.record import ESTIMATED, IDENTITY, ORIGIN, TIME, WHEN_ABSENT
from whyforget.model.times import SECONDS_PER_DAY

_AS_OF = pl.col("as_of")
_GIVEN, _INFERRED, _ABSENT = (pl.lit(origin, ORIGIN) for origin in ORIGIN.categories)


def days_since(moment: pl.Expr) -> pl.Expr:
    return (_AS_OF - moment).dt.total_microseconds() / (SECONDS_PER_DAY * 1e6)


def derive_state(memories: pl.DataFrame, events: pl.DataFrame, *, uses_logged: bool) -> pl.DataFrame:
    """Turn records, with their `row`, `as_of` and any inferred columns, into a state frame."""
    is_counted = pl.col("access_count").is_not_null() | uses_logged
    state = memories.with_columns(
        *_signals(memories.columns),
        content=_content_then() if memories["rewordings"].is_not_null().any() else pl.col("content"),
        confirmed_at=_if_past("confirmed_at"),
        last_used_at=_if_past("last_used_at"),
        access_count=pl.col("access_count").fill_null(0),
        undated_uses=pl.col("access_count").fill_null(0),
        access_count_origin=pl.when(is_counted).then(_GIVEN).otherwise(_ABSENT),
        pinned=pl.col("pinned").fill_null(False),
        used_at=pl.lit(None, pl.List(TIME)),
    )
    if not events.is_empty():
        state = _apply(events, state)
    clock = pl.max_horizontal("created_at", "confirmed_at")
    return state.with_columns(clock=clock, age_days=days_since(clock), retired=_retired(state))


def _if_past(column: str) -> pl.Expr:
    return pl.when(pl.col(column) <= _AS_OF).then(pl.col(column))


def _signals(columns: list[str]) -> list[pl.Expr]:
    signals = []
    for signal, assumed in WHEN_ABSENT.items():
        given, inferred = pl.col(signal), pl.col(f"{signal}_inferred")
        if f"{signal}_inferred" not in columns:
            inferred = pl.lit(None)
            signals += [pl.lit(None, pl.String).alias(f"{signal}_{part}") for part in ("rule", "words")]
        origin = pl.when(given.is_not_null()).then(_GIVEN).when(inferred.is_not_null()).then(_INFERRED)
        signals.append(pl.coalesce(given, inferred, pl.lit(assumed)).alias(signal))
        signals.append(origin.otherwise(_ABSENT).alias(f"{signal}_origin"))
    return signals


def _content_then() -> pl.Expr:
    """The text that stood on the as-of date: the first one replaced after it, else today's."""
    earlier = pl.col("rewordings")
    replaced_at = earlier.list.eval(pl.element().struct["replaced_at"].to_physical().fill_null(-(2**62)))
    replaced = (replaced_at - _AS_OF.to_physical().fill_null(2**61)).list.eval(pl.element() <= 0).list.sum()
    return pl.coalesce(earlier.list.get(replaced, null_on_oob=True).struct.field("content"), "content")


def _apply(events: pl.DataFrame, state: pl.DataFrame) -> pl.DataFrame:
    kind, at, value = pl.col("kind"), pl.col("at"), pl.col("value")
    effects = (
        events.join(state.select(*IDENTITY, "row", "as_of"), on=IDENTITY, maintain_order="left")
        .with_columns(at.fill_null(_AS_OF))
        .filter((at <= _AS_OF).fill_null(True))
        .sort("at", maintain_order=True)
        .group_by("row")
        .agg(
            _uses=(kind == "use").sum(),
            _guessed=((kind == "use") & (value == ESTIMATED)).any(),
            _used_at=at.filter(kind == "use").drop_nulls(),
            _confirmed_at=at.filter(kind == "confirm").max(),
            _pinned=(kind == "pin").filter(kind.is_in(["pin", "unpin"])).last(),
            _type=value.filter(kind == "retype").last(),
            _successor=value.filter(kind == "supersede").last(),
            _superseded=(kind == "supersede").any(),
            _superseded_at=at.filter(kind == "supersede").min(),
        )
    )
    use_origin = pl.when("_guessed").then(_INFERRED).when(pl.col("_uses") > 0).then(_GIVEN)
    return (
        state.join(effects, on="row", how="left", maintain_order="left")
        .with_columns(
            access_count=pl.col("access_count") + pl.col("_uses").fill_null(0),
            access_count_origin=use_origin.otherwise("access_count_origin"),
            last_used_at=pl.max_horizontal("last_used_at", pl.col("_used_at").list.last()),
            used_at=pl.when(pl.col("_used_at").list.len() > 0).then("_used_at"),
            confirmed_at=pl.max_horizontal("confirmed_at", "_confirmed_at"),
            pinned=pl.coalesce("_pinned", "pinned"),
            type=pl.coalesce("_type", "type"),
            type_origin=pl.when(pl.col("_type").is_null()).then("type_origin").otherwise(_GIVEN),
            superseded_by=pl.coalesce("_successor", "superseded_by"),
            invalid_at=pl.min_horizontal("invalid_at", "_superseded_at"),
            retired_as=pl.coalesce("retired_as", pl.when("_superseded").then(pl.lit("superseded"))),
        )
        .drop(effects.columns[1:])
    )


def _retired(state: pl.DataFrame) -> pl.Expr:
    def by_as_of(status: str, dated: pl.Expr) -> pl.Expr:
        return pl.coalesce(dated <= _AS_OF, pl.col("retired_as") == status, False)

    superseded_at = pl.coalesce("invalid_at", pl.lit(_successors_creation(state)))
    has_successor = pl.col("superseded_by").is_not_null()
    return (
        pl.when(pl.col("created_at") > _AS_OF)
        .then(pl.lit("future"))
        .when(by_as_of("deleted", pl.col("deleted_at")))
        .then(pl.lit("deleted"))
        .when(by_as_of("superseded", superseded_at) | (has_successor & (superseded_at <= _AS_OF).is_null()))
        .then(pl.lit("superseded"))
        .when(by_as_of("expired", pl.col("expires_at")))
        .then(pl.lit("expired"))
    )


def _successors_creation(state: pl.DataFrame) -> pl.Series | None:
    if state["superseded_by"].is_null().all():
        return None
    keys, successors = ["scope", "superseded_by"], state.select("scope", "created_at", superseded_by="id")
    return state[keys].join(successors, keys, "left", maintain_order="left")["created_at"]
