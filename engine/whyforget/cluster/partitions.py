"""Reads a store into partitions by user, with the same records and errors as reading it whole.

Dask workers do it for every user. For one user, this process does it with only the rows that matter.
"""

import math
from bisect import bisect
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain, groupby, pairwise
from pathlib import Path

import polars as pl

from whyforget.cluster.shuffle import (
    PartitionFacts,
    PieceRead,
    Positions,
    build_partition,
    locate,
    partition_of,
    share_out,
)
from whyforget.cluster.wanted import Wanted
from whyforget.cluster.workers import Remote, Workers
from whyforget.model.errors import InputError, NotAStoreError, Notice
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store, Whole
from whyforget.model.tallies import added_up, tallies_last
from whyforget.read.bad_rows import MOST_LISTED, Skipped
from whyforget.read.clues import Clues, KnownClues, pooled
from whyforget.read.combine import fingerprint_of_parts, format_of_parts
from whyforget.read.inference import infer_signals
from whyforget.read.pieces import PIECE_BYTES, Piece, Pieces
from whyforget.read.records import future_notices, id_taken
from whyforget.read.scopes import scope_notices
from whyforget.sources.files import passed_over

_PARTITION_SHARE = 0.75
"""A partition's size against a piece's. A forecast, which needs the most room, then fits well in 1 GB."""
_USERS = pl.Schema({"scope": pl.String, "row": pl.UInt32, "records": pl.UInt32, "postdated": pl.UInt32})
_File = Sequence[PieceRead]


@dataclass(frozen=True, eq=False)
class Partitions:
    """The store as the command sees it: an outline here, and the records on the workers."""

    workers: Workers
    count: int
    held: dict[int, Remote]
    """The records of each partition that has any."""
    positions: Positions
    outline: Store
    """The store with its users, dates and notices, and only the records that were `Wanted`."""

    def with_users(self, scopes: Collection[str]) -> Store:
        """The outline, with all the records of these users."""
        numbers = sorted(set(partition_of(scopes, self.count)) & self.held.keys())
        calls = [(self.held[number], self.positions, list(scopes)) for number in numbers]
        theirs = pl.concat(self.workers.run(records_of, calls, "Fetching users")).sort("row")
        others = self.outline.records.join(theirs, on=IDENTITY, how="anti", maintain_order="left")
        return with_records(self.outline, pl.concat([theirs, others], how="diagonal", rechunk=True))


def records_of(held: pl.DataFrame, positions: Positions, scopes: list[str]) -> pl.DataFrame:
    return positions.given_to(held.filter(pl.col("scope").is_in(scopes)))


def with_records(outline: Store, records: pl.DataFrame) -> Store:
    """Their signals are inferred, if the outline's were."""
    store = replace(outline, records=records.drop("row"))
    return store if store.inferred is None else replace(infer_signals(store), fingerprint=store.fingerprint)


def read_partitions(
    workers: Workers, pieces: Pieces, wanted: Wanted, unread: pl.DataFrame | None = None
) -> Partitions:
    """`unread` counts each user's rows that were not picked, in the columns of `_USERS`."""
    count = max(1, math.ceil(sum(piece.size for piece in pieces.each) / (PIECE_BYTES * _PARTITION_SHARE)))
    reads, shares = _read_pieces(workers, pieces.each, count)
    files = list(_with_memories(reads, is_folder=bool(pieces.in_folder)))
    names = {file[0].piece.name for file in files}
    left_out = passed_over(Path(pieces.name), pieces.in_folder, names)

    layout = pl.DataFrame(
        [(read.number, number, read.first_row) for number, file in enumerate(files) for read in file],
        dict.fromkeys(("piece", "file", "first_row"), pl.UInt32),
        orient="row",
    )
    options, read_at = pieces.each[0].options, datetime.now(UTC)
    sent_once = workers.start(copy, wanted)
    halves = [
        workers.start_apart(2, build_partition, layout, sent_once, options, read_at, *own) for own in shares
    ]
    del shares  # so that each is freed as soon as its partition has it
    built = list(workers.results([each for each, _ in halves], "Sorting by user"))
    facts: list[PartitionFacts] = list(filter(None, built))

    dropped = pl.Series(
        [read.first_row + place for read in chain(*files) for place in read.dropped], dtype=pl.UInt32
    )
    positions = Positions.of(
        pl.Series([file[0].first_row for file in files], dtype=pl.UInt32),
        pl.concat(each.positions for each in facts).group_by("file").max().sort("file"),
        pl.concat([dropped, *(each.dropped for each in facts)]),
    )
    fingerprints = [file[0].piece.fingerprint for file in files]
    outline = Store(
        name=pieces.name,
        format=format_of_parts(file[0].piece.format for file in files),
        records=positions.given_to(pl.concat(each.wanted for each in facts).sort("row")).drop("row"),
        fingerprint=fingerprint_of_parts(fingerprints, [None] * len(files)) if files[1:] else fingerprints[0],
        read_at=read_at,
        notices=added_up(_notices(workers, files, facts)),
    )
    outline = _knowing_the_whole(outline, facts, _USERS.to_frame() if unread is None else unread)
    outline = pieces.finish(replace(outline, notices=outline.notices + left_out), names)
    held = {number: records for number, (_, records) in enumerate(halves) if built[number]}
    return Partitions(workers, count, held, positions, outline)


def _read_pieces(
    workers: Workers, pieces: Sequence[Piece], partitions: int
) -> tuple[list[PieceRead], list[tuple[Remote, ...]]]:
    """What came of each piece, and each partition's shares. A fault that is certain is raised at once.

    A piece is read again if the rest of its file has clues that would change how.
    """
    known: dict[str, KnownClues] = {piece.name: {} for piece in pieces}
    reads: dict[int, PieceRead] = {}
    shares: dict[range, list[Remote]] = {}
    due = list(_loads(pieces))
    while due:
        for load in due:
            asked = [PieceRead(n, pieces[n], Clues(known[pieces[n].name])) for n in load]
            shares[load] = workers.start_apart(1 + partitions, share_out, asked, partitions)
        for read in chain.from_iterable(workers.results([shares[load][0] for load in due], "Reading")):
            if read.fault and not (read.clues.asked or isinstance(read.fault, NotAStoreError)):
                raise read.fault
            reads[read.number], known[read.piece.name] = read, pooled(known[read.piece.name], read.clues)
        in_doubt = {n for n, read in reads.items() if read.clues.would_learn_from(known[read.piece.name])}
        due = [load for load in shares if in_doubt.intersection(load)]
    for before, read in pairwise(reads.values()):
        read.first_row = before.first_row + before.rows
    return list(reads.values()), list(zip(*shares.values(), strict=True))[1:]


def _loads(pieces: Sequence[Piece]) -> Iterator[range]:
    """Small files go together, since each load has a share for every partition."""
    first = size = 0
    for number, piece in enumerate(pieces):
        if number > first and size + piece.size > PIECE_BYTES:
            yield range(first, number)
            first, size = number, 0
        size += piece.size
    yield range(first, len(pieces))


def _with_memories(reads: Sequence[PieceRead], *, is_folder: bool) -> Iterator[_File]:
    """A folder may have other files too, unless some of their rows were taken for memories."""
    for name, group in groupby(reads, lambda read: read.piece.name):
        file = list(group)
        fault = next((read.fault for read in file if read.fault), None)
        if fault is None and any(read.records for read in file):
            yield file
            continue
        fault = fault or _skipped(file).nothing_left(name)
        is_other_file = is_folder and isinstance(fault, NotAStoreError)
        if not is_other_file or file[0].rows or file[0].piece.picked is not None:
            raise fault


def _skipped(file: _File) -> Skipped:
    return sum((read.skipped.after(read.first_row) for read in file), Skipped())


def _notices(workers: Workers, files: Sequence[_File], facts: Sequence[PartitionFacts]) -> Iterator[Notice]:
    """In the order that reading each file in turn gives them."""
    clashes = _clashes(workers, files, pl.concat(each.clashes for each in facts))
    counted: list[list[Notice]] = [[] for _ in files]
    for number, notice in chain.from_iterable(each.notices for each in facts):
        counted[number].append(notice)
    for number, file in enumerate(files):
        yield from (notice for read in file for notice in read.by_the_reader)
        yield from (_skipped(file) + clashes[number]).notices()
        yield from (notice for read in file for notice in read.set_aside)
        yield from tallies_last(counted[number])
    yield from (notice for each in facts for notice in each.merged)


def _clashes(workers: Workers, files: Sequence[_File], clashes: pl.DataFrame) -> list[Skipped]:
    """For each file, its rows whose id an earlier row has. Their pieces are read again, for the lines."""
    reads, is_skipping = list(chain(*files)), files[0][0].piece.options.skip_bad_rows
    listed = clashes.sort("index").filter(pl.int_range(pl.len()).over("file") < MOST_LISTED)
    listed = listed if is_skipping else listed.head(1)
    rows = sorted({*listed["index"], *listed["first"]})
    by_piece = groupby(rows, lambda row: reads[bisect(reads, row, key=lambda read: read.first_row) - 1])
    calls = [(read.piece, [row - read.first_row for row in own]) for read, own in by_piece]
    where = dict(zip(rows, chain(*workers.run(locate, calls, "Finding the bad rows")), strict=True))
    faults: list[list[tuple[int, InputError]]] = [[] for _ in files]
    for row, id, first, file in listed.iter_rows():
        fault = id_taken(f"{files[file][0].piece.name}, {where[row]}", id, where[first])
        if not is_skipping:
            raise fault
        faults[file].append((row, fault))
    totals = dict(clashes["file"].value_counts().iter_rows())
    return [Skipped(tuple(own), totals.get(number, 0)) for number, own in enumerate(faults)]


def _knowing_the_whole(store: Store, facts: Sequence[PartitionFacts], unread: pl.DataFrame) -> Store:
    """With the users and dates of the whole store, and the notices that depend on them."""
    users = pl.concat(
        [unread.drop("postdated").filter(pl.col("records") > 0), *(each.users for each in facts)]
    )
    users = users.group_by("scope").agg(pl.col("row").min(), pl.col("records").sum()).sort("row")
    whole = Whole(
        dict(users["scope", "records"].iter_rows()),
        pl.concat(each.landmarks for each in facts),
        min(filter(None, (each.first_created for each in facts)), default=None),
    )
    store, future = replace(store, whole=whole), sorted(filter(None, (each.postdated for each in facts)))
    number = sum(each.number for each in future) + int(unread["postdated"].sum())
    ahead = future_notices(store, replace(future[0], number=number) if future else None)
    return replace(store, notices=(*store.notices, *scope_notices(users["scope"]), *ahead))
