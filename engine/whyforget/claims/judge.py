"""Does a later text still say a claim? Three judges answer: words, a local model, or the user's command."""

import json
from collections.abc import Iterator, Sequence

import polars as pl
from pydantic import BaseModel, ValidationError

from whyforget.claims import entailment
from whyforget.claims.passages import Passages
from whyforget.claims.programs import output_of, without_arguments
from whyforget.claims.sentences import sentences_of
from whyforget.claims.verdicts import Judged, Verdict
from whyforget.model.errors import InputError, Progress, describe_invalid
from whyforget.model.text import count
from whyforget.recall.language import foreign_share

OWN_JUDGES = {"words": "words", "model": "a model, which can be wrong"}
_BATCH, _TIMEOUT = 20, 600.0
_CONTRACT = (
    'Use words, model, or a command that reads lines of {"claim": …, "text": …} '
    'and prints a line of {"verdict": …, "evidence": …} for each'
)


class Judge:
    """Judges by words, and so is sure only of what stands all but verbatim or is not spoken of at all."""

    name = "words"

    def judge(self, claims: Sequence[str], text: str, progress: Progress | None = None) -> list[Judged]:
        """One verdict for each claim, in order."""
        return Passages(claims, text).judged()

    def invented(self, text: str, sources: Sequence[str]) -> list[str]:
        """The sentences of `text` that no source speaks of. One that alters a source is not counted twice."""
        said = [each for each in dict.fromkeys(sentences_of(text)) if _is_statement(each)]
        if self.name == "words":
            return Passages(said, "\n".join(sources)).unsupported()
        return [each.text for each in self.judge(said, "\n".join(sources)) if each.verdict == "lost"]


class _ModelJudge(Judge):
    name = "model"

    def judge(self, claims: Sequence[str], text: str, progress: Progress | None = None) -> list[Judged]:
        foreign = foreign_share(pl.Series([*claims, *sentences_of(text)], dtype=pl.String))
        if foreign > 0.75 and not (text + "".join(claims)).isascii():
            return super().judge(claims, text)  # the model knows only English
        return entailment.judge(Passages(claims, text), progress)


class _Answer(BaseModel):
    verdict: Verdict
    evidence: str | None = None


class _CommandJudge(Judge):
    def __init__(self, command: str) -> None:
        self._command, self.name = command, without_arguments(command, "`judge`")

    def judge(self, claims: Sequence[str], text: str, progress: Progress | None = None) -> list[Judged]:
        judged: list[Judged] = []
        for start in range(0, len(claims), _BATCH):
            if progress:
                progress(start / len(claims), "Judging claims")
            judged += self._ask(claims[start : start + _BATCH], text)
        return judged

    def _ask(self, claims: Sequence[str], text: str) -> Iterator[Judged]:
        given = "".join(json.dumps({"claim": claim, "text": text}) + "\n" for claim in claims)
        output = output_of(self._command, given, _TIMEOUT, "`judge`", _CONTRACT)
        lines = [line for line in output.split("\n") if line.strip()]
        if len(lines) != len(claims):
            problem = f"it printed {count(len(lines), 'line')} for {count(len(claims), 'claim')}"
            raise InputError("`judge`", problem, _CONTRACT)
        for number, (claim, line) in enumerate(zip(claims, lines, strict=True), 1):
            try:
                answer = _Answer.model_validate_json(line)
            except ValidationError as error:
                raise InputError(f"`judge`, line {number}", describe_invalid(error), _CONTRACT) from None
            # Evidence is shown as a quotation, so it must be one.
            is_quoted = answer.evidence and " ".join(answer.evidence.split()) in " ".join(text.split())
            yield Judged(claim, answer.verdict, answer.evidence if is_quoted else None)


def _is_statement(sentence: str) -> bool:
    is_long = len(sentence.split()) > 2 or (len(sentence) > 5 and not sentence.isascii())
    return is_long and not sentence.startswith("#") and not sentence.rstrip("*").endswith(":")


def judge_named(name: str | None) -> Judge:
    """`words`, `model` or a command line, which is run: never pass what was typed into a page.

    None is the model if it was used before on this machine and is still at hand, else words.
    """
    if name == "model" or (name is None and entailment.is_chosen()):
        entailment.check_installed()
        return _ModelJudge()
    return Judge() if name in (None, "words") else _CommandJudge(str(name))


def judged_by(name: str) -> str:
    return f"Judged by {OWN_JUDGES.get(name, 'your own command')}."


def offer(unsure: int) -> str:
    """Offers the model for so many claims, where words could not tell."""
    if not unsure or entailment.is_chosen():
        return ""
    first = "" if entailment.is_available() else f"{entailment.INSTALL}, then "
    return (
        f"{count(unsure, 'claim')} could not be judged. A model on this machine can tell{entailment.cost()}. "
        f'{first}{"add" if first else "Add"} `judge="model"`.'
    )
