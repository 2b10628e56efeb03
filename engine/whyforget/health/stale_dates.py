"""Memories that say "tomorrow" or "next week" of a time that has passed."""

from collections.abc import Iterator

import polars as pl

from whyforget.health.findings import Finding
from whyforget.model.text import quote, unaccented
from whyforget.model.times import day

_WEEKDAY = (
    "(?:mon|tues|wednes|thurs|fri|satur|sun)day|lunes|martes|miercoles|jueves|viernes|sabado|domingo"
    "|montag|dienstag|mittwoch|donnerstag|freitag|samstag|sonntag|(?:lun|mar|mercre|jeu|vendre|same)di"
    "|dimanche|(?:segunda|terca|quarta|quinta|sexta)(?:-feira)?"
)
_SEASON = "spring|summer|autumn|fall|winter"


def _words(spaced: str, unspaced: str = "") -> str:
    return rf"(?-u:\b)(?:{spaced})(?-u:\b)" + (f"|{unspaced}" if unspaced else "")


def _next(unit: str) -> str:
    return (
        f"(?:next|this coming|proxim[oa]|nachste[nrms]?|kommende[nrms]?) (?:{unit})"
        f"|(?:{unit}) (?:prochaine?|que viene|que vem|proxim[oa])"
    )


_WEEK = "week|weekend|semana|fin de semana|fim de semana|woche|wochenende|semaine|week-end"
_THIS = "this|est[ea]|nest[ea]|diese[nrms]?|ce|cette"
_MONTH, _YEAR = "month|mes|monat|mois", "year|ano|jahr|annee|an"
# The words, the calendar period that they count in, and how long after its start they are surely over.
_AFTER_TOMORROW = "day after tomorrow|pasado manana|ubermorgen|apres-demain|depois de amanha"
_AHEAD = (
    (_words(_AFTER_TOMORROW, "后天|後天|明後日|あさって"), "1d", "3d"),
    (_words("tomorrow|manana|morgen|demain|amanha", "明天|明早|明晚|明日"), "1d", "2d"),
    (_words(_next(f"{_WEEK}|{_WEEKDAY}"), "下个?(?:周|星期|礼拜)|下個?週|来週"), "1w", "2w"),
    (_words(_next(_MONTH), "下[个個]?月|来月"), "1mo", "2mo"),
    (_words(_next(f"{_YEAR}|{_SEASON}"), "明年|来年"), "1y", "2y"),
)
# These may tell of what is already over.
_AROUND = (
    (_words("tonight|this evening|esta noche|heute abend|ce soir|hoje a noite", "今[晚夜晩]"), "1d", "1d"),
    (_words(f"(?:{_THIS}) (?:{_WEEK}|{_WEEKDAY})", "这个?周|本周|這週|今週"), "1d", "7d"),
    (_words("(?:later|end of) this month"), "1mo", "1mo"),
)
# These often mean "nowadays".
_LOOSE = ((_words("today|this afternoon|hoy|heute|aujourd'hui|hoje", "今天|今日"), "1d", "1d"),)
_NUMBERS = {
    **dict.fromkeys(["a", "one", "un", "una", "une", "um", "uma", "einer", "einem"], 1),
    **dict.fromkeys(["two", "a couple of", "dos", "zwei", "deux", "dois", "duas"], 2),
    **dict.fromkeys(["three", "tres", "drei", "trois"], 3),
    **{"four": 4, "five": 5, "a few": 5, "six": 6, "ten": 10},
}
_UNITS = {"day|dia|tag|jour|天|日": 1, "week|semana|woche|semaine|周|週": 7, "month|mes|monat|mois|月": 31}
_IN_SO_LONG = (
    rf"(?-u:\b)(?:in|dentro de|dans|daqui a) (?P<n>[0-9]{{1,3}}|{'|'.join(_NUMBERS)}) "
    r"(?P<unit>day|dia|tag|jour|week|semana|woche|semaine|month|mes|monat|mois)(?:s|es|en|n)?(?-u:\b)"
)
_TO_COME = _words(
    "will|going to|due|leaves|leaving|starts|starting|moving|moves|flying|flies|arrives|plans|planning|exam"
    "|appointment|meeting|interview|deadline|flight|surgery|expires|cita|examen|termin|prufung|rendez-vous"
    "|consulta|reunion|reuniao|dentro de|daqui a|dans",
    "要|会议|考试|予定|会議|試験",
)
_NOT_A_DATE = _words(
    "(?:the|each|every) next [a-z]+|no tomorrow|(?:better|brighter|of) tomorrow|tomorrow's (?:world|leaders)"
    "|tomorrow never|(?:la|las|cada|una|esta|de|media) manana"
    "|(?:guten|jeden|am|heute|gestern|den|einen|der) morgen"
    "|(?:am|zum) nachsten [a-z]+|hoy en dia|hoje em dia|of today|today's",
    "明日香|后天性|後天性|[一上以]下周|说明天|聪明|說明|证明|文明",
)
_HABIT = _words(
    "always|usually|every|each|often|whenever|siempre|cada|suele|immer|jede[nrs]?|toujours|chaque|sempre|costuma",
    "每|总是|毎|いつも",
)
_PAST = _words(
    "was|were|had|did|went|got|ago|yesterday|earlier|fue|tuvo|ayer|hatte|gestern|etait|hier soir"
    "|foi|teve|ontem"
    "|[a-z]{2,}[a-df-z]ed|ran|took|met|made|bought|saw|won|lost|began",
    "昨|ました|だった",
)
_PLANNED = _words(
    "(?:is|are|am|be|been|gets|getting) (?:[a-z]+ )?[a-z]+ed"
    "|scheduled|booked|planned|will|plans|planning|going to"
)
_MEND = "Retype it as a short-lived status, or write the date in place of the words."


def stale_dates(live: pl.DataFrame) -> Iterator[Finding]:
    """One finding a memory, once every time that it names is over."""
    text = pl.col("text")
    any_phrase = "|".join([*(pattern for pattern, *_ in _AHEAD + _AROUND + _LOOSE), _IN_SO_LONG])
    dated = (
        live.select("row", "scope", "id", "content", "as_of", "created_at", "confirmed_at")
        .with_columns(text=unaccented(pl.col("content")))
        .filter(text.str.contains(any_phrase), pl.col("created_at").is_not_null())
        .with_columns(text.str.replace_all(_NOT_A_DATE, " ").str.extract_all(r"[^.;!?\n。]+"))
        .explode("text")
        .filter(~text.str.contains(_HABIT))
    )
    # A memory that was updated may have gained the words then.
    stored = pl.max_horizontal("created_at", "confirmed_at")
    narrated = text.str.contains(_PAST) & ~text.str.contains(_PLANNED)
    to_come = text.str.contains(_TO_COME) & ~narrated
    ends = [
        pl.when(text.str.contains(pattern), counts).then(stored.dt.truncate(period).dt.offset_by(length))
        for phrases, counts in ((_AHEAD, pl.lit(True)), (_AROUND, ~narrated), (_LOOSE, to_come))
        for pattern, period, length in phrases
    ]
    number, unit = text.str.extract(_IN_SO_LONG, 1), text.str.extract(_IN_SO_LONG, 2)
    days = pl.coalesce(
        number.cast(pl.Int64, strict=False), number.replace_strict(_NUMBERS, default=None)
    ) * pl.coalesce(pl.when(unit.str.contains(names)).then(size) for names, size in _UNITS.items())
    ends.append(pl.when(to_come).then(stored.dt.truncate("1d") + pl.duration(days=days + 1)))
    plain = text.str.contains("|".join(pattern for pattern, *_ in _AHEAD + _AROUND)) & ~narrated
    stale = (
        dated.with_columns(stored=stored, over=pl.max_horizontal(ends), sure=plain)
        .drop_nulls("over")
        .group_by("row", "scope", "id", maintain_order=True)
        .agg(pl.first("content", "stored", "as_of"), pl.max("over"), pl.any("sure"))
        .filter(pl.col("over") <= pl.col("as_of"))
        .select("row", "scope", "id", "content", "stored", pl.col("over") - pl.duration(days=1), "sure")
    )
    for row, scope, id, content, written, last, sure in stale.iter_rows():
        message = (
            f"{quote(content, 100)} was stored on {day(written)}, and {'' if sure else 'possibly '}"
            f"speaks of a time that was over by the end of {day(last)}."
        )
        yield Finding("stale-date", (id,), message, _MEND, scope, (row,), sure)
