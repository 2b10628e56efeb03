"""The as-of date, an export's date, the names of months, and times as text."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Literal, cast

from whyforget.model.errors import InputError

AsOf = datetime | Literal["latest", "latest-per-scope"]
SECONDS_PER_DAY = 86_400
ISO_LAYOUT, DAY_LAYOUT = "%Y-%m-%dT%H:%M:%S%.fZ", "%-d %b %Y"
"""For a column of times: what `iso` and `day` are for a single one."""
EARLIEST, LATEST = date(1900, 1, 1), date(2200, 1, 1)
"""Sources write years such as 1 and 9999 for "unknown", which would flatten every other date."""

# For each month: its English name, its English abbreviations, and its names in other languages.
_MONTHS = (
    ("january", "jan", "januar janvier enero janeiro gennaio januari"),
    ("february", "feb", "februar février febrero fevereiro febbraio februari"),
    ("march", "mar", "märz mars marzo março maart"),
    ("april", "apr", "avril abril aprile"),
    ("may", "", "mai mayo maio maggio mei"),
    ("june", "jun", "juni juin junio junho giugno"),
    ("july", "jul", "juli juillet julio julho luglio"),
    ("august", "aug", "août agosto augustus"),
    ("september", "sept sep", "septembre septiembre setembro settembre"),
    ("october", "oct", "oktober octobre octubre outubro ottobre"),
    ("november", "nov", "novembre noviembre novembro"),
    ("december", "dec", "dezember décembre diciembre dezembro dicembre"),
)
MONTH_NUMBERS = {
    word: number for number, (name, short, _) in enumerate(_MONTHS, 1) for word in (name, *short.split())
}
"""From an English name or abbreviation, in lower case."""
MONTH_PATTERN = "|".join(MONTH_NUMBERS)
MONTH_IN_ENGLISH = {word: name for name, _, foreign in _MONTHS for word in foreign.split()}


def within_calendar(moment: date) -> date:
    return min(max(moment, EARLIEST), LATEST)


def parse_as_of(value: str | date) -> AsOf:
    """Read `latest`, `latest-per-scope`, `now` or a date. `now` is fixed here, once."""
    word = str(value).strip().lower()
    if word in ("latest", "latest-per-scope"):
        return cast(AsOf, word)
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


DatedBy = Literal["given", "commit", "read", "stated", "name", "estimated"]
"""Best first: by the user, by git, by reading a server, in the file, in its name, or from its memories."""

HOW: dict[DatedBy, str] = {
    "given": "given by you",
    "commit": "the date of its commit",
    "read": "when it was read",
    "stated": "stated in the file",
    "name": "from its name",
    "estimated": "estimated from its newest memory",
}


@dataclass(frozen=True)
class ExportDate:
    at: datetime | None
    """An estimate is a lower bound, and None where no memory has a date."""
    by: DatedBy = "estimated"

    @property
    def known(self) -> datetime | None:
        return None if self.by == "estimated" else self.at

    @property
    def when(self) -> str:
        if self.at is None:
            return "an unknown date"
        return day(self.at) + ("" if self.known else " (estimated)")

    def json_fields(self) -> dict[str, object]:
        return {"taken_at": self.at, "estimated": not self.known, "dated_by": self.by if self.at else None}
