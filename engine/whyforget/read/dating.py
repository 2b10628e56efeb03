"""The one rule for an export's date: given, else stated in the file, else in its name, else estimated."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time
from functools import lru_cache, reduce
from pathlib import PurePath

from whyforget.model.errors import InputError, Notice
from whyforget.model.store import Store
from whyforget.model.times import (
    EARLIEST,
    HOW,
    LATEST,
    MONTH_NUMBERS,
    MONTH_PATTERN,
    DatedBy,
    ExportDate,
    day,
    to_utc,
)
from whyforget.read.files import File, is_one_value, opens_with

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_TIME = r"(?:[t _-]?(?P<hour>[01]\d|2[0-3])[:._-]?(?P<minute>[0-5]\d)(?:[:._-]?(?P<second>[0-5]\d))?)?(?!\d)"
_FORMS = [
    re.compile(form + _TIME)
    for form in (
        # Letters before eight digits may be a word, but digits among them are an id.
        rf"(?<!\d)(?<!\d[a-f]){_YEAR}(?P<gap>[._-]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)(?![a-f]\d)",
        rf"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th)?[ ._-]?(?P<month>{MONTH_PATTERN})[ ._-]?{_YEAR}",
        rf"(?<![a-z])(?P<month>{MONTH_PATTERN})[ ._-]?(?P<day>\d\d?)(?:st|nd|rd|th)?,?[ ._-]{_YEAR}",
    )
]
_KEY = re.compile(
    r"(export(ed)?|snapshot|dump(ed)?|backup|backedup|generated|taken)(at|on|date|time|datetime|timestamp)(utc)?"
    r"|exported|generated|dateexported|asof"
)
# On a wrapper that is itself something, such as an agent, these date that thing.
_PLAIN_KEYS = ("createdat", "timestamp", "date")
_HEADERS = ("meta", "metadata", "export", "exportinfo", "exportmetadata", "header", "info")
_JOURNAL = re.compile(r"(?<![a-z])(daily|day|diary|journal|log|session|meeting|standup)s?(?![a-z])")
_FRONT_MATTER = re.compile(rb"---[ \t]*\r?\n(.*?)\n(?:---|\.\.\.)", re.DOTALL)


def dated(store: Store, file: File | None = None) -> Store:
    """With the date that its file states or its name holds, unless it has a better one."""
    if file and (found := next(_stated(file, store), None)):
        if at := _not_before(found, store.latest):
            return replace(store, dated=ExportDate(at, "stated"))
        message = f"The file says that it was exported on {day(found)}, before its newest memory."
        notice = Notice("export-date", f"{message} That date is not used.")
        store = replace(store, notices=(*store.notices, notice))
    named = max(dates_in(PurePath(store.name).name), key=_end, default=None)
    if named and store.export_date.by in ("name", "estimated") and (at := _not_before(named, store.latest)):
        return replace(store, dated=ExportDate(at, "name"))
    return store


def given(store: Store, at: datetime | None) -> Store:
    if at is None:
        return store
    at, notices = to_utc(at), store.notices
    if store.latest and at.date() < store.latest.date():
        message = f"The date given, {day(at)}, is before the export's newest memory, of {day(store.latest)}."
        notices += (Notice("export-date", message),)
    return replace(store, dated=ExportDate(at, "given"), notices=notices)


def date_of_parts(parts: Sequence[Store]) -> ExportDate | None:
    """Of an export in several files: the latest of those that are dated in the best way."""
    latest = max(filter(None, (part.latest for part in parts)), default=None)
    by: DatedBy
    for by in HOW:
        dates = [part.dated.at for part in parts if part.dated and part.dated.at and part.dated.by == by]
        if dates and (at := max(dates) if by == "given" else _not_before(max(dates), latest)):
            return ExportDate(at, by)
    return None


def month_in_name(store: Store) -> datetime | None:
    """The start of the month in a name such as april.json. It is no date, but hints at order."""
    name = PurePath(store.name).name.lower()
    found = re.search(rf"(?<![a-z])({MONTH_PATTERN})(?![a-z])(?:[ ._-]?{_YEAR})?", name)
    if found is None:
        return None
    month, since = _month(found[1]), store.latest or EARLIEST
    return datetime(int(found["year"] or since.year + (month < since.month)), month, 1, tzinfo=UTC)


def are_versions(one: str, other: str) -> bool:
    """Two paths that differ only in a date, and are not the days of a journal."""
    (series, when), (other_series, other_when) = version_in(one), version_in(other)
    return bool(series) and series == other_series and when != other_when


@lru_cache(maxsize=4096)
def version_in(path: str) -> tuple[str, datetime | None]:
    """What its name is without its date, and that date, which may be in its folder's name."""
    file = PurePath(path.lower())
    for dated_part in (file.name, file.parent.name):
        if (found := max(dates_in(dated_part), key=_end, default=None)) and "=" not in dated_part:
            stem = reduce(lambda name, form: form.sub("", name), _FORMS, file.name).removesuffix(file.suffix)
            is_a_day = not re.search(r"[^\W\d_]", stem) or _JOURNAL.search(stem)
            return "" if is_a_day else stem + file.suffix, _end(found)
    return "", None


def _end(found: date) -> datetime:
    """A day stands for all of it."""
    return found if isinstance(found, datetime) else datetime.combine(found, time.max, UTC)


def _not_before(found: date, latest: datetime | None) -> datetime | None:
    """No export is older than its newest memory. Within a day, the clock may just be a local one."""
    at = _end(found)
    return at if latest is None else max(at, latest) if at.date() >= latest.date() else None


def _month(written: str) -> int:
    return int(written) if written.isdigit() else MONTH_NUMBERS[written]


def dates_in(text: str) -> Iterator[date]:
    for found in (found for form in _FORMS for found in form.finditer(text.lower())):
        with suppress(ValueError):
            on = date(int(found["year"]), _month(found["month"]), int(found["day"]))
            clock = [int(found[part] or 0) for part in ("hour", "minute", "second")]
            yield datetime.combine(on, time(clock[0], clock[1], clock[2]), UTC) if found["hour"] else on


def _stated(file: File, store: Store) -> Iterator[date]:
    fields = _top_fields(file, store)
    keys = [key for key in fields if _KEY.fullmatch(key)]
    if not fields.keys() & {"id", "name"} and not file.utf8.startswith(b"---"):
        keys += [key for key in _PLAIN_KEYS if key in fields]
    for written in (str(fields[key]).strip(" \r\"'") for key in keys):
        found: date | None = next(dates_in(written), None)
        with suppress(ValueError, OverflowError):
            if re.fullmatch(r"\d{10}(\d{3}|\.\d+)?", written):
                found = datetime.fromtimestamp(int(written[:10]), UTC)
            elif ":" in written:
                found = to_utc(datetime.fromisoformat(written))
        if found and EARLIEST.year < found.year < LATEST.year:
            yield found


def _top_fields(file: File, store: Store) -> dict[str, object]:
    """Those of front matter, or of a JSON object around the memories, by their letters alone."""

    def letters(key: str) -> str:
        return re.sub(r"[^a-z]", "", key.lower())

    if front := _FRONT_MATTER.match(file.utf8):
        lines = (line.partition(":") for line in front[1].decode(errors="replace").split("\n"))
        return {letters(key): value for key, _, value in lines}
    # JSON Lines has no wrapper, and is too large to parse for nothing.
    if not (opens_with(file, b"{") and is_one_value(file)):
        return {}
    try:
        top = {letters(key): value for key, value in file.json().items()}
    except InputError:
        return {}
    if len(store) == 1 and store.records["content"][0] in top.values():
        return {}  # the object is the memory
    headers = [top[key] for key in _HEADERS if isinstance(top.get(key), dict)]
    return {letters(key): value for header in headers for key, value in header.items()} | top
