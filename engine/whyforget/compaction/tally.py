"""Verdicts on a summary, in words."""

from collections.abc import Sequence

from whyforget.claims.judge import Verdict
from whyforget.model.text import count, join_and

OWN_JUDGES = {"words": "words", "model": "a model, which can be wrong"}
_SAID: dict[Verdict, str] = {"partly": "partly kept", "altered": "altered", "lost": "lost"}


def tally(verdicts: Sequence[Verdict], invented: Sequence[str], noun: str = "claim") -> str:
    """
    >>> tally(["kept", "lost", "unsure"], ["Ana flies."])
    'kept 1 of 3 claims, lost 1 and invented 1 sentence, with 1 unsure'
    """
    parts = [f"kept {verdicts.count('kept'):,} of {count(len(verdicts), noun)}"]
    parts += [f"{said} {verdicts.count(one):,}" for one, said in _SAID.items() if one in verdicts]
    parts += [f"invented {count(len(invented), 'sentence')}"] * bool(invented)
    return join_and(parts) + f", with {verdicts.count('unsure'):,} unsure" * ("unsure" in verdicts)


def judged_by(name: str) -> str:
    return f"Judged by {OWN_JUDGES.get(name, 'your own command')}."
