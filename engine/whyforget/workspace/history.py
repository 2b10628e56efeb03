"""Reading the ledger for the engine: actions, statuses and marks."""

from collections.abc import Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.record import EVENT, IDENTITY, MARKS, TIME
from whyforget.workspace import withdrawals
from whyforget.workspace.following import Following
from whyforget.workspace.ledger import PAGE
from whyforget.workspace.tables import DETAILS, LEDGER, MEMORY_KEYS, StoreRow

ACTIONS = ("use", "confirm", "pin", "unpin", "retype", "supersede")
DECISIONS = ("kept", "evicted", "faded", "retired")

_TEXT = ("effective_at", "was", "status", "unit", "policy", "value", "successor", "verdict")
_FACTS = pl.Struct(
    {
        **dict.fromkeys(_TEXT, pl.String),
        **dict.fromkeys(("rank", "cap", "policy_version", "exam_version", "users", "undoes"), pl.Int64),
        "snapshot": pl.Int64,
        "found": pl.Boolean,
        "one_user": pl.Boolean,
        "searches": pl.Int64,
        "served": pl.Float64,
        **dict.fromkeys(("salience", "strength"), pl.Float64),
        "terms": pl.List(pl.Struct({"signal": pl.String, "value": pl.Float64})),
    }
)
_WORDS = pl.Struct({"reason": pl.String, "labels": pl.List(pl.String)})
_STORED = ("kind", "at", "actor", "hash", "scope", "id", "facts", "words")


def _time(column: str) -> pl.Expr:
    return pl.col(column).str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_zone="UTC", strict=False).cast(TIME)


def _frame(rows: sa.Result[Any], texts: Sequence[str]) -> pl.DataFrame:
    schema = {"seq": pl.Int64, **dict.fromkeys(texts, pl.String)}
    parts = (
        pl.DataFrame(list(zip(*part, strict=True)), schema, orient="col") for part in rows.partitions(PAGE)
    )
    return pl.concat([pl.DataFrame(schema=schema), *parts])


def entries(connection: Connection, *only: sa.ColumnElement[bool]) -> pl.DataFrame:
    """With their facts and words as columns, oldest first."""
    shown = (LEDGER.c[name] for name in ("seq", "kind", "at", "actor", "hash"))
    rows = connection.execute(
        sa.select(*shown, MEMORY_KEYS.c.scope, MEMORY_KEYS.c.memory_id, LEDGER.c.facts, DETAILS.c.words)
        .select_from(LEDGER)
        .outerjoin(DETAILS, DETAILS.c.seq == LEDGER.c.seq)
        .outerjoin(MEMORY_KEYS, MEMORY_KEYS.c.key == LEDGER.c.memory_key)
        .where(*only)
    )
    stored = _frame(rows, _STORED).sort("seq")
    found = stored.with_columns(
        pl.col("facts").str.json_decode(_FACTS), pl.col("words").str.json_decode(_WORDS)
    ).unnest("facts", "words")
    keys = found["successor"].drop_nulls().to_list()
    named = connection.execute(
        sa.select(MEMORY_KEYS.c.key, MEMORY_KEYS.c.memory_id).where(MEMORY_KEYS.c.key.in_(keys))
    )
    successor = pl.col("successor").replace({row.key: row.memory_id for row in named})
    return found.with_columns(
        _time("at"),
        _time("effective_at"),
        pl.col("reason").fill_null(""),
        value=pl.coalesce(successor, "value", pl.col("undoes").cast(pl.String)),
    )


def _of_kinds(connection: Connection, store: StoreRow, *kinds: str) -> pl.DataFrame:
    return entries(connection, LEDGER.c.store_key == store.key, LEDGER.c.kind.in_(kinds))


_STANDS = (pl.col("kind") != "undo") & ~pl.col("seq").is_in(pl.col("undoes").drop_nulls().implode())


def events(
    connection: Connection, store: StoreRow, before: int | None, following: Following | None
) -> pl.DataFrame:
    """The actions that stand, optionally as they stood before an entry."""
    actions = _of_kinds(connection, store, *ACTIONS, "undo")
    valid = (actions if before is None else actions.filter(pl.col("seq") < before)).filter(_STANDS)
    valid = following.entries(valid) if following else valid
    return valid.with_columns(at="effective_at").select(list(EVENT))


def policy_version(connection: Connection, store: StoreRow) -> int | None:
    """That of the last pass over every user, save or sign-off that was not undone."""
    settings = _of_kinds(connection, store, "apply", "save", "sign-off", "undo")
    versions = settings.filter(_STANDS, pl.col("one_user").is_null())["policy_version"].drop_nulls()
    return int(versions[-1]) if len(versions) else None


def outline(connection: Connection, *only: sa.ColumnElement[bool]) -> pl.DataFrame:
    """Only the `seq`, `kind`, `scope` and `id` of entries about memories, oldest first."""
    query = sa.select(LEDGER.c.seq, LEDGER.c.kind, MEMORY_KEYS.c.scope, MEMORY_KEYS.c.memory_id)
    query = query.join(MEMORY_KEYS, MEMORY_KEYS.c.key == LEDGER.c.memory_key).where(*only)
    return _frame(connection.execute(query), ("kind", "scope", "id")).sort("seq")


def _newest(store: StoreRow, *only: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """Picks the last such entry under each memory's key."""
    newest = sa.select(sa.func.max(LEDGER.c.seq)).where(LEDGER.c.store_key == store.key, *only)
    return LEDGER.c.seq.in_(newest.group_by(LEDGER.c.memory_key).correlate(None))


def statuses(connection: Connection, store: StoreRow, following: Following) -> pl.DataFrame:
    """Each memory's last recorded status, as `was`."""
    decided = LEDGER.c.kind.in_(DECISIONS) & ~withdrawals.passes(connection, store)
    # Where ids do not last, a memory's last decision need not be the last under its key.
    only = decided & (LEDGER.c.store_key == store.key) if following.ids else _newest(store, decided)
    last = following.entries(outline(connection, only)).unique(IDENTITY, keep="last")
    retired = _of_kinds(connection, store, "retired")
    last = last.join(retired.select("seq", "status"), "seq", "left")
    return last.select(*IDENTITY, was=pl.coalesce("status", "kind"))


def marks(connection: Connection, store: StoreRow) -> pl.DataFrame:
    """Each memory's last entry about its mark, as `mark`, and whether a restore of it was `asked` since."""
    last = outline(connection, _newest(store, LEDGER.c.kind.in_(MARKS)))
    restores = _of_kinds(connection, store, "restore")
    of_one = restores.group_by("scope", "id").agg(asked=pl.col("seq").max())
    of_all = restores.filter(pl.col("id").is_null())["seq"].max()
    return last.join(of_one, ["scope", "id"], "left").select(
        "scope", "id", mark="kind", asked=pl.max_horizontal("asked", pl.lit(of_all or 0)) > pl.col("seq")
    )
