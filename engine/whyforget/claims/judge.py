"""Does a later text still say a claim? Three judges answer: words, a local model, or the user's command."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from whyforget.claims.passages import Passages
from whyforget.claims.sentences import sentences_of
from whyforget.model.errors import Progress
from whyforget.model.text import count

Verdict = Literal["kept", "partly", "altered", "lost", "unsure"]

SPOKEN_OF = 0.3
"""The share of a claim's words from which a passage speaks of it."""


@dataclass(frozen=True)
class Judged:
    text: str
    verdict: Verdict
    evidence: str | None
    """The passage of the later text that the verdict rests on."""


class Judge:
    """Judges by words, and so is sure only of what stands all but verbatim or is not spoken of at all."""

    name = "words"

    def judge(self, claims: Sequence[str], text: str, progress: Progress | None = None) -> list[Judged]:
        """One verdict for each claim, in order."""
        passages = Passages(claims, text)
        return [_by_words(passages, at) for at in range(len(claims))]

    def invented(self, text: str, sources: Sequence[str], progress: Progress | None = None) -> list[str]:
        """The sentences of `text` that surely have no support. A heading or a label claims nothing."""
        said = [each for each in dict.fromkeys(sentences_of(text)) if _is_statement(each)]
        source = "\n".join(sources)
        # A summary's sentence may gather its words from many sources.
        spread = Passages(said, source)
        known = {term for terms in spread.said for term in terms}
        new = [
            each
            for each, terms in zip(said, spread.terms, strict=True)
            if self.name != "words" or 2 * len(known.intersection(terms)) <= len(terms)
        ]
        return [each.text for each in self.judge(new, source, progress) if each.verdict == "lost"]


def _by_words(passages: Passages, at: int) -> Judged:
    claim, found = passages.claims[at], passages.nearest(at)
    if found.is_verbatim:
        return Judged(claim, "kept", found.text)
    if found.share >= SPOKEN_OF or (passages.sentences and not passages.terms[at]):
        return Judged(claim, "unsure", found.text)
    return Judged(claim, "lost", None)


def _is_statement(sentence: str) -> bool:
    is_long = len(sentence.split()) > 2 or (len(sentence) > 5 and not sentence.isascii())
    return is_long and not sentence.startswith("#") and not sentence.rstrip("*").endswith(":")


def judge_named(name: str | None) -> Judge:
    """`words`, `model` or a command line, which is run: never pass what was typed into a page."""
    return Judge()


def offer(judged: Iterable[Judged]) -> str:
    """Offers the model where words could not tell."""
    unsure = sum(each.verdict == "unsure" for each in judged)
    return (
        f'{count(unsure, "claim")} could not be judged. A local model can: `judge="model"`.' if unsure else ""
    )
