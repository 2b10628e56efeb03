"""A store that lies in partitions on the workers, each of which opens as a store of its own."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import polars as pl

from whyforget.cluster.shuffle import Positions, by_partition, partition_of, with_absent
from whyforget.cluster.workers import Remote, Workers
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store, Whole, newest_times
from whyforget.read.inference import infer_signals


@dataclass(frozen=True, eq=False)
class Context:
    """What a partition's records need, to be a store that ranks as they would among all the others."""

    store: Store
    """With no records, and with the partition's own events."""
    positions: Positions

    def opened(self, held: pl.DataFrame) -> tuple[Store, pl.Series]:
        """Also each record's `row` in the whole store."""
        records = self.positions.given_to(with_absent(held))
        store = replace(self.store, records=records.drop("row"))
        return _inferring_as(self.store, store), records["row"]


@dataclass(frozen=True, eq=False)
class Partitions:
    """The store as the command sees it: an outline here, and the records on the workers."""

    workers: Workers
    count: int
    held: dict[int, Remote]
    """The records of each partition that has any."""
    positions: Positions
    outline: Store
    """The store with its log, scopes, dates and notices, and only the records that were `Wanted`."""

    def each(self) -> Iterator[tuple[int, Remote, Context]]:
        """Each partition's number, records and surroundings."""
        outline = self.outline
        bare = Store(
            name=outline.name,
            format=outline.format,
            records=outline.records.clear(),
            inferred=None if outline.inferred is None else outline.inferred.clear(),
            uses_logged=outline.uses_logged,
            read_at=outline.read_at,
            whole=Whole({}, newest_times(outline.landmarks(), outline.read_at)),
        )
        events = by_partition(outline.events, self.count)
        for number, held in self.held.items():
            yield number, held, Context(replace(bare, events=events[number]), self.positions)

    def with_users(self, scopes: Collection[str]) -> Store:
        """The outline, with all the records of these users."""
        numbers = sorted(set(partition_of(scopes, self.count)) & self.held.keys())
        calls = [(self.held[number], self.positions, list(scopes)) for number in numbers]
        theirs = pl.concat(self.workers.run(records_of, calls, "Fetching users")).sort("row").drop("row")
        others = self.outline.records.join(theirs, on=IDENTITY, how="anti", maintain_order="left")
        return _inferring_as(
            self.outline, replace(self.outline, records=pl.concat([theirs, others], rechunk=True))
        )


def records_of(held: pl.DataFrame, positions: Positions, scopes: list[str]) -> pl.DataFrame:
    return positions.given_to(with_absent(held.filter(pl.col("scope").is_in(scopes))))


def _inferring_as(model: Store, store: Store) -> Store:
    return store if model.inferred is None else replace(infer_signals(store), fingerprint=store.fingerprint)
