"""Signs that an export stops short of the whole store. The notices give counts, never names."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from whyforget.formats.reader import DefaultLimit, Traits
from whyforget.model.errors import Notice
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import count

CUT_SHORT = "cut-short"
_MANY_SCOPES = 3


@dataclass(frozen=True)
class Page:
    """What one saved response says about the listing that it belongs to."""

    scopes: frozenset[str]
    total: int | None = None
    more: bool = False
    first: bool = False


class _Unfinished(Notice):
    """Remembers its pages, since another file may hold the rest. They are no field, so no report has them."""

    pages: Sequence[Page] = ()


def pages_of(store: Store) -> list[Page]:
    """Empty unless it says that it is only part of a listing."""
    return [page for each in store.notices if isinstance(each, _Unfinished) for page in each.pages]


def cut_short(
    limit: DefaultLimit | None, sizes: Mapping[str, int], pages: Sequence[Page]
) -> tuple[Notice, ...]:
    return _unfinished(sizes, pages) or _at_default_size(limit, list(sizes.values()))


def cut_short_together(stores: Sequence[Store], traits_of: Callable[[str], Traits]) -> tuple[Notice, ...]:
    """Judged afresh over all the files of each format."""
    notices: tuple[Notice, ...] = ()
    for format in dict.fromkeys(store.format for store in stores):
        alike = [store for store in stores if store.format == format]
        pages: list[Page] = []
        for store in alike:
            pages += pages_of(store) or [Page(frozenset(store.scopes))]
        ids = pl.concat(store.records.select(IDENTITY) for store in alike).unique()
        sizes = dict(ids.group_by("scope").len().iter_rows())
        notices += cut_short(traits_of(format).default_limit, sizes, pages)
    return notices


def _unfinished(sizes: Mapping[str, int], pages: Sequence[Page]) -> tuple[Notice, ...]:
    listings = defaultdict(list)
    for page in pages:
        listings[page.total].append(page)
    missing, open_ended = 0, False
    for total, alike in listings.items():
        last = [page for page in alike if not page.more]
        if total is not None:
            held = sum(sizes.get(scope, 0) for scope in {scope for page in alike for scope in page.scopes})
            # Two users may have the same total; each has a first page of their own.
            missing += max(0, total * max(1, len({page.scopes for page in alike if page.first})) - held)
            open_ended |= not last
        elif not any(not page.scopes for page in last):
            ended = {scope for page in last for scope in page.scopes}
            open_ended |= any(page.more and not page.scopes & ended for page in alike)
    if not (missing or open_ended):
        return ()
    sign = f"by its own count it lacks {count(missing, 'memory')}" if missing else "it points to a next page"
    notice = _Unfinished(CUT_SHORT, f"The export looks cut short: {sign}. Save every page and load them all.")
    notice.pages = pages
    return (notice,)


def _at_default_size(limit: DefaultLimit | None, sizes: Sequence[int]) -> tuple[Notice, ...]:
    if limit is None:
        return ()
    for size, option in limit.lifted_by.items():
        hits = sizes.count(size)
        # Unless scopes are listed one at a time, a single scope of this size among others is mere chance.
        at_the_top = hits >= (1 if limit.per_scope else 2) and max(sizes) == size
        if at_the_top or (hits >= _MANY_SCOPES and hits * 4 >= len(sizes)):
            sign = f"{hits:,} of {count(len(sizes), 'user')} {'has' if hits == 1 else 'have'}"
        elif sum(sizes) == size and not limit.per_scope:
            sign = "it has"
        else:
            continue
        message = (
            f"The export looks cut short: {sign} exactly {size} memories, the library's default limit."
            f" Export again with {option}."
        )
        return (Notice(CUT_SHORT, message),)
    return ()
