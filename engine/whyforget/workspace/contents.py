"""Writes and reads a snapshot's records and uses. Snapshots share the rows that did not change.

A record's position moves whenever an earlier memory comes or goes, and so does an id that does not last.
Both are therefore cut out of its line and kept in the listing. Putting them back gives the same bytes.
"""

import json
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import polars as pl
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.engine import Connection

from whyforget.model.errors import InputError
from whyforget.model.record import RECORD
from whyforget.model.store import Store
from whyforget.read.identity import UUID, renumbering
from whyforget.workspace.open_store import SnapshotRows
from whyforget.workspace.tables import LISTINGS, USES, VERSIONS, among, insert_rows, moments, read_frame

Integers = NDArray[np.int64]
_NUMBERS = ("versions", "numbers", "positions", "uses", "use_numbers")
_VERSION, _USE = ["scope", "memory_id", "record"], ["scope", "memory_id", "at"]
_POSITION, _ID = ',"position":', ',"id":"'


class DamagedError(InputError):
    def __init__(self, entry: int) -> None:
        problem = f"the snapshot that entry {entry} imported is damaged"
        super().__init__("`workspace`", problem, "Run `verify`, and go back to a copy of the workspace")


@dataclass(frozen=True)
class Listing:
    """Which stored rows a snapshot holds and in what order, in a few bytes a memory at most."""

    snapshot_id: int
    store_key: str
    versions: Integers
    """Each record's row of `versions`."""
    numbers: Integers
    """Each record's place in the export. Erasure leaves gaps."""
    positions: Integers
    ids: list[str | None]
    """Each record's id if that does not last, else None. Empty if they all last."""
    uses: Integers
    use_numbers: Integers

    def save(self, connection: Connection) -> None:
        # Neighbours mostly differ by one, so their differences compress to almost nothing.
        data = {name: np.diff(getattr(self, name), prepend=0).astype("<i8").tobytes() for name in _NUMBERS}
        data["ids"] = json.dumps(self.ids).encode()
        row = vars(self) | {name: zlib.compress(each) for name, each in data.items()}
        connection.execute(LISTINGS.delete().filter_by(snapshot_id=self.snapshot_id))
        connection.execute(LISTINGS.insert().values(**row, memories=len(self.versions)))

    @classmethod
    def unpacked(cls, row: sa.Row[Any]) -> Self:
        try:
            data = {name: zlib.decompress(getattr(row, name)) for name in _NUMBERS}
            numbers = {name: np.frombuffer(each, "<i8").cumsum() for name, each in data.items()}
            found = cls(row.snapshot_id, row.store_key, ids=json.loads(zlib.decompress(row.ids)), **numbers)
            sizes = {*map(len, (found.versions, found.numbers, found.positions, found.ids or found.numbers))}
        except (zlib.error, ValueError, TypeError):
            raise DamagedError(row.snapshot_id) from None
        if len(sizes) > 1 or len(found.uses) != len(found.use_numbers):
            raise DamagedError(row.snapshot_id)
        return found


def listings(connection: Connection, ids: list[int]) -> Iterator[Listing]:
    """Of the snapshots with these ids, unpacked one at a time."""
    query = sa.select(LISTINGS).where(among(connection, LISTINGS.c.snapshot_id, ids))
    rows = {row.snapshot_id: row for row in connection.execute(query)}
    for id in ids:
        if id not in rows:
            raise DamagedError(id)
        yield Listing.unpacked(rows[id])


def _listed_ids(connection: Connection, store_key: str) -> list[int]:
    """Of the snapshots that were not pruned, in the order imported."""
    return sorted(connection.scalars(sa.select(LISTINGS.c.snapshot_id).filter_by(store_key=store_key)))


def _rows(connection: Connection, table: sa.Table, columns: list[str], ids: Integers) -> pl.DataFrame:
    query = sa.select(*table.c["id", *columns]).where(among(connection, table.c.id, np.unique(ids).tolist()))
    return read_frame(connection, query)


def _around(key: str) -> tuple[pl.Expr, pl.Expr]:
    """A line up to the end of its first `key`, and the rest. Within a string the key's quotes are escaped."""
    parts = pl.col("record").str.splitn(key, 2)
    return parts.struct[0] + key, parts.struct[1]


def _cut(records: pl.DataFrame, format: str) -> pl.DataFrame:
    """With `position` and `passing_id` taken out of each line."""
    head, rest = _around(_POSITION)
    digits = rest.str.extract(r"^(-?[1-9][0-9]{0,17})[,}]")
    cut = records.lazy().with_columns(
        record=pl.coalesce(head + "0" + rest.str.strip_prefix(digits), "record"),
        position=digits.cast(pl.Int64).fill_null(0),
        passing_id=pl.lit(None, pl.String),
    )
    if renumbering(format):
        (head, rest), id = _around(_ID), pl.col("memory_id")
        passes = ~id.str.contains(f"(?i){UUID.pattern}") & rest.str.starts_with(id + '"')
        cut = cut.with_columns(
            record=pl.when(passes).then(head + rest.str.strip_prefix(id)).otherwise("record"),
            memory_id=pl.when(passes).then(pl.lit("")).otherwise(id),
            passing_id=pl.when(passes).then(id),
        )
    return cut.collect()


def listed_versions(connection: Connection, ids: list[int]) -> pl.DataFrame:
    """Each snapshot's versions in order, with their ids put back. `export` is its place among `ids`."""
    parts = []
    for export, each in enumerate(listings(connection, ids)):
        part = pl.DataFrame({"id": each.versions, "number": each.numbers, "position": each.positions})
        passing = pl.lit(pl.Series(each.ids) if each.ids else None).cast(pl.String)
        parts.append(part.with_columns(export=export, passing_id=passing))
    rows = pl.concat(parts)
    stored = _rows(connection, VERSIONS, _VERSION, rows["id"].to_numpy())
    rows = rows.join(stored, "id", maintain_order="left")
    if not rows["passing_id"].count():
        return rows
    head, rest = _around(_ID)
    record = pl.coalesce(head + pl.col("passing_id") + rest, "record")
    return rows.with_columns(record=record, memory_id=pl.coalesce("passing_id", "memory_id"))


def _with_positions(rows: pl.DataFrame) -> pl.DataFrame:
    (head, rest), position = _around(_POSITION), pl.col("position")
    placed = pl.when(position != 0).then(head + position.cast(pl.String) + rest.str.strip_prefix("0"))
    return rows.lazy().with_columns(record=pl.coalesce(placed, "record")).collect()


def records(connection: Connection, snapshot_id: int) -> pl.DataFrame:
    """A snapshot's records as they were saved, in order. It reads no row of any other snapshot."""
    return _with_positions(listed_versions(connection, [snapshot_id])).select("number", *_VERSION)


def uses(connection: Connection, snapshot_id: int) -> pl.DataFrame:
    [listing] = listings(connection, [snapshot_id])
    rows = pl.DataFrame({"id": listing.uses, "number": listing.use_numbers})
    return rows.join(_rows(connection, USES, _USE, listing.uses), "id", maintain_order="left").drop("id")


def decoded(lines: pl.Series) -> pl.DataFrame:
    """Saved lines, exactly as saved. A file reader would tidy them and fill fields from their metadata."""
    if lines.is_empty():
        return RECORD.to_frame()
    times = [name for name, kind in RECORD.items() if kind.is_temporal()]
    written = {name: kind for name, kind in RECORD.items() if name != "metadata"}
    written |= dict.fromkeys(times, pl.String())
    written["rewordings"] = pl.List(pl.Struct({"content": pl.String, "replaced_at": pl.String}))
    # Metadata is the last field, and within a JSON string its key's quotes would be escaped.
    parts = lines.str.strip_suffix("}").str.splitn(',"metadata":', 2).struct.unnest()
    fields = (parts["field_0"] + "}").str.json_decode(pl.Struct(written)).struct.unnest()
    return fields.with_columns(
        moments(pl.col(times)),
        pl.col("rewordings").list.eval(pl.element().struct.with_fields(moments(pl.field("replaced_at")))),
        metadata=parts["field_1"],
    )


def as_stores(connection: Connection, snapshots: SnapshotRows) -> list[Store]:
    """Each snapshot with its records and nothing else. A row that they share is read once."""
    rows = _with_positions(listed_versions(connection, [each.id for each in snapshots]))
    held = decoded(rows["record"]).with_columns(rows["export"])
    parts = held.partition_by("export", as_dict=True, include_key=False)
    return [
        Store(name="", format=each.format, records=parts.get((export,), RECORD.to_frame()))
        for export, each in enumerate(snapshots)
    ]


def add(
    connection: Connection, store_key: str, id: int, format: str, records: pl.DataFrame, uses: pl.DataFrame
) -> None:
    """Store a snapshot's rows. Its `id` is above that of every snapshot that the store has."""
    earlier = _listed_ids(connection, store_key)[-1:]
    last = next((each.versions for each in listings(connection, earlier)), np.empty(0, np.int64))
    cut, known = _cut(records, format), _rows(connection, VERSIONS, _VERSION, last)
    if earlier:  # a changed memory may be as it was in some other snapshot
        changed = cut.join(known, _VERSION, "anti")["memory_id"].unique().to_list()
        query = sa.select(*VERSIONS.c["id", *_VERSION, "store_key"])
        older = read_frame(connection, query.where(among(connection, VERSIONS.c.memory_id, changed)))
        known = pl.concat([known, older.filter(store_key=store_key).drop("store_key")])
    versions, new = _stored(connection, VERSIONS, cut[_VERSION], known, store_key=store_key, stood=str(id))
    if turned := np.setdiff1d(np.setxor1d(versions, last), new).tolist():
        update = VERSIONS.update().where(among(connection, VERSIONS.c.id, turned))
        connection.execute(update.values(stood=VERSIONS.c.stood + f",{id}"))

    since = USES.c.at.is_(None) | (USES.c.at >= (uses["at"].min() or "9"))
    logged = sa.select(*USES.c["id", *_USE]).filter_by(store_key=store_key).where(since)
    known = read_frame(connection, logged if uses.height else logged.where(sa.false()))
    used, _ = _stored(connection, USES, uses[_USE], known, store_key=store_key)
    numbers, positions = cut["number"].to_numpy(), cut["position"].to_numpy()
    ids = cut["passing_id"].to_list() if cut["passing_id"].count() else []
    listing = Listing(id, store_key, versions, numbers, positions, ids, used, uses["number"].to_numpy())
    listing.save(connection)


def _stored(
    connection: Connection, table: sa.Table, rows: pl.DataFrame, known: pl.DataFrame, **constant: str
) -> tuple[Integers, Integers]:
    """Insert the rows that are not `known`. Gives every row's id, and the new ids."""
    last = connection.scalar(sa.select(sa.func.max(table.c.id))) or 0
    every = pl.concat([known, rows], how="diagonal").with_row_index()
    every = every.with_columns(first=pl.col("index").first().over(rows.columns))
    every = every.with_columns(is_new=pl.col("id").is_null() & (pl.col("index") == pl.col("first")))
    every = every.with_columns(pl.col("id").fill_null(pl.col("is_new").cum_sum().cast(pl.Int64) + last))
    new = every.filter("is_new").with_columns(**{name: pl.lit(value) for name, value in constant.items()})
    insert_rows(connection, table, new.select(table.c.keys()).rows())
    return every["id"].gather(every["first"][known.height :]).to_numpy(), new["id"].to_numpy()


def remove(connection: Connection, store_key: str, versions: Collection[int]) -> None:
    """Delete versions. Each snapshot that held one also loses that memory's uses."""
    gone = _rows(connection, VERSIONS, ["scope", "memory_id"], np.array(list(versions), np.int64))
    theirs = among(connection, USES.c.scope, gone["scope"].unique().to_list())
    query = sa.select(*USES.c["id", "scope", "memory_id"]).where(USES.c.store_key == store_key, theirs)
    uses_of = read_frame(connection, query).rows_by_key(["scope", "memory_id"])
    names = {id: (scope, memory_id) for id, scope, memory_id in gone.iter_rows()}
    for listing in listings(connection, _listed_ids(connection, store_key)):
        stays = ~np.isin(listing.versions, list(names))
        if stays.all():
            continue
        lost: list[Any] = []
        for place in np.flatnonzero(~stays):
            scope, id = names[listing.versions[place]]
            lost += uses_of.get((scope, (listing.ids and listing.ids[place]) or id), [])
        used = ~np.isin(listing.uses, lost)
        left = {name: getattr(listing, name)[used if name.startswith("use") else stays] for name in _NUMBERS}
        replace(listing, ids=list(compress(listing.ids, stays)), **left).save(connection)
    tidy(connection, store_key)


def tidy(connection: Connection, store_key: str) -> None:
    """After listings changed: delete the rows that none holds, and note where the others now stand."""
    misplaced, unused = out_of_step(connection, store_key)
    unlisted = misplaced.filter(pl.col("stood").is_null())["id"].to_list()
    for table, ids in ((VERSIONS, unlisted), (USES, unused)):
        connection.execute(table.delete().where(among(connection, table.c.id, ids)))
    for stood, ids in misplaced.drop_nulls().group_by("stood").agg("id").iter_rows():
        connection.execute(VERSIONS.update().where(among(connection, VERSIONS.c.id, ids)).values(stood=stood))


def out_of_step(connection: Connection, store_key: str) -> tuple[pl.DataFrame, list[int]]:
    """The versions whose `stood` is wrong, with the right one (null if in no snapshot); and unlisted uses."""
    versions = read_frame(connection, sa.select(*VERSIONS.c["id", "stood"]).filter_by(store_key=store_key))
    uses = read_frame(connection, sa.select(USES.c.id).filter_by(store_key=store_key))["id"].to_numpy()
    ids, turns = versions["id"].to_numpy(), [pl.DataFrame(schema={"id": pl.Int64, "turn": pl.String})]
    stood = np.zeros(len(ids), bool)
    for listing in listings(connection, _listed_ids(connection, store_key)):
        stands = np.isin(ids, listing.versions)
        turned = pl.DataFrame({"id": ids[stands != stood]})
        turns.append(turned.with_columns(turn=pl.lit(str(listing.snapshot_id))))
        stood, uses = stands, uses[~np.isin(uses, listing.uses)]
    right = pl.concat(turns).group_by("id").agg(right=pl.col("turn").str.join(","))
    wrong = versions.join(right, "id", "left").filter(pl.col("stood").ne_missing(pl.col("right")))
    return wrong.select("id", stood="right"), uses.tolist()
