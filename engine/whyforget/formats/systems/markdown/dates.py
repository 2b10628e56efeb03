"""The date on which a note was written, as against a date that it talks about."""

import re
from datetime import UTC, date, datetime, timedelta

from whyforget.formats.dating import dates_in
from whyforget.formats.systems.fields import moment

_DAY = r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d? [A-Za-z]{3,9} \d{4}|[A-Za-z]{3,9} \d\d?,? \d{4}"
_TIME = r"[T ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z|[+-]\d\d:\d\d| UTC)?"
_STAMP = rf"((?:{_DAY})(?:{_TIME})?)(?!\d)"
_WRITTEN = r"(?:date|added|created|recorded|saved|noted|learned|logged|(?:last )?updated|日期)[*_:： ]+"
_LEADING = re.compile(rf"(?:\[[ x]\] )?[\[(*_`【 ]*(?:{_WRITTEN})?{_STAMP}", re.IGNORECASE)
_ASIDE = re.compile(rf"[\[(（](?:{_WRITTEN})?{_STAMP}[\])）]", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|; )(?:{_WRITTEN}|(?:day|when|time|timestamp): ){_STAMP}(?:;|$)", re.IGNORECASE)
_FIELD = re.compile(rf"[*_]*(?:date|日期)[*_:： ]+{_STAMP}", re.IGNORECASE)


def opens_with_date(line: str) -> bool:
    return bool(re.match(rf"[\[*]*{_STAMP}", line))


def date_of_item(text: str) -> str | None:
    """One that opens it, stands alone in brackets in its first line, or fills a row's date column."""
    found = _LEADING.match(text) or _ASIDE.search(text.partition("\n")[0]) or _CELL.search(text)
    return date_in(found[1]) if found else None


def date_of_section(text: str) -> str | None:
    """A line such as "Date: 2026-03-31" speaks for what follows it."""
    return date_in(found[1]) if (found := _FIELD.match(text)) else None


def date_in(text: str) -> str | None:
    """The first date in a heading, a name or a stamp. One still to come is a deadline, and dates nothing."""
    found: date | None = moment(text) if ":" in text else None
    found = found or next(dates_in(_in_iso(text)), None)
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).date()
    return found.isoformat() if found and found.toordinal() <= tomorrow.toordinal() else None


def _in_iso(text: str) -> str:
    def hour(found: re.Match[str]) -> str:
        of_day = int(found[1]) % 12 + 12 * (found[3].lower() == "p") if found[3] else int(found[1])
        return f" {of_day:02}{found[2]}"

    text = re.sub(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", lambda d: f"{d[1]}-{d[2]:0>2}-{d[3]:0>2}", text)
    return re.sub(r"(?i) (\d\d?)(:\d\d(?::\d\d)?)(?: ?([ap])m\b)?", hour, text)
