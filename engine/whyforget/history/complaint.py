"""A complaint in someone's own words, as words to look for and dates to look at."""

import calendar
import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from typing import Self

from whyforget.model.errors import InputError
from whyforget.model.text import STOP_WORDS
from whyforget.model.times import MONTH_NUMBERS, MONTH_PATTERN, day

_ISO_DAY = re.compile(r"(?<![\w-])\d{4}-\d\d-\d\d(?![\w-])")
_SINCE_DAY = re.compile(rf"\bsince\s+{_ISO_DAY.pattern}", re.IGNORECASE)
# "May" and "march" are also ordinary words, so a month needs a preposition before it.
_MONTH = re.compile(
    rf"\b(in|during|since|around|on|last)\s+(?:(\d\d?)(?:st|nd|rd|th)?\s+)?({MONTH_PATTERN})\b(?:\s+(\d\d?)\b)?(?:,?\s+((?:19|20)\d\d)\b)?",
    re.IGNORECASE,
)
_OWN_DATE = re.compile(r"\b(birthday|anniversary|born)(\s+(is|was))?\s*$", re.IGNORECASE)
# How a complaint is made, as against what it is about.
_COMPLAINING = re.compile(
    r"\b(forg[eo]t\w*|remember\w*|recall\w*|lost|los(es?|ing)|keeps?|kept|kn[oe]ws?|told|tell\w*|said|mention\w*"
    r"|agent|assistant|(chat)?bot|memory|memories|fact|things?|again|always|still|never|anymore|any more|ever"
    r"|longer|already|even|just|really|seems?|no|not|cannot|\w+n['’]t|am)\b",
    re.IGNORECASE,
)
_OPENING = re.compile(
    r"^(\S+\s+){0,5}?(forg[eo]t\w*|remember\w*|recall\w*)\s+((that|about)\s+)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Period:
    """From the start of one day to the end of another, in UTC."""

    start: datetime
    end: datetime

    @classmethod
    def of(cls, first: date, last: date | None = None) -> Self:
        first, last = sorted([first, last or first])
        return cls(datetime.combine(first, time.min, UTC), datetime.combine(last, time.max, UTC))

    def __str__(self) -> str:
        first, last = self.start.date(), self.end.date()
        if first.day == 1 and last == first.replace(day=calendar.monthrange(first.year, first.month)[1]):
            return f"{first:%B %Y}"
        return day(first) if first == last else f"{day(first)} to {day(last)}"


@dataclass(frozen=True)
class Complaint:
    scope: str | None
    words: str
    period: Period | None = None
    text: str = ""
    """As it was asked."""
    date_words: str = ""
    """The part of the text that gave the period."""

    @property
    def statement(self) -> str:
        """What is said to be forgotten, as it was put: a model needs the "not" that `words` drops."""
        undated = self.text.replace(self.date_words, "", 1).strip()
        return _OPENING.sub("", undated) or self.text

    def about(self, memory: str) -> Self:
        """A date that the memory itself gives, such as a wedding's, is not when it was forgotten."""
        if not (self.period and self.date_words):
            return self
        start = self.period.start
        month = re.search(rf"\b({start:%B}|{start:%b}t?)\b", memory, 0 if start.month == 5 else re.IGNORECASE)
        is_day = start.date() == self.period.end.date()
        in_words = month and (not is_day or re.search(rf"\b0?{start.day}(st|nd|rd|th)?\b", memory))
        return replace(self, period=None) if in_words or (is_day and f"{start:-%m-%d}" in memory) else self


def names_dates(text: str) -> bool:
    """False only if `read_complaint` has no use for a `span`."""
    return bool(_ISO_DAY.search(text) or _MONTH.search(text))


def read_complaint(
    scope: str | None, text: str, span: tuple[datetime, datetime] | None, period: Period | None = None
) -> Complaint:
    """`span` is what the store covers, which settles a month's year. A given `period` wins over the text."""
    began, latest = (at.date() for at in span) if span else (date.min, datetime.now(UTC).date())
    try:
        dated, named = _dates_in(text, began, latest)
    except ValueError:
        raise InputError(
            "The complaint", "it names a date that does not exist", "Write it as 2026-03-31"
        ) from None
    words = _SINCE_DAY.sub(" ", text) if named else text
    for part in dated:
        words = words.replace(part, " ", 1)
    left = (word.strip("?!.,") for word in _COMPLAINING.sub(" ", words).split())
    subject = " ".join(word for word in left if word and re.split("['’]", word.lower())[0] not in STOP_WORDS)
    date_words = "" if period else " ".join(dated)
    return Complaint(
        scope, subject or words.strip() or text.strip(), period or named, text.strip(), date_words
    )


def _dates_in(text: str, began: date, latest: date) -> tuple[list[str], Period | None]:
    if written := _ISO_DAY.findall(text):
        days = list(map(date.fromisoformat, written))
        is_open = len(days) == 1 and _SINCE_DAY.search(text)
        return written, Period.of(min(days), max(*days, latest if is_open else date.min))
    found = next((each for each in _MONTH.finditer(text) if not _OWN_DATE.search(text[: each.start()])), None)
    if found is None:
        return [], None
    preposition, day_before, name, day_after, given_year = found.groups()
    month, number = MONTH_NUMBERS[name.casefold()], day_before or day_after
    # The last such month that the store has seen; and never one before the store began.
    year = latest.year - (month > latest.month)
    year = int(given_year or year + ((year, month) < (began.year, began.month)))
    first = date(year, month, int(number or 1))
    last = first if number else first.replace(day=calendar.monthrange(year, month)[1])
    return [found[0]], Period.of(first, max(last, latest) if preposition.lower() == "since" else last)
