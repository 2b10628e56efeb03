"""Whose each row of a store is. It holds no text, and a few bytes a row."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import polars as pl

from whyforget.model.errors import Progress
from whyforget.model.store import CLOCK_SLACK, TIMES, Store, Whole
from whyforget.read import files
from whyforget.read.pieces import CannotSplitError
from whyforget.read.records import FUTURE_DATE, future_notices, postdated
from whyforget.read.scopes import ABOUT_SCOPES, scope_notices
from whyforget.sources.users.tables import Tables

Among = Callable[[pl.DataFrame], pl.DataFrame]
"""Of rows with a `scope` and an `id`, those that a log or an exam names."""


@dataclass(frozen=True, eq=False)
class Index:
    """Which rows to read for any user, found in one pass over every row's user, id and dates."""

    rows: Sequence[pl.DataFrame]
    """For each table, each row's `user` as a hash, its `handle`, and whether it is `always` read."""
    numbered: Sequence[bool]
    """For each table, whether its rows state their own positions."""
    users: pl.DataFrame
    """As they first appear: each `scope`, its `user` hash, its `rows`, and when it was `last_active`."""
    postdated: int
    """How many rows have a date in the future."""
    wanted: Among | None
    stamp: Hashable
    read_at: datetime

    def read(self, tables: Tables, scope: str | None) -> Store:
        """The user's records and those that `wanted` names, with the whole store's users and dates."""
        is_read = pl.col("always") | (pl.col("user") == pl.Series([scope], dtype=pl.String).hash()[0])
        picked = [rows.with_row_index("place").filter(is_read) for rows in self.rows]
        if not files.fits_memory(sum(rows.height for rows in picked)):
            raise CannotSplitError("their rows, with all that repeat or that a log names, are too many")
        parts = []
        for table, rows, is_numbered in zip(tables.tables, picked, self.numbered, strict=True):
            if rows.height:
                part = table.read(rows.with_columns(pl.col("place").cast(pl.Int64)))
                parts.append(part if is_numbered else _closed_up(part, rows["place"]))
        store = tables.joined(parts)
        scopes = self._scopes(pl.concat(rows["user"] for rows in picked), store)
        whole = Whole(scopes, store.landmarks(), store.records.select(pl.col("created_at").min()).item())
        future = postdated(store)
        notices = (
            *(each for each in store.notices if each.kind not in (FUTURE_DATE, *ABOUT_SCOPES)),
            *scope_notices(pl.Series("scope", list(whole.scopes), pl.String)),
            *future_notices(store, future and replace(future, number=max(future.number, self.postdated))),
        )
        records = store.records.with_row_index("row")
        named = self.wanted(records)["row"] if self.wanted else records["row"].clear()
        kept = records.filter(pl.col("scope").eq_missing(scope) | pl.col("row").is_in(named.implode()))
        marks = store.marks and replace(store.marks, hidden=store.marks.hidden[kept["row"]], handles=())
        return replace(store, records=kept.drop("row"), whole=whole, notices=notices, marks=marks)

    def _scopes(self, picked: pl.Series, store: Store) -> dict[str, int]:
        """The rows that were read count as the records that they made."""
        made = store.records.group_by("scope").len("made")
        users = self.users.join(picked.value_counts(name="read"), "user", "left", maintain_order="left")
        users = users.join(made, "scope", "full", coalesce=True, maintain_order="left").fill_null(0)
        if (users["made"] > users["read"]).any():
            raise CannotSplitError("its users' names cannot be read apart from the rest")
        users = users.select("scope", size=pl.col("rows") - pl.col("read") + pl.col("made"))
        return dict(users.filter(pl.col("size") > 0).iter_rows())


def _closed_up(store: Store, places: pl.Series) -> Store:
    """A row that made no record takes no position."""
    positions = store.records["position"]
    dropped = places.cast(pl.Int64).filter(~places.cast(pl.Int64).is_in(positions.implode()))
    return replace(store, records=store.records.with_columns(positions - dropped.search_sorted(positions)))


def index_of(tables: Tables, wanted: Among | None, rows: int = 0, progress: Progress | None = None) -> Index:
    """`rows` is about how many there are, for the progress."""
    read_at = datetime.now(UTC)
    horizon = read_at + CLOCK_SLACK
    users: list[pl.DataFrame] = []
    listed, numbered, ahead, done = [], [], 0, 0
    for table in tables.tables:
        batches, positions = [], set()
        for keys in table.batches():
            if keys.is_empty():
                continue
            batches.append(_listed(keys, wanted, horizon))
            positions |= set(keys["position"].is_not_null().unique())
            users = [_added_up([*users, _users(keys, horizon)])]
            ahead += keys.select(_is_postdated(horizon).sum()).item()
            if progress:
                done += keys.height
                progress(done / max(rows, done), f"Finding the users in {done:,} rows")
        if len(positions) > 1:
            raise CannotSplitError("only some of its memories have a position")
        listed.append(pl.concat(batches) if batches else pl.DataFrame(schema=_LISTED))
        numbered.append(True in positions)
    if not users or users[0]["scope"].to_list() == [""]:
        raise CannotSplitError("it names no users")
    # Whether a row repeats another, or clashes with it, only the reader can say.
    identities = pl.concat(each["identity"] for each in listed).drop_nulls().sort()
    twice = identities.filter(identities == identities.shift()).implode()
    always = pl.col("always") | pl.col("identity").is_in(twice).fill_null(False)
    return Index(
        [each.select("user", "handle", always=always) for each in listed],
        numbered,
        users[0].with_columns(user=users[0]["scope"].hash()),
        ahead,
        wanted,
        tables.stamp,
        read_at,
    )


_LISTED = pl.Schema({"user": pl.UInt64, "identity": pl.UInt64, "handle": pl.Int64, "always": pl.Boolean})


def _is_postdated(horizon: datetime) -> pl.Expr:
    return (pl.max_horizontal(name for name in TIMES if name != "deleted_at") > horizon).fill_null(False)


def _newest(horizon: datetime) -> pl.Expr:
    return pl.max_horizontal(pl.when(pl.col(name) <= horizon).then(name) for name in TIMES)


def _listed(keys: pl.DataFrame, wanted: Among | None, horizon: datetime) -> pl.DataFrame:
    """The rows that are always read settle the store's dates, and where the next file's positions start."""
    keys, row = keys.with_row_index("row"), pl.col("row")
    landmarks = (_newest(horizon), pl.max_horizontal(TIMES), pl.col("position"), row)
    always = pl.any_horizontal(
        "decisive",
        _is_postdated(horizon) & _is_postdated(horizon).is_first_distinct(),
        row.eq_missing(pl.col("created_at").arg_min()),
        *(row.eq_missing(each.arg_max()) for each in landmarks),
    )
    if wanted:
        if keys.select((pl.col("id").is_null() & ~pl.col("decisive")).any()).item():
            raise CannotSplitError("a log or an exam names ids that are made from the memories' text")
        always |= row.is_in(wanted(keys)["row"].implode())
    identity = pl.when(pl.col("id").is_not_null()).then(pl.struct("scope", "id").hash())
    return keys.select("handle", user=keys["scope"].hash(), identity=identity, always=always)


def _users(keys: pl.DataFrame, horizon: datetime) -> pl.DataFrame:
    dated = keys.select("scope", last_active=_newest(horizon))
    return dated.group_by("scope", maintain_order=True).agg(
        pl.len().cast(pl.Int64).alias("rows"), pl.col("last_active").max()
    )


def _added_up(users: Sequence[pl.DataFrame]) -> pl.DataFrame:
    together = pl.concat(users).group_by("scope", maintain_order=True)
    return together.agg(pl.col("rows").sum(), pl.col("last_active").max())
