"""A complaint in someone's own words, as words to look for and dates to look at."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Self

from whyforget.model.errors import InputError
from whyforget.model.times import day
from whyforget.model.words import STOP_WORDS

_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
}
_ISO_DAY = re.compile(r"(?<![\w-])\d{4}-\d\d-\d\d(?![\w-])")
_SINCE_DAY = re.compile(rf"\bsince\s+{_ISO_DAY.pattern}", re.IGNORECASE)
# "May" and "march" are also ordinary words, so a month needs a preposition before it.
_MONTH = re.compile(
    rf"\b(in|during|since|around|on|last)\s+(?:(\d\d?)\s+)?({'|'.join(_MONTHS)})\b(?:\s+(\d\d?)\b)?(?:,?\s+((?:19|20)\d\d)\b)?",
    re.IGNORECASE,
)
_COMPLAINT = re.compile(r"\b(forg[eo]t\w*|remember\w*|(?:the )?(?:agent|assistant|bot))\b", re.IGNORECASE)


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
    scope: str
    words: str
    period: Period | None = None
    text: str = ""
    """As it was asked."""


def read_question(scope: str, text: str, latest: datetime | None, period: Period | None = None) -> Complaint:
    """A month without a year is the last one to begin by `latest`. A given `period` wins over the text."""
    try:
        words, named = _without_dates(text, (latest or datetime.now(UTC)).date())
    except ValueError:
        raise InputError(
            "Question", "it names a date that does not exist", "Write it as 2026-03-31"
        ) from None
    left = (word.strip("?!.,") for word in _COMPLAINT.sub(" ", words).split())
    subject = " ".join(word for word in left if word and word.lower() not in STOP_WORDS)
    return Complaint(scope, subject or words.strip() or text.strip(), period or named, text.strip())


def _without_dates(text: str, latest: date) -> tuple[str, Period | None]:
    if days := [date.fromisoformat(found) for found in _ISO_DAY.findall(text)]:
        if len(days) == 1 and _SINCE_DAY.search(text):
            return _SINCE_DAY.sub(" ", text), Period.of(days[0], max(days[0], latest))
        return _ISO_DAY.sub(" ", text), Period.of(min(days), max(days))
    if (found := _MONTH.search(text)) is None:
        return text, None
    preposition, day_before, name, day_after, given_year = found.groups()
    month, number = _MONTHS[name.casefold()], day_before or day_after
    year = int(given_year or latest.year - (month > latest.month))
    first = date(year, month, int(number or 1))
    last = first if number else first.replace(day=calendar.monthrange(year, month)[1])
    last = max(last, latest) if preposition.lower() == "since" else last
    return text.replace(found[0], " ", 1), Period.of(first, last)
