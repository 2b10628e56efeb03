"""Reading a store into partitions on the workers. It is read exactly as one process would read it."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import polars as pl

from whyforget.cluster.partitions import Partitions
from whyforget.cluster.shuffle import (
    PartitionFacts,
    PieceRead,
    Positions,
    ToRead,
    build_partition,
    locate,
    share_out,
)
from whyforget.cluster.wanted import Wanted
from whyforget.cluster.workers import Remote, Workers
from whyforget.model.errors import InputError, NotAStoreError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store, Whole
from whyforget.model.tallies import added_up, in_order
from whyforget.read.bad_rows import MOST_LISTED, Skipped
from whyforget.read.clues import KnownClues, pooled
from whyforget.read.combine import fingerprint_of_parts, format_of_parts
from whyforget.read.dating import given
from whyforget.read.pieces import PIECE_BYTES, CannotSplitError, Piece, Survey
from whyforget.read.records import future_notices, id_taken
from whyforget.read.scopes import scope_notices
from whyforget.sources.files import Files, files_in, passed_over, survey_file
from whyforget.sources.source import Source


def read_pieces(
    workers: Workers, surveys: Sequence[Survey], options: ReadOptions, partitions: int, piece_bytes: int
) -> tuple[list[PieceRead], list[tuple[Remote, ...]]]:
    """What came of each piece, and each partition's shares. A fault that is certain is raised at once."""
    files = [file for file, survey in enumerate(surveys) for _ in survey.pieces]
    pieces = [piece for survey in surveys for piece in survey.pieces]
    known: list[KnownClues] = [{} for _ in surveys]
    reads: dict[int, PieceRead] = {}
    shares: dict[range, list[Remote]] = {}
    due = list(_loads(pieces, piece_bytes))
    while due:
        for load in due:
            asked = [ToRead(n, pieces[n], surveys[files[n]].scope, known[files[n]]) for n in load]
            shares[load] = workers.start_apart(1 + partitions, share_out, asked, options, partitions)
        for found, load in zip(
            workers.results([shares[load][0] for load in due], "Reading"), due, strict=True
        ):
            for number, read in zip(load, found, strict=True):
                if read.fault and not (read.clues.asked or isinstance(read.fault, NotAStoreError)):
                    raise read.fault
                reads[number], known[files[number]] = read, pooled(known[files[number]], read.clues)
        due = [load for load in shares if any(reads[n].clues.would_learn_from(known[files[n]]) for n in load)]
    return list(reads.values()), list(zip(*shares.values(), strict=True))[1:]


def _loads(pieces: Sequence[Piece], piece_bytes: int) -> Iterator[range]:
    """Small files go together, since each load has a share for every partition."""
    first = size = 0
    for number, piece in enumerate(pieces):
        if number > first and size + piece.size > piece_bytes:
            yield range(first, number)
            first, size = number, 0
        size += piece.size
    yield range(first, len(pieces))


PARTITION_SHARE = 0.75
"""A partition's size against a piece's. A forecast, which needs the most room, then fits well in 1 GB."""


@dataclass(frozen=True)
class _File:
    survey: Survey
    first_piece: int
    first_row: int
    reads: Sequence[PieceRead]

    def pieces(self) -> Iterator[tuple[int, int, PieceRead]]:
        """Each one's number, its first row, and what came of reading it."""
        row = self.first_row
        for number, read in enumerate(self.reads, self.first_piece):
            yield number, row, read
            row += read.rows

    @property
    def skipped(self) -> Skipped:
        return sum((read.skipped.after(row) for _, row, read in self.pieces()), Skipped())


def read_partitions(
    workers: Workers, source: Source, wanted: Wanted, piece_bytes: int = PIECE_BYTES
) -> Partitions:
    if not (isinstance(source, Files) and isinstance(source.path, str)):
        raise CannotSplitError("the store is not one file or one folder of parts")
    if (options := source.options).group_namespaces:
        raise CannotSplitError("`group_namespaces` needs every user at once")
    top = Path(source.path)
    paths = files_in(top) if top.is_dir() else []
    surveys = list(
        filter(None, workers.run(survey_file, source.to_survey(piece_bytes), "Measuring the files"))
    )

    size = sum(piece.size for survey in surveys for piece in survey.pieces)
    count = max(1, math.ceil(size / (piece_bytes * PARTITION_SHARE)))
    reads, shares = read_pieces(workers, surveys, options, count, piece_bytes)
    files = _files(surveys, reads, is_alone=not paths)
    left_out = passed_over(top, paths, {file.survey.name for file in files})

    read_at = datetime.now(UTC)
    layout = pl.DataFrame(
        [(piece, number, row) for number, file in enumerate(files) for piece, row, _ in file.pieces()],
        dict.fromkeys(("piece", "file", "first_row"), pl.UInt32),
        orient="row",
    )
    for_all = workers.start(copy, wanted)  # so that it is sent only once
    halves = [
        workers.start_apart(2, build_partition, layout, for_all, options, read_at, *theirs)
        for theirs in shares
    ]
    del shares  # so that each is freed as soon as its partition has it
    built: list[PartitionFacts | None] = list(
        workers.results([each for each, _ in halves], "Sorting by user")
    )
    facts = list(filter(None, built))
    clashes = _clashes(workers, files, pl.concat(each.clashes for each in facts), options)

    outline = _outline(str(top) if paths else source.path, files, facts, clashes, read_at)
    outline = given(replace(outline, notices=outline.notices + left_out), source.exported)
    held: dict[int, Remote] = {number: half for number, (_, half) in enumerate(halves) if built[number]}
    return Partitions(workers, count, held, _positions(files, facts), outline)


def _files(surveys: Sequence[Survey], reads: Sequence[PieceRead], *, is_alone: bool) -> list[_File]:
    """Those that hold memories."""
    files, piece, row = [], 0, 0
    for survey in surveys:
        file = _File(survey, piece, row, reads[piece : piece + len(survey.pieces)])
        piece += len(file.reads)
        fault = next((read.fault for read in file.reads if read.fault), None)
        if fault is None and all(read.rows == len(read.bad) for read in file.reads):
            fault = file.skipped.nothing_left(survey.name)
        if fault is None:
            files.append(file)
            row += sum(read.rows for read in file.reads)
        elif is_alone or not isinstance(fault, NotAStoreError) or file.reads[0].rows:
            raise fault
    return files


def _clashes(
    workers: Workers, files: Sequence[_File], clashes: pl.DataFrame, options: ReadOptions
) -> list[Skipped]:
    """For each file, its rows whose id an earlier row has. Their pieces are read again, for the lines."""
    if clashes.is_empty():
        return [Skipped()] * len(files)
    pieces = [(file, *each) for file in files for each in zip(file.survey.pieces, file.pieces(), strict=True)]
    starts = pl.Series([row for _, _, (_, row, _) in pieces], dtype=pl.UInt32)
    first_rows = pl.Series([file.first_row for file in files], dtype=pl.UInt32)
    clashes = clashes.sort("index")
    clashes = clashes.with_columns(file=first_rows.search_sorted(clashes["index"], "right") - 1)
    listed = clashes.filter(pl.int_range(pl.len()).over("file") < MOST_LISTED)
    listed = listed if options.skip_bad_rows else listed.head(1)
    rows = pl.concat([listed["index"], listed["first"]]).unique().sort()
    numbers = starts.search_sorted(rows, "right") - 1
    calls = [
        (pieces[number][1], options, [row - starts[number] for _, row in group])
        for number, group in groupby(zip(numbers, rows, strict=True), lambda pair: pair[0])
    ]
    found = [line for lines in workers.run(locate, calls, "Finding the bad rows") for line in lines]
    where = dict(zip(rows, found, strict=True))
    faults: list[list[tuple[int, InputError]]] = [[] for _ in files]
    for row, id, first, file in listed.iter_rows():
        fault = id_taken(f"{files[file].survey.name}, {where[row]}", id, where[first])
        if not options.skip_bad_rows:
            raise fault
        faults[file].append((row, fault))
    totals = dict(clashes["file"].value_counts().iter_rows())
    return [Skipped(tuple(own), totals.get(number, 0)) for number, own in enumerate(faults)]


def _outline(
    name: str,
    files: Sequence[_File],
    facts: Sequence[PartitionFacts],
    clashes: Sequence[Skipped],
    read_at: datetime,
) -> Store:
    scopes = pl.concat(each.scopes for each in facts).sort("row")
    fingerprints = [file.survey.fingerprint for file in files]
    store = Store(
        name=name,
        format=format_of_parts(file.survey.format for file in files),
        records=pl.concat(each.wanted for each in facts).sort("row").drop("row"),
        fingerprint=fingerprint_of_parts(fingerprints, [None] * len(files)) if files[1:] else fingerprints[0],
        read_at=read_at,
        whole=Whole(dict(scopes["scope", "records"].rows()), pl.concat(each.landmarks for each in facts)),
    )
    late: list[list[Notice]] = [[] for _ in files]
    for file, notice in (pair for each in facts for pair in each.notices):
        late[file].append(notice)
    notices: list[Notice] = []
    for own, clashing, counted in zip(files, clashes, late, strict=True):
        notices += [notice for read in own.reads for notice in read.by_the_reader]
        notices += (own.skipped + clashing).notices()
        notices += [*(notice for read in own.reads for notice in read.set_aside), *in_order(counted)]
    notices += [notice for each in facts for notice in each.merged]
    future = sorted(filter(None, (each.postdated for each in facts)))
    first = replace(future[0], number=sum(each.number for each in future)) if future else None
    whole = (*scope_notices(scopes["scope"]), *future_notices(store, first))
    return replace(store, notices=added_up(notices) + whole)


def _positions(files: Sequence[_File], facts: Sequence[PartitionFacts]) -> Positions:
    bad = [row + index for file in files for _, row, read in file.pieces() for index in read.bad]
    return Positions.of(
        pl.Series([file.first_row for file in files], dtype=pl.UInt32),
        pl.concat(each.positions for each in facts).group_by("file").max().sort("file"),
        pl.concat([pl.Series(bad, dtype=pl.UInt32), *(each.dropped for each in facts)]),
    )
