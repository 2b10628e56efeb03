"""On a worker: a partition's records brought together, with what takes all of a user's rows to decide."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from whyforget.cluster.packing import with_absent, without_absent
from whyforget.cluster.wanted import Wanted
from whyforget.formats.combine import once_each
from whyforget.formats.future_dates import Postdated, postdated
from whyforget.formats.records import settle
from whyforget.model.errors import Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.record import RECORD
from whyforget.model.store import Store


@dataclass(frozen=True, eq=False, kw_only=True)
class Settled:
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


def settle_partition(
    pieces: pl.DataFrame,
    wanted: Wanted,
    options: ReadOptions,
    read_at: datetime,
    *shares: pl.DataFrame | None,
) -> tuple[Settled | None, pl.DataFrame | None]:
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
    files = [settle(file, options) for file in read.partition_by("file")]
    stacked = pl.concat(records for records, _, _ in files).rename({"index": "row"})
    records, merged = once_each(stacked.with_columns(is_history=False))
    if merged:  # a memory stays where it first stood
        firsts = stacked.select("row", "position")
        records = records.drop("position").join(firsts, on="row", maintain_order="left")
    store = Store(name="", format="", records=records.select(list(RECORD)), read_at=read_at)
    if early := postdated(store):
        early = Postdated(records["row"][early.row], early.content, early.at, early.number)
    position = pl.col("position")
    facts = Settled(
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
        postdated=early,
    )
    return facts, without_absent(records)
