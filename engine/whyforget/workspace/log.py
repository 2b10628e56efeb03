"""Reading the ledger for people. The database chooses and counts, and only the chosen entries are read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.model.errors import InputError
from whyforget.model.record import IDENTITY
from whyforget.model.text import ranges
from whyforget.policy.plan import LIVE_STATUSES
from whyforget.workspace import history, withdrawals
from whyforget.workspace import withdrawals as prunings
from whyforget.workspace.following import Following
from whyforget.workspace.ledger import PAGE
from whyforget.workspace.tables import DETAILS, LEDGER, MEMORY_KEYS, StoreRow


def _among(seqs: Sequence[int]) -> sa.ColumnElement[bool]:
    """Written out, since a statement takes only so many parameters."""
    return LEDGER.c.seq.in_(sa.bindparam(None, list(seqs), sa.Integer, expanding=True, literal_execute=True))


@dataclass(frozen=True)
class Log:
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
            named = history.outline(self.connection, LEDGER.c.memory_key.in_(keys))
            chosen = [_among(self.following.entries(named).filter(id=self.id)["seq"].to_list())]
        elif self.scope is not None:
            chosen.append(LEDGER.c.memory_key.in_(keys) | LEDGER.c.memory_key.is_(None))
        if self.kinds is not None:
            chosen.append(LEDGER.c.kind.in_([self.kinds] if isinstance(self.kinds, str) else self.kinds))
        if self.with_reason:
            # A decision's words are its labels; and a reason is written first.
            given = sa.exists().where(DETAILS.c.seq == LEDGER.c.seq, DETAILS.c.words.startswith('{"reason"'))
            chosen += [LEDGER.c.kind.not_in(history.DECISIONS), given]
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
        entries = self._flagged(history.entries(self.connection, _among(seqs.to_list())))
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
        return self._flagged(history.outline(self.connection, *decided)).select(
            "seq", "kind", *IDENTITY, "undone"
        )

    def _flagged(self, entries: pl.DataFrame) -> pl.DataFrame:
        """With ids that follow their memories, `undone`, and whether a decision's pass was `withdrawn`."""
        undoing = withdrawals.facts_of(self.connection, self.store, "undo").values()
        undone = pl.Series([facts.get("undoes") for facts in undoing], dtype=pl.Int64).drop_nulls()
        spans = withdrawals.spans(self.connection, self.store)
        within = pl.any_horizontal(False, *(pl.col("seq").is_between(*span) for span in spans))
        void = pl.col("kind").is_in(history.DECISIONS) & within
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
