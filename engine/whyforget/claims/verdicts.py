"""What a judge can say of a claim, and how verdicts are counted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from whyforget.claims.sentences import is_rule
from whyforget.model.text import count, join_and

Verdict = Literal["kept", "partly", "altered", "lost", "unsure"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


@dataclass(frozen=True)
class Judged:
    """A claim with its verdict."""

    text: str
    verdict: Verdict
    evidence: str | None = None
    """The passage of the later text that the verdict rests on."""

    @property
    def is_rule(self) -> bool:
        return is_rule(self.text)


def tally(verdicts: Iterable[Verdict]) -> dict[Verdict, int]:
    """How many there are of each of `VERDICTS`."""
    have = Counter(verdicts)
    return {verdict: have[verdict] for verdict in VERDICTS}


def verdict_label(verdict: Verdict) -> str:
    return "partly kept" if verdict == "partly" else verdict


def outcome(verdicts: Sequence[Verdict], invented: Sequence[str], noun: str = "claim") -> str:
    """What a summary has done, such as "kept 1 of 3 claims and lost 1, with 1 unsure"."""
    counts = tally(verdicts)
    kept, unsure = counts.pop("kept"), counts.pop("unsure")
    parts = [f"kept {kept:,} of {count(len(verdicts), noun)}"]
    parts += [f"{verdict_label(verdict)} {number:,}" for verdict, number in counts.items() if number]
    parts += [f"invented {count(len(invented), 'sentence')}"] * bool(invented)
    return join_and(parts) + f", with {unsure:,} unsure" * bool(unsure)
