"""This policy beside the others."""

from dataclasses import dataclass

import polars as pl

from whyforget.caps.ceiling import Point
from whyforget.caps.compare import Difference, Standings
from whyforget.caps.decision import CERTIFICATE_ASSUMPTIONS
from whyforget.model.errors import Notice
from whyforget.model.exam import NO_LANGUAGE_MODEL
from whyforget.model.notebook import Shown


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    """Every policy at one cap, and what the two `names` disagree on."""

    cap: int
    names: tuple[str, str]
    standings: Standings | None
    """None without an exam, like `questions`."""
    questions: Difference | None
    memories: Difference
    assumed: dict[str, tuple[Notice, ...]]
    """What each policy assumed where the store lacks an input."""

    needs_an_exam = "Curves, minimum caps and the ceiling need an exam."

    @property
    def sentence(self) -> str:
        """Whether a policy is better than the study's own, and in what."""
        return self.standings.headline(self.cap) if self.standings else self.memories.sentence

    @property
    def better(self) -> list[str]:
        """The policies that beat the study's own, best first: by critical questions, then by minimum cap."""
        return self.standings.better(self.cap) if self.standings else []

    @property
    def certificate_sentence(self) -> str:
        """What picking the second policy would cost in certainty."""
        if self.standings is None:
            return ""
        return f"{self.standings.correction} {self.standings.certificate_note(self.names[1], self.cap)}"

    @property
    def caveats(self) -> str:
        """What the exam and any certificate assume."""
        certified = self.standings and any(one.certificate.cap for one in self.standings.by_name.values())
        return " ".join((NO_LANGUAGE_MODEL, *(CERTIFICATE_ASSUMPTIONS if certified else ())))

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.standings.table(self.cap) if self.standings else self.memories.rows


@dataclass(frozen=True)
class Ceiling:
    """The most questions that any choice of memories could pass, at a few caps."""

    points: list[Point]
    sentence: str
