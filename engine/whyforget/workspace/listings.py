"""A snapshot's listing: which stored rows it holds and in what order, in a few bytes a memory at most."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.engine import Connection

from whyforget.model.errors import InputError
from whyforget.workspace.tables import LISTINGS, among

Numbers = NDArray[np.int64]
_NUMBERS = ("versions", "numbers", "positions", "uses", "use_numbers")


class DamagedError(InputError):
    def __init__(self, entry: int) -> None:
        problem = f"the snapshot that entry {entry} imported is damaged"
        super().__init__("`workspace`", problem, "Run `verify`, and go back to a copy of the workspace")


@dataclass(frozen=True)
class Listing:
    snapshot_id: int
    store_key: str
    versions: Numbers
    """Each record's row of `versions`."""
    numbers: Numbers
    """Each record's place in the export. Erasure leaves gaps."""
    positions: Numbers
    ids: list[str | None]
    """Each record's id if that does not last, else None. Empty if they all last."""
    uses: Numbers
    use_numbers: Numbers

    def save(self, connection: Connection) -> None:
        # Neighbours mostly differ by one, so their differences compress to almost nothing.
        packed = {
            name: zlib.compress(np.diff(getattr(self, name), prepend=0).astype("<i8").tobytes())
            for name in _NUMBERS
        }
        connection.execute(LISTINGS.delete().filter_by(snapshot_id=self.snapshot_id))
        connection.execute(
            LISTINGS.insert().values(
                snapshot_id=self.snapshot_id,
                store_key=self.store_key,
                memories=len(self.versions),
                ids=zlib.compress(json.dumps(self.ids).encode()),
                **packed,
            )
        )

    @classmethod
    def unpacked(cls, row: sa.Row[Any]) -> Self:
        try:
            numbers = {
                name: np.frombuffer(zlib.decompress(getattr(row, name)), "<i8").cumsum() for name in _NUMBERS
            }
            found = cls(row.snapshot_id, row.store_key, ids=json.loads(zlib.decompress(row.ids)), **numbers)
            sizes = {*map(len, (found.versions, found.numbers, found.positions, found.ids or found.numbers))}
        except (zlib.error, ValueError, TypeError):
            raise DamagedError(row.snapshot_id) from None
        if len(sizes) > 1 or len(found.uses) != len(found.use_numbers):
            raise DamagedError(row.snapshot_id)
        return found


def stored(connection: Connection, snapshot_id: int) -> sa.Row[Any] | None:
    return connection.execute(sa.select(LISTINGS).filter_by(snapshot_id=snapshot_id)).first()


def of(connection: Connection, snapshot_id: int) -> Listing:
    if (row := stored(connection, snapshot_id)) is None:
        raise DamagedError(snapshot_id)
    return Listing.unpacked(row)


def each_of(connection: Connection, ids: list[int]) -> Iterator[Listing]:
    """In no order, and unpacked one at a time."""
    rows = connection.execute(sa.select(LISTINGS).where(among(connection, LISTINGS.c.snapshot_id, ids))).all()
    for missing in set(ids) - {row.snapshot_id for row in rows}:
        raise DamagedError(missing)
    return map(Listing.unpacked, rows)


def size(connection: Connection, snapshot_id: int) -> int:
    return connection.scalar(sa.select(LISTINGS.c.memories).filter_by(snapshot_id=snapshot_id)) or 0


def snapshot_ids(connection: Connection, store_key: str) -> list[int]:
    """Of the snapshots whose memories are held, in the order imported."""
    query = sa.select(LISTINGS.c.snapshot_id).filter_by(store_key=store_key).order_by(LISTINGS.c.snapshot_id)
    return list(connection.scalars(query))


def every(connection: Connection, store_key: str) -> Iterator[Listing]:
    """One at a time, in the order imported."""
    return (of(connection, id) for id in snapshot_ids(connection, store_key))
