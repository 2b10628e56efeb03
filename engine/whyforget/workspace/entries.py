"""Reading the ledger: actions, statuses and marks for the engine, and pages of entries for people."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import polars as pl
import sqlalchemy as sa

from whyforget.model.errors import InputError
from whyforget.model.record import EVENT, IDENTITY, MARKS
from whyforget.model.text import ranges
from whyforget.policy.plan import LIVE_STATUSES
from whyforget.workspace import ledger
from whyforget.workspace.following import Following
from whyforget.workspace.open_store import OpenStore
from whyforget.workspace.tables import DETAILS, ITS_MEMORY, ITS_WORDS, LEDGER, MEMORY_KEYS, among, moments

ACTIONS = ("use", "confirm", "pin", "unpin", "retype", "supersede")
DECISIONS = (*LIVE_STATUSES, "retired")
FEWEST_CROSSINGS = 2
_LAST = 2**31 - 1
"""No entry has a higher number."""

_TEXT = ("effective_at", "was", "status", "unit", "policy", "value", "successor", "verdict")
_WHOLE_NUMBERS = ("rank", "cap", "policy_version", "exam_version", "users", "undoes", "snapshot")
_FACTS = pl.Struct(
    dict.fromkeys(_TEXT, pl.String)
    | dict.fromkeys(_WHOLE_NUMBERS, pl.Int64)
    | {"found": pl.Boolean, "one_user": pl.Boolean, "searches": pl.Int64}
    | dict.fromkeys(("served", "salience", "strength"), pl.Float64)
    | {"terms": pl.List(pl.Struct({"signal": pl.String, "value": pl.Float64}))}
)
_WORDS = pl.Struct({"reason": pl.String, "labels": pl.List(pl.String)})
Condition = sa.ColumnElement[bool]


def _read(saved: OpenStore, *only: Condition) -> pl.DataFrame:
    """Entries with their facts and words as columns, oldest first."""
    query = saved.entries(*LEDGER.c["at", "actor", "hash", "facts"], DETAILS.c.words, every=True)
    stored = saved.frame(query.outerjoin(DETAILS, ITS_WORDS).where(*only)).sort("seq")
    decoded = pl.col("facts").str.json_decode(_FACTS), pl.col("words").str.json_decode(_WORDS)
    found = stored.with_columns(decoded).unnest("facts", "words")
    successors = MEMORY_KEYS.c.key.in_(found["successor"].drop_nulls().to_list())
    ids = dict(saved.frame(saved.select(MEMORY_KEYS, "key", "memory_id").where(successors)).rows())
    return found.with_columns(
        moments(pl.col("at", "effective_at")),
        pl.col("reason").fill_null(""),
        value=pl.coalesce(pl.col("successor").replace(ids), "value", pl.col("undoes").cast(pl.String)),
    )


def _outline(saved: OpenStore, *only: Condition) -> pl.DataFrame:
    """Only the `seq`, `kind`, `scope` and `id` of entries about memories, oldest first."""
    return saved.frame(saved.entries().where(*only)).sort("seq")


def _newest(saved: OpenStore, only: Condition) -> Condition:
    """Picks the last such entry under each memory's key."""
    newest = sa.select(sa.func.max(LEDGER.c.seq)).where(LEDGER.c.store_key == saved.key, only)
    return LEDGER.c.seq.in_(newest.group_by(LEDGER.c.memory_key).correlate(None))


def _withdrawn_passes(saved: OpenStore) -> list[tuple[int, int]]:
    """The first and last entry from each pass on a withdrawn snapshot up to the store's next pass."""
    made = saved.facts("apply") if (gone := saved.withdrawn()) else {}
    pairs = zip(made, [*list(made)[1:], _LAST], strict=False)
    return [(seq, end - 1) for seq, end in pairs if made[seq]["snapshot"] in gone]


def events(saved: OpenStore, before: int | None = None, following: Following | None = None) -> pl.DataFrame:
    """The actions that were not undone; with `before`, as that entry found them."""
    actions = _read(saved, LEDGER.c.kind.in_([*ACTIONS, "undo"]), LEDGER.c.seq < (before or _LAST))
    is_undone = pl.col("seq").is_in(pl.col("undoes").drop_nulls().implode())
    valid = actions.filter(pl.col("kind") != "undo", ~is_undone).with_columns(at="effective_at")
    return (following.entries(valid) if following else valid).select(list(EVENT))


def statuses(saved: OpenStore, following: Following) -> pl.DataFrame:
    """Each memory's last recorded status, as `was`."""
    valid = (~LEDGER.c.seq.between(*span) for span in _withdrawn_passes(saved))
    decided = sa.and_(LEDGER.c.kind.in_(DECISIONS), *valid)
    # Where ids do not last, a memory's last decision need not be the last under its key.
    last = following.entries(_outline(saved, decided if following.ids else _newest(saved, decided)))
    retired = _read(saved, LEDGER.c.kind == "retired").select("seq", "status")
    last = last.unique(IDENTITY, keep="last").join(retired, "seq", "left")
    return last.select(*IDENTITY, was=pl.coalesce("status", "kind"))


def marks(saved: OpenStore) -> pl.DataFrame:
    """Each memory's last entry about its mark, as `mark`, and whether a restore of it was `asked` since."""
    last = _outline(saved, _newest(saved, LEDGER.c.kind.in_(MARKS)))
    restores = _read(saved, LEDGER.c.kind == "restore")
    of_one = restores.group_by(IDENTITY).agg(asked=pl.col("seq").max())
    of_all = pl.lit(restores.filter(pl.col("id").is_null())["seq"].max() or 0)
    asked = pl.max_horizontal("asked", of_all) > pl.col("seq")
    return last.join(of_one, IDENTITY, "left").select(*IDENTITY, mark="kind", asked=asked)


@dataclass(frozen=True)
class Entries:
    """A selection of a store's entries. Choosing an `id` leaves out those about the whole store."""

    saved: OpenStore
    snapshot: int | None = None
    """Ids that do not last are this one's, or else the newest's."""
    scope: str | None = None
    id: str | None = None
    kinds: Collection[str] | None = None
    with_reason: bool = False

    @cached_property
    def _following(self) -> Following:
        return Following(self.saved, self.snapshot)

    def _numbered(self, seqs: pl.Series) -> Condition:
        return among(self.saved.connection, LEDGER.c.seq, seqs.to_list())

    @cached_property
    def _chosen(self) -> list[Condition]:
        keys = self.saved.select(MEMORY_KEYS, "key").correlate(None)
        keys = keys if self.scope is None else keys.filter_by(scope=self.scope)
        chosen = [LEDGER.c.store_key == self.saved.key]
        if self.id is not None:
            keys = keys.where(MEMORY_KEYS.c.memory_id.in_(self._following.stored_ids(self.id)))
            named = self._following.entries(_outline(self.saved, LEDGER.c.memory_key.in_(keys)))
            chosen = [self._numbered(named.filter(id=self.id)["seq"])]
        elif self.scope is not None:
            chosen.append(LEDGER.c.memory_key.in_(keys) | LEDGER.c.memory_key.is_(None))
        if self.kinds is not None:
            chosen.append(LEDGER.c.kind.in_([self.kinds] if isinstance(self.kinds, str) else self.kinds))
        if self.with_reason:
            # A decision's words are its labels; and a reason is written first.
            given = sa.exists().where(ITS_WORDS, DETAILS.c.words.startswith('{"reason"'))
            chosen += [LEDGER.c.kind.not_in(DECISIONS), given]
        return chosen

    def count(self) -> int:
        return int(*self.saved.values(sa.select(sa.func.count()).select_from(LEDGER).where(*self._chosen)))

    def names_several_scopes(self) -> bool:
        scopes = sa.select(MEMORY_KEYS.c.scope).join(LEDGER, ITS_MEMORY).where(*self._chosen)
        return len(self.saved.rows(scopes.distinct().limit(2))) > 1

    def pages(self, last: int | None = None) -> list[pl.Series]:
        """The numbers of the entries, or of the `last` so many, oldest first. There is always a page."""
        query = sa.select(LEDGER.c.seq).where(*self._chosen)
        if last is not None:
            if last < 0:
                raise InputError("`last`", f"{last} is not a number of entries", "Give 0 or more")
            query = query.order_by(LEDGER.c.seq.desc()).limit(last)
        seqs = self.saved.frame(query)["seq"].sort()
        return [seqs.slice(start, ledger.PAGE) for start in range(0, len(seqs) or 1, ledger.PAGE)]

    def read(self, seqs: pl.Series) -> pl.DataFrame:
        """The entries with these numbers. A pruning's `value` lists its snapshots."""
        entries, pruned = self._flagged(_read(self.saved, self._numbered(seqs))), self.saved.pruned()
        lists = {act.seq: ranges([n for n in pruned if pruned[n] == act]) for act in set(pruned.values())}

        def rests_on(snapshots: Collection[int]) -> pl.Expr:
            is_among = pl.col("snapshot").is_in(list(snapshots)).fill_null(False)
            return pl.col("kind").is_in(["import", "apply"]) & is_among

        term, label = pl.col("terms"), pl.col("labels").list.get("place", null_on_oob=True)
        labelled = (
            entries.select("seq", "terms", "labels", place=pl.int_ranges(term.list.len()))
            .drop_nulls("terms")
            .explode("terms", "place")
            .select("seq", term.struct.with_fields(label=label))
            .group_by("seq")
            .agg(terms="[" + term.struct.json_encode().str.join(",") + "]")
        )
        entries = entries.drop("terms", "labels", "successor", "undoes").with_columns(
            withdrawn=pl.col("withdrawn") | rests_on(self.saved.withdrawn()),
            pruned=rests_on(pruned),
            value=pl.col("seq").replace_strict(lists, default=pl.col("value"), return_dtype=pl.String),
        )
        first = ("seq", "kind", "at", "actor", "scope", "id", "reason", "undone")
        entries = entries.join(labelled, "seq", "left", maintain_order="left")
        return entries.select(*first, pl.exclude(*first, "hash"), "hash")

    def flapping(self) -> pl.DataFrame:
        """Those that crossed the line at least twice: `scope`, `id`, `crossings` and `statuses`, most first.

        Going from evicted to faded crosses nothing, and a decision that was undone does not count.
        """
        decided, kept = [*self._chosen, LEDGER.c.kind.in_(LIVE_STATUSES)], pl.col("kind") == "kept"
        if not self._following.ids:  # only the memories that were decided often enough need be read
            keys = sa.select(LEDGER.c.memory_key).where(*decided).group_by(LEDGER.c.memory_key)
            often = keys.having(sa.func.count() > FEWEST_CROSSINGS).correlate(None)
            decided.append(LEDGER.c.memory_key.in_(often))
        valid = self._flagged(_outline(self.saved, *decided)).remove("undone")
        found = valid.group_by(IDENTITY).agg(crossings=(kept != kept.shift()).sum(), statuses="kind")
        found = found.filter(pl.col("crossings") >= FEWEST_CROSSINGS)
        return found.sort("crossings", *IDENTITY, descending=[True, False, False])

    def _flagged(self, entries: pl.DataFrame) -> pl.DataFrame:
        """With ids that follow their memories, `undone`, and whether a decision's pass was `withdrawn`."""
        within = (pl.col("seq").is_between(*span) for span in _withdrawn_passes(self.saved))
        void = pl.col("kind").is_in(DECISIONS) & pl.any_horizontal(False, *within)
        undone = pl.col("seq").is_in(list(self.saved.undone())) | void
        return self._following.entries(entries).with_columns(undone=undone, withdrawn=void)
