"""Which files are parts of one export, and which export came first."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import PurePath

import polars as pl

from whyforget.formats.dating import month_in_name
from whyforget.formats.registry import traits_of
from whyforget.formats.systems.paging import pages_of
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store

UNDATED = datetime.min.replace(tzinfo=UTC)
_PART = re.compile(r"(?<![a-z])(page|part|chunk|batch|offset|p)[ ._=-]?\d+")


def grouped(files: Sequence[Store], *, in_order: bool = False) -> list[list[int]]:
    """The places of each export's files, oldest export first. `in_order` trusts the order of `files`."""

    def age(file: Store) -> tuple[datetime, int]:
        # An addition would have moved the estimate, so of two files with one the fuller is the earlier.
        is_bare = file.latest and not _said(file)
        fuller = [each for each in files if is_bare and each.latest == file.latest and len(each) > len(file)]
        return max(map(_about, [file, *fuller])), -len(file) if file.latest else 0

    places = list(range(len(files)))
    if not in_order:
        places.sort(key=lambda place: age(files[place]))
    shared = _shared(files)
    rivals = {
        (a, b)
        for b in places
        for a in range(b)
        if _are_two_exports(files[a], files[b], shared.get((a, b), 0))
    }
    rivals |= {(b, a) for a, b in rivals}
    if not rivals:
        return [sorted(places)]
    groups: list[list[int]] = []
    contested = {a for a, _ in rivals}
    for place in (place for place in places if place in contested):
        after = max(
            (n for n, group in enumerate(groups, 1) for m in group if (m, place) in rivals), default=0
        )
        if after == len(groups):
            groups.append([])
        groups[after].append(place)
    for place in (place for place in places if place not in contested):
        # Unless its date says otherwise it joins the newest, where its memories are not taken for lost.
        on = _said(files[place])
        alike = [group for group in groups if on and any(_said(files[m]) == on for m in group)]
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
    if both.select(
        pl.any_horizontal(pl.col(name) > pl.col(f"{name}_right") for name in growing).any()
    ).item():
        return "a memory was used or changed more recently in the one taken as earlier"
    return ""


def _said(file: Store) -> datetime | None:
    """The day, or failing that the month, that the file is said to be of."""
    known = file.export_date.known
    return datetime(known.year, known.month, known.day, tzinfo=UTC) if known else month_in_name(file)


def _about(file: Store) -> datetime:
    date = file.export_date
    return date.known or max(date.at or UNDATED, month_in_name(file) or UNDATED)


def _shared(files: Sequence[Store]) -> dict[tuple[int, int], int]:
    """How many memories each pair of files has in common, if any."""
    if len(files) < 2:
        return {}
    ids = pl.concat(file.records.select(*IDENTITY, place=place) for place, file in enumerate(files))
    pairs = ids.join(ids, on=IDENTITY).group_by("place", "place_right").len()
    return {(a, b): size for a, b, size in pairs.iter_rows()}


def _are_two_exports(a: Store, b: Store, shared: int) -> bool:
    """Rather than pages, one file a user, or notes that happen to share a line."""
    if a.scopes.keys().isdisjoint(b.scopes) or traits_of(a.format).scope_from_path:
        return False
    dates = a.export_date, b.export_date
    if all(date.by == "given" for date in dates) and dates[0].at != dates[1].at:
        return True
    is_firm = all(date.by in ("given", "read", "stated") for date in dates)
    are_days_apart = is_firm and abs(_about(a) - _about(b)) >= timedelta(days=1)
    if not (shared or are_days_apart) or _are_pages(a, b):
        return False
    if are_days_apart:
        return True
    is_most = 2 * shared > min(len(a), len(b))
    said_apart = None not in (said := {_said(a), _said(b)}) and len(said) == 2
    if traits_of(a.format).ids_from_text:
        # Daily notes have dates for names, and may repeat a line.
        is_daily = all(re.fullmatch(r"[\d_.-]+", PurePath(file.name).stem) for file in (a, b))
        return (said_apart and not is_daily) or (is_most and shared > 1)
    # Pages overlap a little, where one ends and the next begins.
    left, right = (file.records.select(*IDENTITY, "content") for file in (a, b))
    seams = ((left, right), (right, left))
    is_seam = any(one.tail(shared).equals(other.head(shared)) for one, other in seams)
    return said_apart or is_most or not is_seam


def _are_pages(a: Store, b: Store) -> bool:
    """By their names, or by what they say of the listing that they belong to."""
    names = [PurePath(file.name).name.lower() for file in (a, b)]
    if names[0] != names[1] and _PART.sub("", names[0]) == _PART.sub("", names[1]):
        return True
    first, second = pages_of(a), pages_of(b)
    if not (first and second) or _said(a) != _said(b):
        return False
    return first[0].total == second[0].total and not (first[0].first and second[0].first)
