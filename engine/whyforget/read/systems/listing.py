"""Reading another system's listing of its memories, and noticing when that is cut short."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import polars as pl

from whyforget.model.errors import InputError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.read import files
from whyforget.read.columns import check_field
from whyforget.read.files import File, parse_json, parse_lines
from whyforget.read.json_shapes import flattened, value_at
from whyforget.read.reader import DefaultLimit, RowReader, Traits
from whyforget.read.rows import (
    Columns,
    Locate,
    Object,
    Rows,
    cells_of,
    merged_metadata,
    non_objects,
    skip_or_raise,
)
from whyforget.read.systems import fields
from whyforget.read.systems.fields import CLOCK_KEYS, Items, each, either, first_of, moment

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
    """A notice that a listing is cut short. It keeps the pages, since another file may hold the rest."""

    pages: Sequence[Page] = ()


def pages_of(store: Store) -> list[Page]:
    """Empty unless it says that it is only part of a listing."""
    return [page for each in store.notices if isinstance(each, _Unfinished) for page in each.pages]


def cut_short_together(stores: Sequence[Store], traits_of: Callable[[str], Traits]) -> tuple[Notice, ...]:
    """Judged afresh over all the files of each format."""
    notices: tuple[Notice, ...] = ()
    for format in dict.fromkeys(store.format for store in stores):
        alike = [store for store in stores if store.format == format]
        pages = [page for store in alike for page in pages_of(store) or [Page(frozenset(store.scopes))]]
        ids = pl.concat(store.records.select(IDENTITY) for store in alike).unique()
        sizes = dict(ids.group_by("scope").len().iter_rows())
        notices += _unfinished(sizes, pages) or _at_default_size(traits_of(format).default_limit, sizes)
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


def _at_default_size(limit: DefaultLimit | None, by_scope: Mapping[str, int]) -> tuple[Notice, ...]:
    if limit is None:
        return ()
    sizes = list(by_scope.values())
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


Placed = tuple[str, Object | InputError]
"""Where a record stands in its file, and the record or why there is none."""

_WRAPPERS = ("results", "items", "edges", "memories", "passages")
_TEXTS = ("content", "memory", "text", "fact")
_DEEPEST = 4


def malformed(file: File, place: str, problem: str) -> InputError:
    return InputError(f"{file.name}, {place}", problem, "Mend it there, or export the store again")


def as_object(file: File, place: str, value: Any) -> Object:
    """A copy, so that taking fields from it leaves the parsed file as it was."""
    if not isinstance(value, dict):
        raise value if isinstance(value, InputError) else malformed(file, place, "this is not a JSON object")
    return dict(value)


def as_list(file: File, place: str, value: Any) -> list[Any]:
    if not isinstance(value, list | None):
        raise malformed(file, place, "this is not a list")
    return value or []


def document(file: File) -> Any:
    """The file's JSON, be it one value, a value a line, or JSON inside a JSON string."""
    first = re.match(rb"\s*([\[{].*+)\n\s*[\[{]", file.utf8)
    if first and first[1].rstrip().endswith((b"]", b"}")):
        return [value for _, value in parse_lines(file)]
    value = file.json()
    return parse_json(value, file.name) if isinstance(value, str) else value


def _pages(value: Any, wrapper: Object, depth: int = 0) -> Iterator[tuple[Object, list[Any]]]:
    """Each run of records, with the object that wraps it."""
    if depth < _DEEPEST and (key := _wrapped_in(value)):
        yield from _pages(value[key], value, depth + 1)
    elif not isinstance(value, list):
        yield wrapper, [value]
    elif depth < _DEEPEST and value and (isinstance(value[0], list) or _wrapped_in(value[0])):
        for page in value:
            yield from _pages(page, wrapper, depth + 1)
    else:
        yield wrapper, value


def _wrapped_in(value: Any) -> str | None:
    if not isinstance(value, dict) or any(key in value for key in _TEXTS):
        return None
    for key in _WRAPPERS:
        if isinstance(inner := value.get(key), list) or (isinstance(inner, dict) and key in inner):
            return key
    return None


@dataclass(frozen=True)
class Shape:
    """How a system's objects, one a memory, become records. They need not come from a file."""

    convert: Callable[[Items], Columns]
    time_keys: Sequence[str] = CLOCK_KEYS

    def read(
        self,
        name: str,
        objects: Sequence[Any],
        options: ReadOptions,
        locate: Locate = lambda index: f"record {index + 1}",
        *,
        runs: Sequence[tuple[Object, list[Any]]] = (),
        limit: DefaultLimit | None = None,
        numbered: bool = False,
    ) -> Rows:
        """The objects are left as they were. One that could not be parsed may be given as its InputError.

        `runs` are the saved pages that they came in. If `numbered`, a record's `position` is its object's
        place, whichever others are left out.
        """
        faults = non_objects(name, objects, locate)
        skipped = skip_or_raise(faults.values(), options.skip_bad_rows)
        items = Items([dict(it) if isinstance(it, dict) else {} for it in objects])
        fields.respell_times(items.objects, [key for key in self.time_keys if key in items.keys], options)
        chosen = _chosen(items.objects, options.map)
        columns = self._columns(items, chosen)
        if numbered:
            columns["position"] = list(range(len(objects)))
        scopes = iter(_scopes(columns))
        pages = [_page(wrapper, islice(scopes, len(run))) for wrapper, run in runs]
        columns, kept = _each_id_once(columns, faults)
        scaled = fields.scaled_importance(each(fields.number, columns["importance"]))
        # A value that was asked for and fits no scale stays, to be refused with its place.
        columns["importance"] = either(scaled, columns["importance"]) if "importance" in chosen else scaled
        cells, too_deep = cells_of(columns)
        sizes = Counter(_scopes(columns))
        notices = _unfinished(sizes, pages) or _at_default_size(limit, sizes)
        rows = Rows(name, cells, lambda at: locate(kept[at]), skipped, notices)
        if repeats := len(objects) - len(faults) - len(kept):
            rows = rows.noting("repeated", f"{count(repeats, 'record')} repeated an id; each id counts once.")
        for field, key in options.map.items():
            if field not in chosen:
                rows = rows.not_mapping([field], f"no memory that was read has the key {key!r}")
        too_nested = {at: files.nested_too_deeply(rows.place(at)) for at in too_deep}
        return rows.without(too_nested, options.skip_bad_rows)

    def _columns(self, items: Items, chosen: Columns) -> Columns:
        items.take("score")  # relevance to the query that made the export
        columns = self.convert(items)
        if "metadata" not in columns:
            columns["metadata"] = items.metadata()
        if "metadata" in chosen:
            pairs = zip(chosen["metadata"], columns["metadata"], strict=True)
            chosen = chosen | {"metadata": [merged_metadata(it, own or {}) or None for it, own in pairs]}
        columns = fields.with_signals(columns | chosen)
        if "importance" in chosen:  # the usual key may have another scale, so it fills no gap
            columns["importance"] = chosen["importance"]
        if "confirmed_at" in columns and "created_at" in columns:
            columns["confirmed_at"] = fields.updates(columns["created_at"], columns["confirmed_at"])
        return columns


def read_placed(file: File, placed: Sequence[Placed], options: ReadOptions) -> Rows:
    """For a format whose records are built one at a time."""
    as_built = Shape(lambda items: {key: items.get(key) for key in {"content", "metadata", *items.keys}}, ())
    unmapped = options.model_copy(update={"map": {}})
    rows = as_built.read(file.name, [record for _, record in placed], unmapped, lambda at: placed[at][0])
    return rows.not_mapping(options.map)


def _chosen(objects: list[Object], paths: Mapping[str, str]) -> Columns:
    """Each field whose key some object has. An empty path means no key at all."""
    flat, chosen = flattened(objects, paths) if paths else [], {}
    for field, path in paths.items():
        check_field(field)
        if any(path in item for item in flat):
            values = [item.get(path) for item in flat]
        else:  # the agent's own keys need no prefix: LangGraph keeps them in `value`, and mem0 in `metadata`
            own = ([value_at(item.get(inner), path) for item in flat] for inner in ("value", "metadata"))
            values = either(*own)
        if not path or any(value not in (None, "") for value in values):
            chosen[field] = values
    return chosen


def _page(wrapper: Object, scopes: Iterable[str]) -> Page:
    total = first_of(wrapper, "count", "total")
    return Page(
        frozenset(scopes),
        total if isinstance(total, int) else None,
        more=bool(first_of(wrapper, "next", "next_cursor")),
        first="previous" in wrapper and not wrapper["previous"],
    )


def listing_reader(
    name: str, claims: Callable[[Object, Object], bool], shape: Shape, **traits: Any
) -> RowReader:
    """A format that lists one object a memory. `claims` is shown the first of them and its wrapper."""

    def detect(file: File) -> bool:
        pages = list(_pages(fields.opening_json(file), {}))
        wrapper, items = next((page for page in pages if page[1]), pages[0])
        first = items[0] if items else {}
        return isinstance(first, dict) and claims(first, wrapper)

    def read(file: File, options: ReadOptions) -> Rows:
        runs = list(_pages(document(file), {}))
        objects = [item for _, items in runs for item in items]
        return shape.read(file.name, objects, options, runs=runs, limit=traits.get("default_limit"))

    return RowReader(name, detect, read, **traits)


def _scopes(columns: Columns) -> list[str]:
    scopes = columns.get("scope") or [None] * len(columns["content"])
    return ["" if scope is None else str(scope).strip() for scope in scopes]


def _each_id_once(columns: Columns, faulty: Collection[int]) -> tuple[Columns, Sequence[int]]:
    """The newest version of each memory where its first stood, with the others' texts as rewordings."""
    size = len(columns["content"])
    none = [None] * size
    ids = each(str, columns.get("id", none))
    if not faulty and len(set(ids) - {None}) == size - ids.count(None):
        return columns, range(size)
    times = either(columns.get("confirmed_at", none), columns.get("created_at", none))
    texts, wordings = columns["content"], list(columns.get("rewordings", none))
    newest: dict[object, int] = {}
    for index, key in enumerate(zip(_scopes(columns), ids, strict=True)):
        if index in faulty or (old := newest.setdefault(index if key[1] is None else key, index)) == index:
            continue
        new, was, now = index, moment(times[old]), moment(times[index])
        if was and now and now < was:
            old, new, now = new, old, was
        earlier = (wordings[old] or []) + (wordings[new] or [])
        if texts[old] not in [texts[new], None, *(wording["content"] for wording in earlier)]:
            earlier.append({"content": texts[old], "replaced_at": now})
        newest[key], wordings[new] = new, earlier or None
    kept = list(newest.values())
    columns = columns | {"rewordings": wordings}
    return {name: [values[index] for index in kept] for name, values in columns.items()}, kept
