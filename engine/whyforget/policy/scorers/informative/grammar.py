"""Standing facts and pleasantries, told by their grammar.

Questions about a life story seldom ask for "does not eat meat", so no fit learns to keep it: these two
measurements have set weights. The patterns are matched against lower-case text.
"""

import polars as pl

from whyforget.policy.scorers.informative.wording import any_of, in_ascii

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


def standing_and_pleasantry(memories: pl.LazyFrame) -> pl.LazyFrame:
    """By `place`, for short memories: each from 0 to 1. A pleasantry beside a firm fact is none."""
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
    return (
        memories.select(
            "place",
            "dialogue",
            text.str.replace_all("’", "'", literal=True),
            length=text.str.len_chars().cast(pl.Int64),
        )
        .filter(pl.col("length") < FIRM_LENGTH[1])
        .with_columns(**clauses, polite=_matches(text, _PLEASANTRY), news=_matches(text, _NEWS))
        .with_columns(~pl.col(list(clauses)).str.contains(in_ascii(_PASSING)).fill_null(True))
        .with_columns(
            firm=pl.col("firm_note") | pl.col("firm_own") | _matches(text, _CONDITION + r"[^.!?]*(?:[.!]|$)")
        )
        .select(
            "place",
            standing=pl.max_horizontal(firm * _brevity(FIRM_LENGTH), plain * PLAIN * _brevity(PLAIN_LENGTH)),
            pleasantry=(polite & ~firm & ~pl.col("news")) * _brevity(PLEASANTRY_LENGTH),
        )
    )
