"""A complaint in someone's own words: the dates that it names, and how well a text fits its words."""

import calendar
import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from typing import Self

import polars as pl
from rapidfuzz.distance import OSA, Prefix

from whyforget.history.case import Case
from whyforget.model.errors import InputError
from whyforget.model.text import STOP_WORDS, terms_of
from whyforget.model.times import MONTH_NUMBERS, MONTH_PATTERN, day

_ISO_DAY = re.compile(r"(?<![\w-])(?:19|20)\d\d-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?![\w-])")
_SINCE_DAY = re.compile(rf"\bsince\s+{_ISO_DAY.pattern}", re.IGNORECASE)
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
# "May" and "march" are also ordinary words, so a month needs a preposition before it.
_MONTH = re.compile(
    rf"\b(?P<preposition>in|during|since|around|on|last)\s+(?:(?P<before>{_DAY})(?:st|nd|rd|th)?\s+)?"
    rf"(?P<month>(?a:{MONTH_PATTERN}))\b(?:\s+(?P<after>{_DAY})(?P<ordinal>st|nd|rd|th)?\b(?!%|[.,:]\d))?"
    r"(?:,?\s+(?P<year>(?:19|20)\d\d)\b)?",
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


def read_complaint(case: Case, scope: str | None, text: str, dates: tuple[date, ...]) -> Complaint:
    """`dates` stand in for any in the text. The span of the `case` settles a month's year."""
    if not text.strip():
        raise InputError("`complaint`", "it is empty", "Say what was forgotten, or give a memory's id")
    span = case.span(scope) if _ISO_DAY.search(text) or _MONTH.search(text) else None  # which is costly
    began, latest = (at.date() for at in span) if span else (date.min, datetime.now(UTC).date())
    try:
        dated, named = _dates_in(text, began, latest)
    except ValueError:
        problem = "it names a date that does not exist"
        raise InputError("The complaint", problem, "Write it as 2026-03-31") from None
    words = _SINCE_DAY.sub(" ", text) if named else text
    for part in dated:
        words = words.replace(part, " ", 1)
    left = (word.strip("?!.,") for word in _COMPLAINING.sub(" ", words).split())
    subject = " ".join(word for word in left if word and re.split("['’]", word.lower())[0] not in STOP_WORDS)
    period, date_words = (Period.of(*dates), "") if dates else (named, " ".join(dated))
    return Complaint(scope, subject or words.strip() or text.strip(), period, text.strip(), date_words)


def _dates_in(text: str, began: date, latest: date) -> tuple[list[str], Period | None]:
    if written := _ISO_DAY.findall(text):
        days = list(map(date.fromisoformat, written))
        is_open = len(days) == 1 and _SINCE_DAY.search(text)
        return written, Period.of(min(days), max(*days, latest if is_open else date.min))
    found = next((each for each in _MONTH.finditer(text) if not _OWN_DATE.search(text[: each.start()])), None)
    if found is None:
        return [], None
    month, number, said = MONTH_NUMBERS[found["month"].lower()], found["before"] or found["after"], found[0]
    preposition = found["preposition"].lower()
    if found["after"] and _counts_something(found, month):
        number, said = found["before"], text[found.start() : found.end("month")]
    # The last such month that the store has seen; and never one before the store began.
    year = latest.year - (month > latest.month)
    year += (year, month) < (began.year, began.month)
    while (month, number) == (2, "29") and not calendar.isleap(year):
        year -= 1
    first = date(int(found["year"] or year), month, int(number or 1))
    last = first if number else first.replace(day=calendar.monthrange(first.year, month)[1])
    return [said], Period.of(first, max(last, latest) if preposition == "since" else last)


def _counts_something(found: re.Match[str], month: int) -> bool:
    """Whether the number after a month is no day, as in "in March 12 people came"."""
    if found["ordinal"] or found["year"] or not re.match(r"\s+\w", found.string[found.end() :]):
        return False
    takes_a_day = found["preposition"].lower() in ("on", "since", "around") and not found["before"]
    return not takes_a_day or int(found["after"]) > calendar.monthrange(2000, month)[1]


NEAR = 0.8
"""What a near match counts for, an exact one being 1."""


def word_match(texts: pl.Series, words: str) -> pl.DataFrame:
    """For each text, `found` (how many of the words it has) and `fit` (the same, near ones counting less)."""
    terms = terms_of(texts).drop_nulls().unique()
    vocabulary = terms["term"].unique().to_list()
    pairs = pl.DataFrame(
        [
            (wanted, term, 1.0 if term == wanted else NEAR)
            for wanted in set(terms_of(pl.Series([words]))["term"].drop_nulls())
            for term in vocabulary
            if term == wanted or _near(wanted, term)
        ],
        schema={"wanted": pl.String, "term": pl.String, "fit": pl.Float64},
        orient="row",
    )
    best = terms.join(pairs, on="term").group_by("text", "wanted").agg(pl.col("fit").max())
    scores = best.group_by("text").agg(pl.col("fit").sum().round(6), found=pl.len())
    every = texts.to_frame("content").with_row_index("text")
    return every.join(scores, "text", "left", maintain_order="left").select("fit", "found").fill_null(0)


def _near(wanted: str, term: str) -> bool:
    """Stems. Short words and numbers must be exact: "meat" is not "meet"."""
    shorter = min(len(wanted), len(term))
    if shorter < 5 or wanted[0] != term[0] or not (wanted + term).isalpha():
        return False
    if Prefix.similarity(wanted, term) >= max(5, shorter - 1) and abs(len(wanted) - len(term)) <= 3:
        return True
    # A typo can meet another ending: "alergi" is one letter from "allergi", whose stem may be "allerg".
    typed, stored = wanted.removesuffix("i"), term.removesuffix("i")
    return len(stored) > 5 and OSA.distance(typed, stored, score_cutoff=1) <= 1
