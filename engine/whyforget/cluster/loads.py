"""Having every piece read, and read again where another piece of its file shows how it is to be read."""

from collections.abc import Iterator, Sequence

from whyforget.cluster.sharing import PieceRead, ToRead, share_out
from whyforget.cluster.workers import Held, Workers
from whyforget.formats.pieces import Piece, Survey
from whyforget.formats.text.clues import Found, pooled
from whyforget.model.errors import NotAStoreError
from whyforget.model.reading import ReadOptions


def read_pieces(
    workers: Workers, surveys: Sequence[Survey], options: ReadOptions, partitions: int, piece_bytes: int
) -> tuple[list[PieceRead], list[tuple[Held, ...]]]:
    """What came of each piece, and each partition's shares. A fault that is certain is raised at once."""
    files = [file for file, survey in enumerate(surveys) for _ in survey.pieces]
    pieces = [piece for survey in surveys for piece in survey.pieces]
    known: list[Found] = [{} for _ in surveys]
    reads: dict[int, PieceRead] = {}
    shares: dict[range, list[Held]] = {}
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
