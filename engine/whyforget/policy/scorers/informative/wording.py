"""Cues in a single text, such as a rule or a pleasantry. Each pattern suits both Polars and Python.

The lists are general English: grammar words, the calendar and stock phrases. None is drawn from a data set.
"""

import polars as pl

from whyforget.model.text import fold

MOST_COUNTED = 4


def any_of(words: str) -> str:
    return r"\b(?:" + "|".join(word.replace("_", " ") for word in words.split()) + r")\b"


def in_ascii(pattern: str) -> str:
    """For Polars only, where word boundaries that heed every script cost several times as much."""
    return pattern.replace(r"\b", r"(?-u:\b)")


_SPAN = "(?:day|night|morning|evening|week|weekend|month|year|summer|winter|spring|fall|autumn)s?"
_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
_MONTHS = "january february march april june july august september october november december"
_PAST = (
    r"(?:\w{2,}[^e\W]ed|went|got|had|took|made|saw|met|bought|won|lost|found|began|ran|wrote|read|came|gave"
    "|did|left|sent|told|built|brought|flew|drove|ate|spent|taught|broke|fell)"
)
_LATELY = "(?:(?:just|also|recently|finally|even|actually) )?"

# Matched against lower-case text.
CUES = {
    "dates": any_of(
        f"yesterday tomorrow tonight ago the_other_day {_WEEKDAY} {_MONTHS} "
        rf"(?:last|next|this|past)_(?:{_SPAN}|mon|tues?|wed|thu|thurs|fri|sat) (?:19|20)\d\d"
    ),
    "durations": any_of("years? months? weeks? since childhood when_i_was as_a_(?:kid|child)"),
    "numbers": any_of(r"\d+\w* two three four five six seven eight nine ten twice second third fourth fifth"),
    "titles": r"\"[^\"]{2,60}\"|“[^”]{2,60}”|\s'[^']{2,60}'",
    "naming": any_of("called named name_is"),
    "lists": r",[^,.!?]{1,30},? (?:and|or) |\b(?:such as|including)\b",
    "reasons": any_of(r"because cause due_to so_that inspired_(?:by|me) remind\w* symbol\w*"),
    "new_things": r"\b(?:a|an) \w+",
    "people": any_of(
        "mom mum mother dad father parents? sisters? brothers? siblings? sons? daughters? kids? child "
        r"children wife husband partner (?:boy|girl)?friends? grand(?:ma|pa|mother|father)\w* aunt uncle "
        "cousins? family"
    ),
    "tastes": any_of(r"favou?rites? fave? prefer\w* fan_of hobb(?:y|ies) allerg\w+"),
    "first_person": any_of("i my me we our im ive"),
    "past": rf"\b{_PAST}\b",
    "own_deeds": rf"\b(?:i|we)(?:'ve| have)? {_LATELY}(?:{_PAST}|been)\b",
    "leading_deed": rf"^\w+ (?:has |had )?{_LATELY}(?:{_PAST}|been)\b",
    "lately": any_of("recently lately just new started first_time guess_what finally currently"),
    "attitudes": any_of(
        r"believ\w+ values? appreciat\w+ encourag\w+ support\w* express\w* acknowledg\w+ agrees? admir\w+ "
        r"emphasi[sz]\w+ importan\w+ grateful offers? asks? asked"
    ),
    "vague": any_of("something things? stuff someone others anything everything it that"),
    "abstract": any_of(r"\w{3,}(?:ness|ment|tion|ity|ance|ence|ship)s?"),
}

_ENDS_ASKING = r"\?\s*$"
_OPEN_QUESTION = r"\b(?:what|which|who|where|when|why|how)\b[^.!?]*\?"
_SECOND_PERSON = any_of("you your yours u ur")
_REACTION = any_of(r"wow whoa woah congrat\w+ sorry_to_hear oh_no no_way omg sounds? looks? that's that_must")

# Matched against the text as written.
EXCHANGE = (
    r"(?i)[?？](?:\s|$)|(?:^|: )(?:(?:hi|hello|hey|thanks|thank you|wow|oh|yeah|yep|haha|sorry)\b"
    r"|(?:yes|no|ok|okay|sure|great|cool|nice|got it|of course|certainly)[,.!])"
)
"""A question, or the opening of a reply."""
OF_ONESELF = r"(?i)\b(?:i|me|my|im|we|our)(?:[\s'’,!?]|\.?$)"
SPEAKER = r"^([^\s:]+(?: [^\s:]+){0,2}): "
"""A line of dialogue, such as "Ana: see you"."""
ATTACHMENT = r"\s*\[[^\]]*\]\s*$"
"""A note in square brackets after a message, such as a picture's caption."""
NAME = r"[a-z,;] ['\"“]?([A-Z][A-Za-z]+)"
"""A capitalised word inside a sentence."""

# Standing facts and pleasantries, told by their grammar.
#
# Questions about a life story seldom ask for "does not eat meat", so no fit learns to keep it: these two
# measurements have set weights. The patterns are matched against lower-case text.


PLAIN = 0.5
"""How much a plain statement in the present tense counts, beside a firm one."""
PLAIN_LENGTH, FIRM_LENGTH, PLEASANTRY_LENGTH = (50, 80), (100, 160), (70, 110)
"""In characters: a memory counts in full up to the first, and not at all from the second."""

_OFTEN = r"(?:(?:also|still|only|just|usually|really|actually|currently|mostly|strictly|now) )?"
_NOT = r"(?:always|never|no longer|cannot|must|(?:do|does|ca|must)n'?t|(?:do|does|can) not)"
_IS = rf"(?: ?(?:am|is|are|'m|'re)) {_OFTEN}"
# A note's subject comes first, or is left out. A message's is the speaker, or someone of theirs.
_ANOTHER = r"^(?:the |their |his |her )?(?:[\w.-]+'s (?:[\w-]+ ){1,3}?|(?:[\w-]+ ){1,2}?)?"
_ONESELF = r"\b(?:(?:i|we)\b ?|(?:my|our) (?:[\w-]+ ){1,2}?)"
_REST = r"\b[^.!?]*\??"

# A limit, a habit, or who and where someone is.
_FIRM = (
    rf"{_OFTEN}(?:{_NOT} \w+|{_IS}(?:an?|from|married|based|unable|afraid|\w+-(?:free|handed))|"
    r"(?:prefer|avoid|require|refuse|dislike|hate|live|speak)s?|works? (?:as|at|for|in|from)|go(?:es)? by)"
)
_CONDITION = any_of(
    r"allerg\w+ \w*intoleran\w+ diabet\w+ asthma\w* epilep\w+ c(?:o)?eliac pregnant wheelchair deaf "
    r"colou?r.?blind dyslexi\w+ halal kosher teetotal\w* (?:am|is|are|i'm)_(?:vegan|vegetarian|pescatarian)"
)
_PRESENT = rf"{_OFTEN}(?:{_IS}\w+|has|have|can|\w+[^\Wsui]s) "
# What makes such a clause an event, an opinion, a mood or a matter of the moment.
_PASSING = "|".join(
    [
        r"\?$",
        rf"^(?:\w+ ){{1,2}}{_OFTEN}(?:was|were|said|told|had|went|got|did|took|made|saw|\w{{2,}}[^e\W]ed)\b",
        r"\b(?:has|have|'ve) (?:\w+ )?(?:been|done|had|seen|\w{2,}[^e\W]ed)\b|'ll|\b(?:would|could)\b",
        rf"{_IS}(?:\w{{2,}}ing|so|here|back|off|fine|good|well|ok|okay)\b",
        r"^(?:it|that|this|there|what|here)\b|\b(?:it|that|this|you|too)\W*$",
        any_of(
            r"thinks? feels? hopes? wish(?:es)? guess(?:es)? knows? means? bet see says? finds? believ\w+ "
            r"agrees? values? appreciat\w+ admir\w+ express\w* encourag\w+ support(?:s|ive) acknowledg\w+ "
            r"asks? offers? mentions? wonders? understand thank\w* gonna gotta glad happy sorry sure "
            r"excited proud grateful tired bored busy great awesome amazing nice cool lovely fun "
            r"can'?t_(?:wait|stop|imagine) don'?t_have_to always_there give_up "
            r"today tonight tomorrow yesterday right_now soon later this_(?:morning|afternoon|evening|week)"
        ),
    ]
)
_PLEASANTRY = any_of(
    r"hi hello hey good_?(?:morning|afternoon|evening|night|bye) bye greet(?:s|ed) thank\w* cheers see_you "
    r"take_care have_a_(?:good|nice|great|lovely) how_are_you wished haha\w* lol jok(?:ed|ing) laughed "
    r"chatt(?:ed|ing) small_talk weather rain(?:y|ed|ing)? sunny chilly apologi[sz]ed"
)
# "Thanks! I moved to Oslo" is more than a pleasantry.
_NEWS = r"\b(?:i|we)(?:'ve| have| just)? (?:\w{2,}[^e\W]ed|got|went|took|made|bought|won|lost|met)\b|\bmy\b"


def _matches(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.contains(in_ascii(pattern)).fill_null(False)


def _clause(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.extract_all(in_ascii(pattern + _REST)).list.first()


def _brevity(lengths: tuple[int, int]) -> pl.Expr:
    return ((lengths[1] - pl.col("length")) / (lengths[1] - lengths[0])).clip(0, 1)


def _standing_and_pleasantry(texts: pl.LazyFrame) -> pl.LazyFrame:
    """For short texts: each from 0 to 1. A pleasantry beside a firm fact is none."""
    text, firm, polite = pl.col("lower"), pl.col("firm"), pl.col("polite")
    note = pl.when(~pl.col("dialogue")).then(text)
    calm = pl.when(~text.str.contains("[!?]")).then(text)
    clauses = {
        "firm_note": _clause(note, _ANOTHER + _FIRM),
        "firm_own": _clause(text, _ONESELF + _FIRM),
        "plain_note": _clause(note, rf"(?:{_ANOTHER}{_PRESENT}|^you \w+ )"),
        "plain_own": _clause(calm, rf"{_ONESELF}(?:'m |'re )?\w+ "),
    }
    plain = (pl.col("plain_note") | pl.col("plain_own")) & ~polite
    has_condition = _matches(text, _CONDITION + r"[^.!?]*(?:[.!]|$)")
    return (
        texts.select("text", "dialogue", "lower", length=text.str.len_chars().cast(pl.Int64))
        .filter(pl.col("length") < FIRM_LENGTH[1])
        .with_columns(**clauses, polite=_matches(text, _PLEASANTRY), news=_matches(text, _NEWS))
        .with_columns(~pl.col(list(clauses)).str.contains(in_ascii(_PASSING)).fill_null(True))
        .with_columns(firm=pl.col("firm_note") | pl.col("firm_own") | has_condition)
        .select(
            "text",
            standing=pl.max_horizontal(firm * _brevity(FIRM_LENGTH), plain * PLAIN * _brevity(PLAIN_LENGTH)),
            pleasantry=(polite & ~firm & ~pl.col("news")) * _brevity(PLEASANTRY_LENGTH),
        )
    )


def logged(count: pl.Expr) -> pl.Expr:
    return count.cast(pl.Float64).log1p()


def _count(text: pl.Expr, pattern: str) -> pl.Expr:
    return logged(text.str.count_matches(pattern).clip(0, MOST_COUNTED))


def read(texts: pl.DataFrame) -> pl.DataFrame:
    """The cues of each numbered `text`, from its `body`, its `source` and whether it is `dialogue`."""
    lower, source = pl.col("lower"), pl.col("source")
    folded = texts.with_columns(lower=fold(pl.col("body"))).lazy()
    cues = folded.join(_standing_and_pleasantry(folded), "text", "left").select(
        "text",
        pl.col("standing", "pleasantry").fill_null(0),
        **{name: _count(lower, cue) for name, cue in CUES.items()},
        second_person=_count(lower, _SECOND_PERSON),
        asks=lower.str.contains("?", literal=True),
        asks_openly=lower.str.contains(_OPEN_QUESTION),
        ends_asking=lower.str.contains(_ENDS_ASKING),
        reacts=lower.str.contains(_REACTION),
        source_size=logged(source.str.len_chars()),
        source_dates=_count(source, in_ascii(CUES["dates"])),
        source_deeds=_count(source, in_ascii(CUES["own_deeds"])),
        source_own=_count(source, in_ascii(CUES["first_person"])),
        source_photo=source.str.contains(ATTACHMENT),
    )
    return cues.collect()
