"""Separately read files as dated exports of one store."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import combinations, pairwise
from pathlib import PurePath

import polars as pl

from whyforget.model.record import IDENTITY, TIME
from whyforget.model.store import Store
from whyforget.model.times import ExportDate
from whyforget.read.combine import as_one, combine
from whyforget.read.dating import are_versions, month_in_name, version_in
from whyforget.read.identity import aligned, with_a_scope_each
from whyforget.read.registry import holds_history, traits_of
from whyforget.read.systems.listing import pages_of

UNDATED = datetime.min.replace(tzinfo=UTC)
_PART = re.compile(r"(?<![a-z])(page|part|chunk|batch|offset|p)[ ._=-]?\d+")


def grouped(files: Sequence[Store], *, in_order: bool = False) -> list[list[int]]:
    """The places of each export's files, oldest export first. `in_order` trusts the order of `files`."""

    def age(file: Store) -> tuple[datetime, int]:
        if not file and _best_date(file) == UNDATED:  # a store is emptied after it was filled
            return datetime.max.replace(tzinfo=UTC), 0
        # An addition would have moved the estimate, so of two files with one the fuller is the earlier.
        is_bare = file.latest and not _stated_date(file)
        fuller = [each for each in files if is_bare and each.latest == file.latest and len(each) > len(file)]
        return max(map(_best_date, [file, *fuller])), -len(file) if file.latest else 0

    places = list(range(len(files)))
    if not in_order:
        places.sort(key=lambda place: age(files[place]))
    shared = _shared(files)
    pairs = combinations(range(len(files)), 2)
    rivals = {(a, b) for a, b in pairs if _are_two_exports(files[a], files[b], shared.get((a, b), 0))}
    # Beside several parts of one export, an empty file is one more, such as a user with no memories.
    if rivals or sum(map(bool, files)) == 1:
        rivals |= {(a, b) for a in places for b in places if _is_emptied(files[a], files[b])}
    rivals |= {(b, a) for a, b in rivals}
    if not rivals:
        return [sorted(places)]
    groups: list[list[int]] = []
    contested = {a for a, _ in rivals}
    for place in (place for place in places if place in contested):
        with_a_rival = (n for n, group in enumerate(groups, 1) for m in group if (m, place) in rivals)
        after = max(with_a_rival, default=0)
        if after == len(groups):
            groups.append([])
        groups[after].append(place)
    for place in (place for place in places if place not in contested):
        # Unless its date says otherwise it joins the newest, where its memories are not taken for lost.
        on = _stated_date(files[place])
        alike = [group for group in groups if on and any(_stated_date(files[m]) == on for m in group)]
        (alike or groups)[-1].append(place)
    return [sorted(group) for group in groups]


def cannot_precede(one: Store, other: Store) -> bool:
    at, known = one.export_date.at, other.export_date.known
    if at is None or known is None:
        return False
    return at > known if one.export_date.known else at.date() > known.date()  # a day may stand for all of it


def order_doubt(earlier: Store, later: Store, *, chosen: bool = False) -> str:
    """Why the two may be the other way round; empty if nothing suggests it.

    Only their dates can cast doubt on an order that the user has `chosen`.
    """
    if cannot_precede(earlier, later):
        return "their dates say the opposite"
    if chosen or cannot_precede(later, earlier) or earlier.records.equals(later.records):
        return ""
    if earlier.export_date.known and later.export_date.known:
        return "both have the same date"
    if earlier.latest is None or later.latest is None:
        return "there is no date to go by"
    if earlier.latest == later.latest:
        return "both end with a memory of the same date"
    if earlier.latest > later.latest:
        return "the one taken as earlier has the newest memory"
    both = earlier.records.join(later.records, on=IDENTITY)
    growing = ("confirmed_at", "last_used_at", "access_count")
    went_back = pl.any_horizontal(pl.col(name) > pl.col(f"{name}_right") for name in growing)
    if both.select(went_back.any()).item():
        return "a memory was used or changed more recently in the one taken as earlier"
    return ""


def _stated_date(file: Store) -> datetime | None:
    """The day, or failing that the month, that the file is said to be of."""
    known = file.export_date.known
    return datetime(known.year, known.month, known.day, tzinfo=UTC) if known else month_in_name(file)


def _best_date(file: Store) -> datetime:
    date = file.export_date
    return date.known or max(date.at or UNDATED, version_in(file.name)[1] or month_in_name(file) or UNDATED)


def _shared(files: Sequence[Store]) -> dict[tuple[int, int], int]:
    """How many memories each pair of files has in common, if any."""
    if len(files) < 2:
        return {}
    ids = pl.concat(file.records.select(*IDENTITY, place=place) for place, file in enumerate(files))
    pairs = ids.join(ids, on=IDENTITY).group_by("place", "place_right").len()
    return {(a, b): size for a, b, size in pairs.iter_rows()}


def _are_two_exports(a: Store, b: Store, shared: int) -> bool:
    """Rather than pages, one file a user, or notes that happen to share a line."""
    if traits_of(a.format).scope_from_path:
        return False
    if are_versions(a.name, b.name):
        return True
    if a.scopes.keys().isdisjoint(b.scopes):
        return False
    dates = a.export_date, b.export_date
    if all(date.by == "given" for date in dates) and dates[0].at != dates[1].at:
        return True
    is_firm = all(date.by in ("given", "read", "stated") for date in dates)
    are_days_apart = is_firm and abs(_best_date(a) - _best_date(b)) >= timedelta(days=1)
    if not (shared or are_days_apart) or _are_pages(a, b):
        return False
    if are_days_apart:
        return True
    is_most = 2 * shared > min(len(a), len(b))
    said_apart = None not in (said := {_stated_date(a), _stated_date(b)}) and len(said) == 2
    if traits_of(a.format).ids_from_text:
        # Daily notes have dates for names, and may repeat a line.
        is_daily = all(re.fullmatch(r"[\d_.-]+", PurePath(file.name).stem) for file in (a, b))
        return (said_apart and not is_daily) or (is_most and shared > 1)
    # Pages overlap a little, where one ends and the next begins.
    left, right = (file.records.select(*IDENTITY, "content") for file in (a, b))
    seams = ((left, right), (right, left))
    is_seam = any(one.tail(shared).equals(other.head(shared)) for one, other in seams)
    return said_apart or is_most or not is_seam


def _is_emptied(full: Store, empty: Store) -> bool:
    """Rather than a last page, a blank day among daily notes, or another file of the same date."""
    if not full or empty or _are_pages(full, empty):
        return False
    if version_in(empty.name)[1] and traits_of(full.format).ids_from_text:
        return bool(version_in(empty.name)[0]) and _stated_date(empty) != _stated_date(full)
    return not _stated_date(empty) or _stated_date(empty) != _stated_date(full)


def _are_pages(a: Store, b: Store) -> bool:
    """By their names, or by what they say of the listing that they belong to."""
    names = [PurePath(file.name).name.lower() for file in (a, b)]
    if names[0] != names[1] and _PART.sub("", names[0]) == _PART.sub("", names[1]):
        return True
    first, second = pages_of(a), pages_of(b)
    if not (first and second) or _stated_date(a) != _stated_date(b):
        return False
    return first[0].total == second[0].total and not (first[0].first and second[0].first)


DELETED = pl.col("deleted_at").is_not_null() | pl.col("retired_as").eq_missing("deleted")


@dataclass(frozen=True, eq=False)
class Export:
    """A store as it was on one date."""

    held: Store | Callable[[], Store]
    """The `store`, or for a snapshot in the workspace, what loads it once it is needed."""
    date: ExportDate
    listed: Store | None = None
    """The export's own files, where a history was merged into `store`."""
    history: Store | None = None
    """The whole history, with the memories that no export lists."""
    parts: tuple[int, ...] = ()
    """Which of the files that were opened together it is made of, counted from 0."""
    doubt: str = ""
    """Why it may be older than the export before it; empty if its place is not in doubt."""

    @cached_property
    def store(self) -> Store:
        """With what the source's history adds: earlier wordings, and deleted memories as deleted."""
        return self.held() if callable(self.held) else self.held

    @property
    def own(self) -> Store:
        """Without what a history adds."""
        return self.store if self.listed is None else self.listed

    @property
    def present(self) -> pl.DataFrame:
        """The records that the export itself lists."""
        if not holds_history(self.own):
            return self.own.records
        # Where an export names users, a memory with none is known only to the history.
        is_listed = (pl.col("scope") != "") | (list(self.own.scopes) == [""])
        return self.own.records.filter(~DELETED, is_listed).with_columns(position=pl.int_range(pl.len()))

    @property
    def taken_at(self) -> datetime | None:
        return self.date.at

    @property
    def estimated(self) -> bool:
        """The date is the newest time in the files; the export was taken then or later."""
        return not self.date.known

    @property
    def when(self) -> str:
        return self.date.when

    def could_precede(self, other: "Export") -> bool:
        return not cannot_precede(self.own, other.own)


def as_runs(exports: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The records of exports, oldest first, as `Case.runs`: each is a run of one export."""
    numbered = (records.with_columns(export=pl.lit(number)) for number, records in enumerate(exports))
    return pl.concat(numbered).with_columns(first_export="export", came=pl.int_range(pl.len()))


def with_endings(runs: pl.DataFrame, exports: int) -> pl.DataFrame:
    """A run is `gone` if the next export lacks the memory, and `vanished` if it was not `deleted` first."""
    listed_again = pl.lit(exports)
    if exports > 1:
        listed_again = pl.col("first_export").shift(-1).over(IDENTITY).fill_null(exports)
    runs = runs.with_columns(gone=pl.col("export") + 1 < listed_again, deleted=DELETED)
    return runs.with_columns(vanished=pl.col("gone") & ~pl.col("deleted"))


def gone_between(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    """Those of one export's records that the next export's lack."""
    columns = *IDENTITY, "content", "deleted_at", "retired_as"
    return with_endings(as_runs(records.select(columns) for records in (earlier, later)), 2).filter("gone")


def exports_from(stores: Sequence[Store], *, ordered: bool = False) -> list[Export]:
    """Oldest first, or if `ordered` as they come. Pages, or one file a user, are one export."""
    stores = with_a_scope_each(stores)
    places = [n for n, store in enumerate(stores) if not traits_of(store.format).is_history]
    histories = [store for n, store in enumerate(stores) if n not in places]
    history = as_one(histories) if histories else None
    if not places:
        return [] if history is None else [Export(history, history.export_date, history=history)]
    files = [stores[n] for n in places]
    groups = [tuple(places[n] for n in group) for group in grouped(files, in_order=ordered)]
    wholes = [as_one([stores[n] for n in group if stores[n]] or [stores[group[0]]]) for group in groups]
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
            went = gone_between(exports[-1].present, store.records)
            deletions = history.records.join(went, on=IDENTITY, how="semi")
            times.append(deletions.select(pl.col("deleted_at").max()).item())
        at = store.export_date.known or max(filter(None, times), default=None)
        date = replace(store.export_date, at=at)
        if history is None:
            exports.append(Export(store, date))
        else:
            merged = _with_history(store, history, None if number == len(stores) else date.at or UNDATED)
            exports.append(Export(merged, date, listed=store, history=history))
    return exports


def without_gaps(snapshot: Store) -> Store:
    """Its positions have gaps where memories were erased, and a gap is not a move."""
    if not snapshot.records["position"].is_sorted():
        return snapshot
    return replace(snapshot, records=snapshot.records.with_columns(position=pl.int_range(pl.len())))


def _with_owners(history: Store, stores: Sequence[Store]) -> Store:
    """A history names no user; any export that lists the id does."""
    owners = pl.concat(store.records.select("id", owner="scope") for store in stores)
    records = history.records.join(owners.unique("id", keep="last"), "id", "left", maintain_order="left")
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
