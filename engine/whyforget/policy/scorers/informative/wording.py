"""Cues that can be read from a memory's own words. Each pattern suits both Polars and Python.

The lists are general English: grammar words, the calendar and stock phrases. None is drawn from a data set.
"""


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

ENDS_ASKING = r"\?\s*$"
OPEN_QUESTION = r"\b(?:what|which|who|where|when|why|how)\b[^.!?]*\?"
SECOND_PERSON = any_of("you your yours u ur")
REACTION = any_of(r"wow whoa woah congrat\w+ sorry_to_hear oh_no no_way omg sounds? looks? that's that_must")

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
