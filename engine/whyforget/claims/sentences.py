"""Cuts text into the sentences that are judged, and tells a rule from a fact."""

import re

_END = re.compile(
    r"(?<!\b(?:Mr|Ms|Dr|St|vs))(?<!\b(?:Mrs|e\.g|i\.e))(?<!\b[A-Z])([.!?]+[\"”’')*]*)\s+|([。！？])"
)
_MARKER = re.compile(r"^\s*(?:(?:[-*+•>]|\d{1,3}[.)])\s+)*(?:\[[ xX]\]\s+)?")
_RULE = re.compile(
    r"\b(?:never|always|must|mustn't|shall|should|shouldn't|forbidden|not allowed|under no circumstances"
    r"|from now on|make sure|be sure to|remember to|no matter what|without (?:asking|my|approval|permission)"
    r"|nunca|siempre|jamais|toujours|niemals|immer|sempre)\b|不要|必须|禁止|务必"
    r"|(?:^\W*|[:;,] |\b(?:please|and|but|also|so) )"
    r"(?:do not|don't|dont|avoid|only|stop|keep|use|prefer|ask)\b"
    r"|^\W*(?:rule|important|constraint)\b|^\W*no \w+",
    re.IGNORECASE,
)


def sentences_of(text: str) -> list[str]:
    """A line's end also ends a sentence. List markers go, and so does what has no letter or digit."""
    lines = (_END.sub("\\1\\2\n", _MARKER.sub("", line)) for line in text.splitlines())
    return [part.strip() for line in lines for part in line.split("\n") if any(map(str.isalnum, part))]


def is_rule(text: str) -> bool:
    """Whether it is worded as a standing instruction."""
    return bool(_RULE.search(text.replace("’", "'")))
