"""Reading the ledger: actions, statuses and marks for the engine, and pages of entries for people."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.errors import InputError
from whyforget.model.record import EVENT, IDENTITY, MARKS, TIME
from whyforget.model.text import ranges
from whyforget.policy.plan import LIVE_STATUSES
from whyforget.workspace import withdrawals
from whyforget.workspace import withdrawals as prunings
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


def read_entries(connection: Connection, *only: sa.ColumnElement[bool]) -> pl.DataFrame:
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
    return read_entries(connection, LEDGER.c.store_key == store.key, LEDGER.c.kind.in_(kinds))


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


def _among(seqs: Sequence[int]) -> sa.ColumnElement[bool]:
    """Written out, since a statement takes only so many parameters."""
    return LEDGER.c.seq.in_(sa.bindparam(None, list(seqs), sa.Integer, expanding=True, literal_execute=True))


@dataclass(frozen=True)
class Entries:
    """Some of a store's entries, within one reading. Those about the whole store are not one `id`'s."""

    connection: Connection
    store: StoreRow
    following: Following
    scope: str | None = None
    id: str | None = None
    kinds: Collection[str] | None = None
    with_reason: bool = False

    @cached_property
    def _chosen(self) -> list[sa.ColumnElement[bool]]:
        keys = sa.select(MEMORY_KEYS.c.key).filter_by(store_key=self.store.key).correlate(None)
        keys = keys if self.scope is None else keys.filter_by(scope=self.scope)
        chosen = [LEDGER.c.store_key == self.store.key]
        if self.id is not None:
            keys = keys.where(MEMORY_KEYS.c.memory_id.in_(self.following.stored_ids(self.id)))
            named = outline(self.connection, LEDGER.c.memory_key.in_(keys))
            chosen = [_among(self.following.entries(named).filter(id=self.id)["seq"].to_list())]
        elif self.scope is not None:
            chosen.append(LEDGER.c.memory_key.in_(keys) | LEDGER.c.memory_key.is_(None))
        if self.kinds is not None:
            chosen.append(LEDGER.c.kind.in_([self.kinds] if isinstance(self.kinds, str) else self.kinds))
        if self.with_reason:
            # A decision's words are its labels; and a reason is written first.
            given = sa.exists().where(DETAILS.c.seq == LEDGER.c.seq, DETAILS.c.words.startswith('{"reason"'))
            chosen += [LEDGER.c.kind.not_in(DECISIONS), given]
        return chosen

    def count(self) -> int:
        return (
            self.connection.scalar(sa.select(sa.func.count()).select_from(LEDGER).where(*self._chosen)) or 0
        )

    def names_several_scopes(self) -> bool:
        scopes = sa.select(MEMORY_KEYS.c.scope).join(LEDGER, LEDGER.c.memory_key == MEMORY_KEYS.c.key)
        return len(self.connection.execute(scopes.where(*self._chosen).distinct().limit(2)).all()) > 1

    def pages(self, last: int | None = None) -> list[pl.Series]:
        """The numbers of the entries, or of the `last` so many, oldest first. There is always a page."""
        query = sa.select(LEDGER.c.seq).where(*self._chosen)
        if last is not None:
            if last < 0:
                raise InputError("`last`", f"{last} is not a number of entries", "Give 0 or more")
            query = query.order_by(LEDGER.c.seq.desc()).limit(last)
        seqs = pl.Series("seq", iter(self.connection.scalars(query)), pl.Int64).sort()
        return [seqs.slice(start, PAGE) for start in range(0, len(seqs) or 1, PAGE)]

    def read(self, seqs: pl.Series) -> pl.DataFrame:
        """The entries with these numbers."""
        entries = self._flagged(read_entries(self.connection, _among(seqs.to_list())))
        gone = pl.col("snapshot").is_in(withdrawals.withdrawn(self.connection, self.store))
        set_aside = (pl.col("kind").is_in(["import", "apply"]) & gone).fill_null(False)
        term = pl.col("terms")
        labelled = (
            entries.select("seq", "terms", "labels", place=pl.int_ranges(term.list.len()))
            .drop_nulls("terms")
            .explode("terms", "place")
            .select(
                "seq", term.struct.with_fields(label=pl.col("labels").list.get("place", null_on_oob=True))
            )
            .group_by("seq")
            .agg(terms="[" + term.struct.json_encode().str.join(",") + "]")
        )
        first = ("seq", "kind", "at", "actor", "scope", "id", "reason", "undone")
        entries = self._with_prunings(entries.with_columns(withdrawn=pl.col("withdrawn") | set_aside))
        entries = entries.drop("terms", "labels", "successor", "undoes").join(
            labelled, "seq", "left", maintain_order="left"
        )
        return entries.select(*first, pl.exclude(*first, "hash"), "hash")

    def _with_prunings(self, entries: pl.DataFrame) -> pl.DataFrame:
        """With whether an import's or a pass's snapshot was `pruned`. A pruning's `value` lists them."""
        acts = prunings.pruned(self.connection, self.store.key)
        named = {
            seq: ranges([n for n in acts if acts[n].seq == seq]) for seq in {a.seq for a in acts.values()}
        }
        gone = pl.col("kind").is_in(["import", "apply"]) & pl.col("snapshot").is_in(list(acts))
        return entries.with_columns(
            pruned=gone.fill_null(False),
            value=pl.col("seq").replace_strict(named, default=pl.col("value"), return_dtype=pl.String),
        )

    def repeated_decisions(self, times: int) -> pl.DataFrame:
        """In outline, with `undone`: at least those of the memories that were decided so many `times`."""
        decided = [*self._chosen, LEDGER.c.kind.in_(LIVE_STATUSES)]
        if not self.following.ids:
            often = sa.select(LEDGER.c.memory_key).where(*decided).group_by(LEDGER.c.memory_key)
            decided.append(LEDGER.c.memory_key.in_(often.having(sa.func.count() >= times).correlate(None)))
        return self._flagged(outline(self.connection, *decided)).select("seq", "kind", *IDENTITY, "undone")

    def _flagged(self, entries: pl.DataFrame) -> pl.DataFrame:
        """With ids that follow their memories, `undone`, and whether a decision's pass was `withdrawn`."""
        undoing = withdrawals.facts_of(self.connection, self.store, "undo").values()
        undone = pl.Series([facts.get("undoes") for facts in undoing], dtype=pl.Int64).drop_nulls()
        spans = withdrawals.spans(self.connection, self.store)
        within = pl.any_horizontal(False, *(pl.col("seq").is_between(*span) for span in spans))
        void = pl.col("kind").is_in(DECISIONS) & within
        return self.following.entries(entries).with_columns(
            undone=pl.col("seq").is_in(undone.implode()) | void, withdrawn=void
        )


FEWEST_CROSSINGS = 2


def flapping(log: pl.DataFrame) -> pl.DataFrame:
    """Those that crossed the line at least twice: `scope`, `id`, `crossings` and `statuses`, most first.

    Going from evicted to faded crosses nothing, and a decision that was undone does not count.
    """
    kept = pl.col("kind") == "kept"
    return (
        log.filter(pl.col("kind").is_in(LIVE_STATUSES), ~pl.col("undone"), pl.col("id").is_not_null())
        .sort("seq")
        .group_by(IDENTITY)
        .agg(crossings=(kept != kept.shift()).sum(), statuses=pl.col("kind"))
        .filter(pl.col("crossings") >= FEWEST_CROSSINGS)
        .sort("crossings", *IDENTITY, descending=[True, False, False])
    )
