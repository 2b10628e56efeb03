"""The result of both loops through a summariser, as it is printed, saved and read back."""

from typing import Annotated, ClassVar, Literal, Self

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, ValidationError, computed_field, model_validator

from whyforget.compaction.matching import ESTIMATE
from whyforget.formats.text.file import File
from whyforget.model.errors import InputError, describe_invalid
from whyforget.model.text import count


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Claim(_Part):
    id: str
    content: str


class ClaimEstimate(_Part):
    id: str
    survived: bool
    sentence: str | None
    score: Annotated[float, Field(ge=0, le=1)]


class Round(_Part):
    text: str
    matches: list[ClaimEstimate]
    failing: list[str] | None
    """Ids of the exam questions that lack their evidence. None without an exam."""

    @property
    def survivors(self) -> list[str]:
        return [match.id for match in self.matches if match.survived]


class SummaryLoop(_Part):
    idempotent: bool
    rounds: Annotated[list[Round], Field(min_length=1)]
    """From round 0, the originals."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def claims(self) -> list[int]:
        return [len(held.survivors) for held in self.rounds]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def survivors(self) -> list[str]:
        return self.rounds[-1].survivors


class SummariserRun(_Part):
    kind: Literal["summariser-run"]
    estimate: Literal[True] = True
    store: str
    command: str
    originals: Annotated[list[Claim], Field(min_length=1)]
    naive: SummaryLoop
    rederived: SummaryLoop

    caveat: ClassVar[str] = ESTIMATE

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.naive.rounds) != len(self.rederived.rounds):
            raise ValueError("the two loops have different numbers of rounds")
        ids = [claim.id for claim in self.originals]
        for held in (*self.naive.rounds, *self.rederived.rounds):
            if [match.id for match in held.matches] != ids:
                raise ValueError("a round does not list the original claims")
        if min(self.naive.claims[0], self.rederived.claims[0]) < len(ids):
            raise ValueError("round 0 does not hold every claim")
        return self

    @property
    def loops(self) -> dict[str, SummaryLoop]:
        return {"Naive": self.naive, "Re-derived": self.rederived}

    @property
    def last_round(self) -> int:
        return len(self.naive.rounds) - 1

    @property
    def sentence(self) -> str:
        return (
            f"After {count(self.last_round, 'round')}, naive summarising still says an estimated "
            f"{self.naive.claims[-1]:,} of {count(len(self.originals), 'claim')}. "
            f"Re-derived from the originals, it says {self.rederived.claims[-1]:,}."
        )

    @property
    def idempotence(self) -> str:
        return " ".join(
            f"{name} is idempotent: a second run kept the same claims."
            if loop.idempotent
            else f"{name} is not idempotent: a second run changed the claims."
            for name, loop in self.loops.items()
        )

    def claim_table(self, held: Round) -> pl.DataFrame:
        """Each claim beside the sentence that says it or, if it is lost, the nearest."""
        rows = [
            (claim.content, "survived" if match.survived else "lost", match.sentence, match.score)
            for claim, match in zip(self.originals, held.matches, strict=True)
        ]
        schema = {
            "claim": pl.String,
            "estimate": pl.String,
            "nearest sentence": pl.String,
            "score": pl.Float64,
        }
        return pl.DataFrame(rows, schema=schema, orient="row")


def read_run(source: File) -> SummariserRun:
    """The command in the file is text to show. It is never run."""
    mend = "Save one with: whyforget drift STORE --summariser CMD -o result.json"
    document = source.json()
    if not isinstance(document, dict) or document.get("kind") != "summariser-run":
        raise InputError(source.name, "it is not a saved summariser result", mend)
    try:
        return SummariserRun.model_validate(document)
    except ValidationError as error:
        raise InputError(source.name, describe_invalid(error), mend) from None
