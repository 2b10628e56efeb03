"""Whether two descriptions of a user could be of one person. It goes by wording, so it is a guess."""

import re
from collections.abc import Sequence

_LEAST_SHARED = 0.2
"""Of the shorter description's words."""
_NAMED = re.compile(
    r"(?i:(?:^|\b(?:first|full|user|user's|my|his|her|their) )name(?::| is)) *(\w+)"  # First name: Ana
    r"|\A\W*(\w+)(?:'s| [a-z]+s)\b",  # Ana is, Ana's, Ana lives
    re.MULTILINE,
)
_FILLER = re.compile(
    r"the|this|that|there|here|user|human|customer|client|name|unknown|none|nothing|not|it|he|she|they|his"
    r"|her|their|my|an?|i|is|are|was|has|have|and|but|with|for|from|to|of|in|on|at|s|first|last|\w+ly"
)
_NO_NAME = re.compile(
    r"(Like|Love|Hate|Dislike|Prefer|Enjoy|Avoid|Own|Keep|Eat|Drink|Play|Need|Want|Take|Use|Alway|Sometime)s"
    r"|Often|Never|Also|No"
)


def _words(text: str) -> set[str]:
    # Chinese and Japanese have no spaces, so there each character is a word.
    found = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.casefold())
    return {word for word in found if not _FILLER.fullmatch(word)}


def _names(text: str) -> set[str]:
    """The name that it states; failing that, the one that it opens with."""
    found = _NAMED.findall(text.replace("’", "'"))
    stated = _words(" ".join(name for name, _ in found))
    # "Likes cats" and "Often travels" open with no name.
    opening = (name for _, name in found if name.istitle() and not _NO_NAME.fullmatch(name))
    return stated or _words(" ".join(opening))


def named_apart(one: Sequence[str], other: Sequence[str]) -> bool:
    """Each set of texts names someone whom the other never mentions, and nobody whom it does."""
    ours, theirs = ({name for text in texts for name in _names(text)} for texts in (one, other))
    return bool(ours and theirs and not (ours & _words(" ".join(other)) or theirs & _words(" ".join(one))))


def strangers(one: str, other: str) -> bool:
    """They name different people or, with no name in common, share next to no words."""
    ours, theirs = _words(one), _words(other)
    if _names(one) & theirs or _names(other) & ours:
        return False
    return named_apart([one], [other]) or len(ours & theirs) < _LEAST_SHARED * min(len(ours), len(theirs))
