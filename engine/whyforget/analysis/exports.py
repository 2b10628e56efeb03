"""Separately read files as dated exports of one store."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import polars as pl

from whyforget.formats.combine import as_one, combine
from whyforget.formats.registry import holds_history, traits_of
from whyforget.model.record import IDENTITY, TIME
from whyforget.model.store import Store
from whyforget.model.times import day

DELETED = pl.col("deleted_at").is_not_null() | pl.col("retired_as").eq_missing("deleted")
_UNDATED = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class Export:
    """A store as it was on one date."""

    store: Store
    """With what the source's history adds: earlier wordings, and deleted memories as deleted."""
    taken_at: datetime | None
    estimated: bool = False
    """The date is the newest time in the files; the export was taken then or later."""
    listed: Store | None = None
    """The export's own files, where a history was merged into `store`."""
    history: Store | None = None
    """The whole history, with the memories that no export lists."""

    @property
    def present(self) -> pl.DataFrame:
        """The records that the export itself lists."""
        store = self.store if self.listed is None else self.listed
        if not holds_history(store):
            return store.records
        # Where an export names users, a memory with none is known only to the history.
        is_listed = (pl.col("scope") != "") | (list(store.scopes) == [""])
        return store.records.filter(~DELETED, is_listed).with_columns(position=pl.int_range(pl.len()))

    @property
    def when(self) -> str:
        if self.taken_at is None:
            return "an unknown date"
        return day(self.taken_at) + (" (estimated)" if self.estimated else "")


def exports_from(stores: Sequence[Store]) -> list[Export]:
    """Oldest first. Files that share no id, such as pages or one file a user, are one export."""
    histories = [store for store in stores if traits_of(store.format).is_history]
    files = [store for store in stores if not traits_of(store.format).is_history]
    history = as_one(histories) if histories else None
    if not files:
        return [] if history is None else [Export(history, history.latest, estimated=True, history=history)]
    groups: list[list[Store]] = []
    # An addition would have moved the date, so of two files with one date the fuller is the earlier.
    for file in sorted(files, key=lambda file: (file.latest or _UNDATED, -len(file) if file.latest else 0)):
        last_shared = max((n for n, group in enumerate(groups) if _shares_ids(file, group)), default=-1)
        if last_shared + 1 == len(groups):
            groups.append([])
        groups[last_shared + 1].append(file)
    return in_order([as_one(sorted(group, key=files.index)) for group in groups], history)


def in_order(stores: Sequence[Store], history: Store | None = None) -> list[Export]:
    """Exports whose order is known, with the source's history merged into each."""
    if history is not None:
        history = _with_owners(history, stores)
    exports: list[Export] = []
    for number, store in enumerate(stores, start=1):
        times = [store.latest, exports[-1].taken_at if exports else None]
        if history is not None and exports:
            # An export that lacks a memory was taken after that memory's deletion.
            went = exports[-1].present.join(store.records, on=IDENTITY, how="anti")
            deletions = history.records.join(went, on=IDENTITY, how="semi")
            times.append(deletions.select(pl.col("deleted_at").max()).item())
        taken_at = max(filter(None, times), default=None)
        if history is None:
            exports.append(Export(store, taken_at, estimated=True))
        else:
            merged = _with_history(store, history, None if number == len(stores) else taken_at or _UNDATED)
            exports.append(Export(merged, taken_at, estimated=True, listed=store, history=history))
    return exports


def snapshot_export(store: Store, taken_at: datetime | None, history: Store | None = None) -> Export:
    """A snapshot has gaps where memories were erased, and a gap is not a move."""
    if store.records["position"].is_sorted():
        store = replace(store, records=store.records.with_columns(position=pl.int_range(pl.len())))
    return Export(store, taken_at, estimated=taken_at == store.latest, history=history)


def _shares_ids(file: Store, group: Sequence[Store]) -> bool:
    ids = file.records.select(IDENTITY)
    return any(not ids.join(other.records, on=IDENTITY, how="semi").is_empty() for other in group)


def _with_owners(history: Store, stores: Sequence[Store]) -> Store:
    """A history names no user; any export that lists the id does."""
    owners = pl.concat(store.records.select("id", owner="scope") for store in stores).unique(
        "id", keep="last"
    )
    records = history.records.join(owners, on="id", how="left", maintain_order="left")
    return replace(history, records=records.with_columns(scope=pl.coalesce("owner", "scope")).drop("owner"))


def _with_history(store: Store, history: Store, until: datetime | None) -> Store:
    """Of the memories that the export lacks only the deleted are added, so that none looks present."""
    listed = pl.col("id").is_in(store.records["id"].implode())
    records = history.records.filter(listed | DELETED)
    if until is not None:
        written = pl.max_horizontal("created_at", "confirmed_at")
        records = records.filter(
            pl.when(listed).then(written <= until).otherwise(pl.col("deleted_at") <= until)
        ).with_columns(
            deleted_at=pl.when(listed).then(pl.lit(None, TIME)).otherwise("deleted_at"),
            retired_as=pl.when(~listed).then("retired_as"),
        )
    if records.is_empty():
        return store
    part = replace(history, records=records, fingerprint=f"{history.fingerprint} until {until}")
    return replace(combine([store, part], store.name), uses_logged=store.uses_logged)
