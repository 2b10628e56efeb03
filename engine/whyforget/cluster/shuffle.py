"""What a worker does to read a store: it checks pieces, and brings each partition's records together."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import polars as pl

from whyforget.cluster.wanted import Wanted
from whyforget.model.errors import InputError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.record import RECORD
from whyforget.model.store import Store
from whyforget.read.bad_rows import BadRows, Skipped
from whyforget.read.clues import Clues
from whyforget.read.combine import once_each
from whyforget.read.pieces import Piece
from whyforget.read.records import Postdated, check_values, postdated, with_ids_and_states
from whyforget.read.rows import Rows


def _without_absent(records: pl.DataFrame) -> pl.DataFrame:
    """A field that no record has would still cost time to pack."""
    return records.drop(name for name in RECORD if records[name].null_count() == records.height)


def _with_absent(records: pl.DataFrame) -> pl.DataFrame:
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


@dataclass(eq=False)
class PieceRead:
    """What came of reading one piece, apart from its records."""

    number: int
    piece: Piece
    clues: Clues
    fault: InputError | None = None
    rows: int = 0
    """Those that were not picked count too."""
    records: int = 0
    dropped: list[int] = field(default_factory=list)
    """The places of the rows that were read, and gave no record."""
    skipped: Skipped = field(default_factory=Skipped)
    by_the_reader: tuple[Notice, ...] = ()
    set_aside: tuple[Notice, ...] = ()
    first_row: int = 0
    """Counting through all the files. It is known only once every piece is read."""


def share_out(load: Sequence[PieceRead], partitions: int) -> tuple[object, ...]:
    """The `load` filled in, then each partition's records, with their `piece` and their `index` in it."""
    frames = []
    for read in load:
        try:
            records = _checked(read)
        except InputError as fault:
            read.fault = fault.with_traceback(None)
            continue
        if records.height:
            frames.append(_without_absent(records).with_columns(piece=pl.lit(read.number, pl.UInt32)))
    if not frames:
        return load, *[None] * partitions
    shares = by_partition(pl.concat(frames, how="diagonal"), partitions)
    return load, *(share if share.height else None for share in shares)


def _checked(read: PieceRead) -> pl.DataFrame:
    piece = read.piece
    rows = piece.read(read.clues).of_user(piece.scope)
    bad = BadRows(rows, piece.options)
    records, read.set_aside = check_values(rows, piece.options, bad, read.clues)
    records = records.with_columns(index=_places(rows)[records["index"]])
    offered = _places(rows) if piece.picked is None else piece.picked["place"]
    read.rows, read.records = offered[-1] + 1 if len(offered) else 0, records.height
    read.dropped = offered.filter(~offered.is_in(records["index"].implode())).to_list()
    read.skipped, read.by_the_reader = bad.skipped(), rows.notices
    return records


def _places(rows: Rows) -> pl.Series:
    every = pl.int_range(rows.cells.height, eager=True)
    return rows.cells.get_column("place", default=every).cast(pl.UInt32)


def locate(piece: Piece, places: Sequence[int]) -> list[str]:
    """Such as "line 7", for rows that turn out to be at fault only beside those of other pieces."""
    rows = piece.read()
    return list(map(rows.locate, _places(rows).search_sorted(pl.Series(places, dtype=pl.UInt32))))


@dataclass(frozen=True, eq=False, kw_only=True)
class PartitionFacts:
    """A partition's users, dates and faults. Its `row` numbers run on through all the files."""

    users: pl.DataFrame
    """Each `scope`, its first `row`, and its number of `records`."""
    landmarks: pl.DataFrame
    first_created: datetime | None
    postdated: Postdated | None
    wanted: pl.DataFrame
    dropped: pl.Series
    """The rows that repeat or clash with an earlier one of their file."""
    clashes: pl.DataFrame
    positions: pl.DataFrame
    """For each `file`, the highest position that is `given`, and the last `row` that has none."""
    notices: list[tuple[int, Notice]]
    """Each with its file."""
    merged: tuple[Notice, ...]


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
    read = _with_absent(read.with_columns(pl.col("index") + pl.col("first_row")).drop("piece", "first_row"))
    files = {own["file"][0]: with_ids_and_states(own, options) for own in read.partition_by("file")}
    stacked = pl.concat(records for records, _, _ in files.values()).rename({"index": "row"})
    records, merged = once_each(stacked.with_columns(is_history=False))
    if merged:  # a memory stays where it first stood
        records = records.drop("position").join(stacked["row", "position"], on="row", maintain_order="left")
    store = Store(name="", format="", records=records.select(list(RECORD)), read_at=read_at)
    future, position = postdated(store), pl.col("position")
    facts = PartitionFacts(
        users=records.group_by("scope").agg(pl.col("row").min(), records=pl.len()),
        landmarks=store.landmarks(),
        first_created=records.select(pl.col("created_at").min()).item(),
        postdated=future and replace(future, row=records["row"][future.row]),
        wanted=wanted.among(records.select("row", *RECORD)),
        dropped=read["index"].filter(~read["index"].is_in(stacked["row"].implode())),
        clashes=pl.concat(clashes.with_columns(file=file) for file, (_, clashes, _) in files.items()),
        positions=stacked.group_by("file").agg(
            pl.col("row").filter(position.is_null()).max(), given=position.max()
        ),
        notices=[(file, notice) for file, (_, _, notices) in files.items() for notice in notices],
        merged=merged,
    )
    return facts, _without_absent(records)


@dataclass(frozen=True, eq=False)
class Positions:
    """Gives some of a store's records the positions that they have when it is read whole."""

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
        return replace(unmoved, starts=(last.to_series() + 1).cum_sum().shift(fill_value=0))

    def _file(self, rows: pl.Series) -> pl.Series:
        return self.first_rows.search_sorted(rows, "right") - 1

    def _counted(self, rows: pl.Series) -> pl.Series:
        def records_before(row: pl.Series) -> pl.Series:
            return row.cast(pl.Int64) - self.dropped.search_sorted(row)

        return records_before(rows) - records_before(self.first_rows).gather(self._file(rows))

    def given_to(self, held: pl.DataFrame) -> pl.DataFrame:
        """Whole records, each with its `row`."""
        records, rows = _with_absent(held), held["row"]
        own = records["position"].fill_null(self._counted(rows))
        return records.with_columns(position=own + self.starts.gather(self._file(rows)))
