"""Which memory a stored id means, in a store whose exports each number their memories afresh."""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit import contents, prunings
from whyforget.audit.tables import SNAPSHOTS, TOMBSTONES, StoreRow
from whyforget.formats import identity
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store


def aligned_ids(
    connection: Connection, store: StoreRow, standing: Sequence[sa.Row[Any]], before: int | None = None
) -> dict[tuple[int, str, str], str]:
    """From a record's snapshot id, scope and stored id to the id by which its memory is shown.

    `standing` is `snapshots.snapshot_rows`; withdrawn snapshots are matched too, and name nothing that
    stands. A record that is not listed keeps its id, and where a format's ids last no record is read.
    `before` leaves out the snapshots that were imported after an entry.
    """
    every = connection.execute(sa.select(SNAPSHOTS).filter_by(store_key=store.key).order_by("id")).all()
    pruned = prunings.pruned(connection, store.key)
    every = [row for row in every if row.number not in pruned]
    rules = list(filter(None, (identity.renumbering(row.format) for row in every)))
    if not rules:
        return {}
    rows = [*(row for row in every if row.id not in {each.id for each in standing}), *standing]
    rows = [row for row in rows if before is None or row.id < before]
    fields = list({*IDENTITY, "content", "topic", *(name for rule in rules for name in rule.known_by)})
    # An erased memory's id passes to no earlier one, or erasing it twice would erase two.
    erased = sa.select(TOMBSTONES.c.scope, TOMBSTONES.c.memory_id).filter_by(store_key=store.key)
    found = identity.aligned_ids(
        _outlines(connection, rows, fields),
        [row.number for row in rows],
        {(scope, id) for scope, id in connection.execute(erased)},
    )
    return {(row.id, *memory): id for row, ids in zip(rows, found, strict=True) for memory, id in ids.items()}


def _outlines(connection: Connection, snapshots: Sequence[sa.Row[Any]], fields: Sequence[str]) -> list[Store]:
    """Snapshots with only these fields, as text."""
    if not snapshots:
        return []
    rows = contents.records_of_each(connection, [each.id for each in snapshots])
    saved = (
        json.loads(line) | {"scope": scope, "id": id}
        for scope, id, line in rows.select("scope", "memory_id", "record").iter_rows()
    )
    cells = [[record.get(name) and str(record[name]) for name in fields] for record in saved]
    return as_stores(
        pl.DataFrame(cells, dict.fromkeys(fields, pl.String), orient="row"), rows["snapshot_id"], snapshots
    )


def as_stores(
    records: pl.DataFrame, snapshot_ids: pl.Series, snapshots: Sequence[sa.Row[Any]]
) -> list[Store]:
    """Each snapshot with those of the `records` that have its id, and nothing else."""
    parts = records.with_columns(snapshot_ids).partition_by("snapshot_id", as_dict=True, include_key=False)
    none = records.clear()
    return [Store(name="", format=each.format, records=parts.get((each.id,), none)) for each in snapshots]
