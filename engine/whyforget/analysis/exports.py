"""Separately read files as dated exports of one store."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

import polars as pl

from whyforget.analysis.export_order import UNDATED, cannot_precede, grouped, order_doubt
from whyforget.formats.combine import as_one, combine
from whyforget.formats.identity import aligned, apart
from whyforget.formats.registry import holds_history, traits_of
from whyforget.model.export_date import DatedBy, ExportDate
from whyforget.model.record import IDENTITY, TIME
from whyforget.model.store import Store

DELETED = pl.col("deleted_at").is_not_null() | pl.col("retired_as").eq_missing("deleted")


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
    parts: tuple[int, ...] = ()
    """Which of the files that were opened together it is made of, counted from 0."""
    doubt: str = ""
    """Why it may be older than the export before it; empty if its place is not in doubt."""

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
    def date(self) -> ExportDate:
        known: DatedBy = self.store.dated.by if self.store.dated else "given"
        return ExportDate(self.taken_at, "estimated" if self.estimated else known)

    def could_precede(self, other: "Export") -> bool:
        return not cannot_precede(self.listed or self.store, other.listed or other.store)

    @property
    def when(self) -> str:
        return self.date.when


def exports_from(stores: Sequence[Store], *, ordered: bool = False) -> list[Export]:
    """Oldest first, or if `ordered` as they come. Pages, or one file a user, are one export."""
    stores = apart(stores)
    places = [n for n, store in enumerate(stores) if not traits_of(store.format).is_history]
    histories = [store for n, store in enumerate(stores) if n not in places]
    history = as_one(histories) if histories else None
    if not places:
        if history is None:
            return []
        return [Export(history, history.export_date.at, not history.export_date.known, history=history)]
    groups = [
        tuple(places[n] for n in group) for group in grouped([stores[n] for n in places], in_order=ordered)
    ]
    wholes = [as_one([stores[n] for n in group]) for group in groups]
    doubts = ["", *(order_doubt(*pair, chosen=ordered) for pair in pairwise(wholes))]
    return [
        replace(export, parts=group, doubt=doubt)
        for export, group, doubt in zip(in_order(wholes, history), groups, doubts, strict=True)
    ]


def in_order(stores: Sequence[Store], history: Store | None = None) -> list[Export]:
    """Exports whose order is known, with the source's history merged into each."""
    stores = aligned(stores)
    if history is not None:
        history = _with_owners(history, stores)
    exports: list[Export] = []
    for number, store in enumerate(stores, start=1):
        times = [store.export_date.at, exports[-1].taken_at if exports else None]
        if history is not None and exports:
            # An export that lacks a memory was taken after that memory's deletion.
            went = exports[-1].present.join(store.records, on=IDENTITY, how="anti")
            deletions = history.records.join(went, on=IDENTITY, how="semi")
            times.append(deletions.select(pl.col("deleted_at").max()).item())
        known = store.export_date.known
        taken_at = known or max(filter(None, times), default=None)
        if history is None:
            exports.append(Export(store, taken_at, estimated=not known))
        else:
            merged = _with_history(store, history, None if number == len(stores) else taken_at or UNDATED)
            exports.append(Export(merged, taken_at, estimated=not known, listed=store, history=history))
    return exports


def snapshot_export(store: Store, taken_at: datetime | None, history: Store | None = None) -> Export:
    """A snapshot has gaps where memories were erased, and a gap is not a move."""
    if store.records["position"].is_sorted():
        store = replace(store, records=store.records.with_columns(position=pl.int_range(pl.len())))
    return Export(store, taken_at, estimated=not store.export_date.known, history=history)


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
    return replace(combine([store, part], store.name), uses_logged=store.uses_logged, dated=store.dated)
