"""On a worker: reading pieces of files, and bringing each partition's records together."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from whyforget.cluster.wanted import Wanted
from whyforget.model.errors import InputError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.record import RECORD
from whyforget.model.store import Store
from whyforget.read.bad_rows import BadRows, Skipped
from whyforget.read.clues import Clues, KnownClues
from whyforget.read.combine import once_each
from whyforget.read.pieces import Piece
from whyforget.read.records import Postdated, check_values, postdated, with_ids_and_states


def without_absent(records: pl.DataFrame) -> pl.DataFrame:
    """A field that no record has would still cost time to pack."""
    return records.drop(name for name in RECORD if records[name].null_count() == records.height)


def with_absent(records: pl.DataFrame) -> pl.DataFrame:
    absent = {name: pl.lit(None, kind) for name, kind in RECORD.items() if name not in records.columns}
    return records.with_columns(**absent).select(*RECORD, pl.exclude(*RECORD))


def partition_of(scopes: Iterable[str], partitions: int) -> list[int]:
    """By a checksum, which unlike Polars' hash is the same on every kind of machine."""
    return [zlib.crc32(scope.encode()) % partitions for scope in scopes]


def by_partition(rows: pl.DataFrame, partitions: int) -> list[pl.DataFrame]:
    scopes = rows["scope"].unique()
    numbers = pl.Series(partition_of(scopes, partitions), dtype=pl.UInt32)
    numbered = rows.with_columns(partition=pl.col("scope").replace_strict(scopes, numbers))
    found = numbered.partition_by("partition", include_key=False, as_dict=True) if rows.height else {}
    return [found.get((number,), rows.clear()) for number in range(partitions)]


@dataclass(frozen=True)
class PieceRead:
    """What came of reading one piece, apart from its records."""

    clues: Clues
    rows: int = 0
    bad: list[int] = field(default_factory=list)
    """The indices of those that were skipped for a value."""
    skipped: Skipped = field(default_factory=Skipped)
    by_the_reader: tuple[Notice, ...] = ()
    set_aside: tuple[Notice, ...] = ()
    fault: InputError | None = None


@dataclass(frozen=True)
class ToRead:
    number: int
    piece: Piece
    scope: str
    """The user that its folder names."""
    known: KnownClues
    """The clues in all the pieces of its file, if they were read before."""


def share_out(load: Sequence[ToRead], options: ReadOptions, partitions: int) -> tuple[object, ...]:
    """A `PieceRead` for each piece, then each partition's records, with their `piece` and `index` in it."""
    reads, frames = [], []
    for each in load:
        clues = Clues(each.known)
        try:
            reading = each.piece.read(options, clues)
            rows = reading.of_user(each.scope)
            bad = BadRows(rows, options)
            records, set_aside = check_values(rows, options, bad, clues)
        except InputError as fault:
            reads.append(PieceRead(clues, fault=fault.with_traceback(None)))
            continue
        reads.append(
            PieceRead(clues, len(rows.cells), list(bad.faults), bad.skipped(), reading.notices, set_aside)
        )
        if records.height:
            frames.append(without_absent(records).with_columns(piece=pl.lit(each.number, pl.UInt32)))
    if not frames:
        return reads, *[None] * partitions
    shares = by_partition(pl.concat(frames, how="diagonal"), partitions)
    return reads, *(share if share.height else None for share in shares)


def locate(piece: Piece, options: ReadOptions, indices: Sequence[int]) -> list[str]:
    """Such as "line 7", for rows that turn out to be at fault only beside those of other pieces."""
    return list(map(piece.read(options).locate, indices))


@dataclass(frozen=True, eq=False, kw_only=True)
class PartitionFacts:
    """What the rest of the store must know of a partition. A `row` counts through all the files."""

    scopes: pl.DataFrame
    """Each `scope`, its first `row`, and its number of `records`."""
    landmarks: pl.DataFrame
    wanted: pl.DataFrame
    dropped: pl.Series
    """The rows that repeat or clash with an earlier one of their file."""
    clashes: pl.DataFrame
    positions: pl.DataFrame
    """For each `file`, the highest position that is `given`, and the last `row` that has none."""
    notices: list[tuple[int, Notice]]
    """Each with its file."""
    merged: tuple[Notice, ...]
    postdated: Postdated | None


def build_partition(
    pieces: pl.DataFrame,
    wanted: Wanted,
    options: ReadOptions,
    read_at: datetime,
    *shares: pl.DataFrame | None,
) -> tuple[PartitionFacts | None, pl.DataFrame | None]:
    """`pieces` has the `file` and `first_row` of each `piece` that counts. Positions are left as given."""
    frames = [share for share in shares if share is not None]
    if not frames:
        return None, None
    read = pl.concat(frames, how="diagonal").join(pieces, on="piece", maintain_order="left")
    if read.is_empty():
        return None, None
    read = with_absent(
        read.with_columns(index=pl.col("index") + pl.col("first_row")).drop("piece", "first_row")
    )
    files = [with_ids_and_states(file, options) for file in read.partition_by("file")]
    stacked = pl.concat(records for records, _, _ in files).rename({"index": "row"})
    records, merged = once_each(stacked.with_columns(is_history=False))
    if merged:  # a memory stays where it first stood
        firsts = stacked.select("row", "position")
        records = records.drop("position").join(firsts, on="row", maintain_order="left")
    store = Store(name="", format="", records=records.select(list(RECORD)), read_at=read_at)
    if future := postdated(store):
        future = Postdated(records["row"][future.row], future.content, future.at, future.number)
    position = pl.col("position")
    facts = PartitionFacts(
        scopes=records.group_by("scope").agg(pl.col("row").min(), records=pl.len()),
        landmarks=store.landmarks(),
        wanted=wanted.among(records.select("row", *RECORD)),
        dropped=read["index"].filter(~read["index"].is_in(stacked["row"].implode())),
        clashes=pl.concat(clashes for _, clashes, _ in files),
        positions=stacked.group_by("file").agg(
            pl.col("row").filter(position.is_null()).max(), given=position.max()
        ),
        notices=[(records["file"][0], notice) for records, _, notices in files for notice in notices],
        merged=merged,
        postdated=future,
    )
    return facts, without_absent(records)


@dataclass(frozen=True, eq=False)
class Positions:
    """Gives a partition's records the positions that one process would give them."""

    first_rows: pl.Series
    """Of each file."""
    starts: pl.Series
    """What is added to the positions of each file."""
    dropped: pl.Series
    """In order, the rows that became no record, and so take no position."""

    @classmethod
    def of(cls, first_rows: pl.Series, highest: pl.DataFrame, dropped: pl.Series) -> "Positions":
        """`highest` has, in order, each file's highest `given` position, and its last `row` with none."""
        unmoved = cls(first_rows, pl.zeros(len(first_rows), pl.Int64, eager=True), dropped.sort())
        filled = unmoved._counted(highest["row"].fill_null(first_rows))
        last = highest.select(pl.max_horizontal("given", pl.when(pl.col("row").is_not_null()).then(filled)))
        return cls(first_rows, (last.to_series() + 1).cum_sum().shift(fill_value=0), unmoved.dropped)

    def _file(self, rows: pl.Series) -> pl.Series:
        return self.first_rows.search_sorted(rows, "right") - 1

    def _counted(self, rows: pl.Series) -> pl.Series:
        def records_before(row: pl.Series) -> pl.Series:
            return row.cast(pl.Int64) - self.dropped.search_sorted(row)

        return records_before(rows) - records_before(self.first_rows).gather(self._file(rows))

    def given_to(self, records: pl.DataFrame) -> pl.DataFrame:
        rows = records["row"]
        own = records["position"].fill_null(self._counted(rows))
        return records.with_columns(position=own + self.starts.gather(self._file(rows)))
