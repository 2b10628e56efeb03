"""On a worker: reading pieces of files, and sharing their records out among partitions by scope."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from whyforget.cluster.packing import without_absent
from whyforget.formats.bad_rows import BadRows, Skipped
from whyforget.formats.pieces import Piece, Survey, survey
from whyforget.formats.records import check_values
from whyforget.formats.text.clues import Clues, Found
from whyforget.model.errors import InputError, NotAStoreError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.sources.files import store_among_files


class CannotSplitError(Exception):
    """The store must be read by one process. The message is a clause that says why."""


def partition_of(scopes: Iterable[str], partitions: int) -> list[int]:
    """By a checksum, which unlike Polars' hash is the same on every kind of machine."""
    return [zlib.crc32(scope.encode()) % partitions for scope in scopes]


def by_partition(rows: pl.DataFrame, partitions: int) -> list[pl.DataFrame]:
    scopes = rows["scope"].unique()
    numbers = pl.Series(partition_of(scopes, partitions), dtype=pl.UInt32)
    numbered = rows.with_columns(partition=pl.col("scope").replace_strict(scopes, numbers))
    found = numbered.partition_by("partition", include_key=False, as_dict=True) if rows.height else {}
    return [found.get((number,), rows.clear()) for number in range(partitions)]


def survey_file(
    name: str, path: Path, options: ReadOptions, piece_bytes: int, scope: str, is_alone: bool
) -> Survey | None:
    """None for a file that holds no memories, among others."""
    try:
        found = survey(name, path, options, piece_bytes, scope)
    except NotAStoreError:
        if is_alone:
            raise
        return None
    if found or (not is_alone and store_among_files(path, options) is None):
        return found
    raise CannotSplitError(f"{name} is not JSON Lines or Parquet with one plain record a row")


@dataclass(frozen=True)
class PieceRead:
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
    known: Found
    """The clues in all the pieces of its file, if they were read before."""


def share_out(load: Sequence[ToRead], options: ReadOptions, partitions: int) -> tuple[object, ...]:
    """A `PieceRead` for each piece, then each partition's records, with their `piece` and `index` in it."""
    reads, frames = [], []
    for each in load:
        clues = Clues(each.known)
        try:
            reading = each.piece.read(options, clues)
            rows = reading.rows.of_user(each.scope)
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
    return list(map(piece.read(options).rows.locate, indices))
