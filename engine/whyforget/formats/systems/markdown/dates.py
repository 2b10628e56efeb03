"""The date on which a note was written, as against a date that it talks about."""

import re
from datetime import UTC, date, datetime, timedelta
from pathlib import PurePath

from whyforget.formats.dating import MONTHS, dates_in
from whyforget.formats.systems.fields import moment

_MONTHS_ABROAD = (
    "januar janvier enero janeiro gennaio januari",
    "februar février febrero fevereiro febbraio februari",
    "märz mars marzo março maart",
    "avril abril aprile",
    "mai mayo maio maggio mei",
    "juni juin junio junho giugno",
    "juli juillet julio julho luglio",
    "août agosto augustus",
    "septembre septiembre setembro settembre",
    "oktober octobre octubre outubro ottobre",
    "novembre noviembre novembro",
    "dezember décembre diciembre dezembro dicembre",
)
_IN_ENGLISH = {name: MONTHS[n] for n, names in enumerate(_MONTHS_ABROAD) for name in names.split()}
_YEAR_FIRST = r"\d{4}[-/.年년] ?\d\d?[-/.月월] ?\d\d?[日일]?"
_YEAR_LAST = r"\d\d?[./]\d\d?[./]\d{4}"
_NAMED = r"\d\d?(?:\.|st|nd|rd|th|er)? (?:de )?[^\W\d_]{3,10},? (?:de )?\d{4}"
_DAY = rf"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}|[A-Za-z]{{3,9}} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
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


def date_of_file(path: str) -> str | None:
    """In its name, or spread over its folders, as in 2026/03/31.md."""
    spread = re.search(r"(?<=/)\d{4}[-/]\d\d/\d\d(?=\.\w+$)", "/" + PurePath(path).as_posix())
    return date_in(spread[0] if spread else PurePath(path).name)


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

    def numbered(found: re.Match[str]) -> str:
        one, two, three = map(int, re.findall(r"\d+", found[0]))
        if found["year_first"]:
            return f"{one}-{two:02}-{three:02}"
        # Countries that write dots put the day first. With slashes, only the numbers can tell.
        if "." in found[0] or one > 12 or one == two:
            return f"{three}-{two:02}-{one:02}"
        return f"{three}-{one:02}-{two:02}" if two > 12 else found[0]

    def named(found: re.Match[str]) -> str:
        day, *_, year = re.findall(r"\d+", found[0])
        month = re.findall(r"[^\W\d_]{3,}", found[0])[0].lower()
        return f"{day} {_IN_ENGLISH.get(month, month)} {year}"

    text = re.sub(rf"(?P<year_first>{_YEAR_FIRST})|(?<![\d.]){_YEAR_LAST}", numbered, text)
    text = re.sub(_NAMED, named, text)
    return re.sub(r"(?i) (\d\d?)(:\d\d(?::\d\d)?)(?: ?([ap])m\b)?", hour, text)
