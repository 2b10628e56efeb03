"""The as-of date, and times as text."""

from datetime import UTC, date, datetime
from typing import Literal

from whyforget.model.errors import InputError

AsOf = datetime | Literal["latest", "latest-per-scope"]
SECONDS_PER_DAY = 86_400
EARLIEST, LATEST = date(1900, 1, 1), date(2200, 1, 1)
"""Sources write years such as 1 and 9999 for "unknown", which would flatten every other date."""


def within_calendar(moment: date) -> date:
    return min(max(moment, EARLIEST), LATEST)


def parse_as_of(value: str | date) -> AsOf:
    """Read `latest`, `latest-per-scope`, `now` or a date. `now` is fixed here, once."""
    word = str(value).strip().lower()
    if word == "latest":
        return "latest"
    if word == "latest-per-scope":
        return "latest-per-scope"
    if word == "now":
        return datetime.now(UTC).replace(microsecond=0)
    try:
        return to_utc(datetime.fromisoformat(word.upper()))
    except (ValueError, OverflowError):
        mend = "Use latest, latest-per-scope, now, or a date such as 2026-03-31"
        raise InputError("`as_of`", f"{value!r} is not a date", mend) from None


def to_utc(moment: datetime) -> datetime:
    """A time without a zone is taken to be UTC."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def iso(moment: datetime) -> str:
    return to_utc(moment).isoformat().replace("+00:00", "Z")


def day(moment: date) -> str:
    """Such as "8 May 2026", which no reader can take for another date."""
    return f"{moment.day} {moment:%b %Y}"
