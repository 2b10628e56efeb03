"""Reading the ledger: as a log for people, and as events for the engine."""

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit import withdrawals
from whyforget.audit.following import Following
from whyforget.audit.tables import DETAILS, LEDGER, MEMORY_KEYS, StoreRow
from whyforget.model.events import EVENT
from whyforget.model.marks import MARKS
from whyforget.model.record import TIME

ACTIONS = ("use", "confirm", "pin", "unpin", "retype", "supersede")
DECISIONS = ("kept", "evicted", "faded", "retired")

_TEXT = ("effective_at", "was", "status", "unit", "policy", "value", "successor", "verdict")
_FACTS = pl.Struct(
    {
        **dict.fromkeys(_TEXT, pl.String),
        **dict.fromkeys(("rank", "cap", "policy_version", "exam_version", "users", "undoes"), pl.Int64),
        "snapshot": pl.Int64,
        "found": pl.Boolean,
        **dict.fromkeys(("salience", "strength"), pl.Float64),
        "terms": pl.List(pl.Struct({"signal": pl.String, "value": pl.Float64})),
    }
)
_WORDS = pl.Struct({"reason": pl.String, "labels": pl.List(pl.String)})
_STORED = ("kind", "at", "actor", "hash", "scope", "id", "facts", "words")


def _time(column: str) -> pl.Expr:
    return pl.col(column).str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_zone="UTC", strict=False).cast(TIME)


def _entries(connection: Connection, store: StoreRow, *only: sa.ColumnElement[bool]) -> pl.DataFrame:
    shown = (LEDGER.c[name] for name in ("seq", "kind", "at", "actor", "hash"))
    rows = connection.execute(
        sa.select(*shown, MEMORY_KEYS.c.scope, MEMORY_KEYS.c.memory_id, LEDGER.c.facts, DETAILS.c.words)
        .select_from(LEDGER)
        .outerjoin(DETAILS, DETAILS.c.seq == LEDGER.c.seq)
        .outerjoin(MEMORY_KEYS, MEMORY_KEYS.c.key == LEDGER.c.memory_key)
        .where(LEDGER.c.store_key == store.key, *only)
        .order_by(LEDGER.c.seq)
    )
    stored = pl.DataFrame(
        list(map(tuple, rows)), {"seq": pl.Int64, **dict.fromkeys(_STORED, pl.String)}, orient="row"
    )
    entries = stored.with_columns(
        pl.col("facts").str.json_decode(_FACTS), pl.col("words").str.json_decode(_WORDS)
    )
    entries = entries.unnest("facts", "words")
    keys = entries["successor"].drop_nulls().to_list()
    named = connection.execute(
        sa.select(MEMORY_KEYS.c.key, MEMORY_KEYS.c.memory_id).where(MEMORY_KEYS.c.key.in_(keys))
    )
    successor = pl.col("successor").replace({row.key: row.memory_id for row in named})
    return entries.with_columns(
        _time("at"),
        _time("effective_at"),
        pl.col("reason").fill_null(""),
        value=pl.coalesce(successor, "value", pl.col("undoes").cast(pl.String)),
        undone=pl.col("seq").is_in(entries["undoes"].drop_nulls().implode()),
    )


def log(
    connection: Connection, store: StoreRow, scope: str | None, id: str | None, following: Following
) -> pl.DataFrame:
    """Entries about the whole store, such as imports, are left out when one memory is asked for."""
    only = [] if id is None or following.ids else [MEMORY_KEYS.c.memory_id == id]
    only += [] if scope is None else [(MEMORY_KEYS.c.scope == scope) | LEDGER.c.memory_key.is_(None)]
    decided = pl.col("kind").is_in(DECISIONS)
    void = connection.scalars(sa.select(LEDGER.c.seq).where(withdrawals.passes(connection, store))).all()
    void_decision = decided & pl.col("seq").is_in(void)
    gone = pl.col("snapshot").is_in(withdrawals.withdrawn(connection, store))
    entries = following.entries(_entries(connection, store, *only)).with_columns(
        undone=pl.col("undone") | void_decision,
        withdrawn=void_decision | (pl.col("kind").is_in(["import", "apply"]) & gone).fill_null(False),
    )
    entries = entries if id is None else entries.filter(id=id)
    term = pl.col("terms")
    labelled = (
        entries.select("seq", "terms", "labels", place=pl.int_ranges(term.list.len()))
        .drop_nulls("terms")
        .explode("terms", "place")
        .select("seq", term.struct.with_fields(label=pl.col("labels").list.get("place", null_on_oob=True)))
        .group_by("seq")
        .agg(terms="[" + term.struct.json_encode().str.join(",") + "]")
    )
    first = ("seq", "kind", "at", "actor", "scope", "id", "reason", "undone")
    entries = entries.drop("terms", "labels", "successor", "undoes").join(
        labelled, "seq", "left", maintain_order="left"
    )
    return entries.select(*first, pl.exclude(*first, "hash"), "hash")


def events(
    connection: Connection, store: StoreRow, before: int | None, following: Following | None
) -> pl.DataFrame:
    """The actions that stand, optionally as they stood before an entry."""
    only = [LEDGER.c.kind.in_([*ACTIONS, "undo"]), *([] if before is None else [LEDGER.c.seq < before])]
    standing = _entries(connection, store, *only).filter(pl.col("kind") != "undo", ~pl.col("undone"))
    standing = following.entries(standing) if following else standing
    return standing.with_columns(at="effective_at").select(list(EVENT))


def policy_version(connection: Connection, store: StoreRow) -> int | None:
    """That of the last pass, save or sign-off that was not undone."""
    entries = _entries(connection, store, LEDGER.c.kind.in_(["apply", "save", "sign-off", "undo"]))
    versions = entries.filter(~pl.col("undone"))["policy_version"].drop_nulls()
    return int(versions[-1]) if len(versions) else None


def statuses(connection: Connection, store: StoreRow, following: Following) -> pl.DataFrame:
    """Each memory's last recorded status, as `was`."""
    decided = LEDGER.c.kind.in_(DECISIONS) & ~withdrawals.passes(connection, store)
    newest = sa.select(sa.func.max(LEDGER.c.seq)).where(decided).group_by(LEDGER.c.memory_key)
    # Where ids do not last, a memory's last decision need not be the last under its key.
    only = decided if following.ids else LEDGER.c.seq.in_(newest.correlate(None))
    entries = following.entries(_entries(connection, store, only))
    return entries.unique(["scope", "id"], keep="last").select("scope", "id", was="status")


def marks(connection: Connection, store: StoreRow) -> pl.DataFrame:
    """Each memory's last entry about its mark, as `mark`, and whether a restore of it was `asked` since."""
    newest = (
        sa.select(sa.func.max(LEDGER.c.seq)).where(LEDGER.c.kind.in_(MARKS)).group_by(LEDGER.c.memory_key)
    )
    last = _entries(connection, store, LEDGER.c.seq.in_(newest.correlate(None)))
    restores = _entries(connection, store, LEDGER.c.kind == "restore")
    of_one = restores.group_by("scope", "id").agg(asked=pl.col("seq").max())
    of_all = restores.filter(pl.col("id").is_null())["seq"].max()
    return last.join(of_one, ["scope", "id"], "left").select(
        "scope", "id", mark="kind", asked=pl.max_horizontal("asked", pl.lit(of_all or 0)) > pl.col("seq")
    )
