"""This policy beside the others."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from whyforget.analysis import compare as comparing
from whyforget.analysis.ceiling import SECONDS, Point, ceiling, ceiling_caps, ceiling_sentence
from whyforget.analysis.compare import Difference, Standings
from whyforget.api.memo import for_every_cap, remembered
from whyforget.api.setting import Setting
from whyforget.exam.decision import CERTIFICATE_ASSUMPTIONS
from whyforget.model.errors import Notice
from whyforget.model.exam import NO_LANGUAGE_MODEL
from whyforget.model.notebook import Shown
from whyforget.policy.registry import SCORERS, scorer_named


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


class Comparing(Setting):
    ceiling_seconds = SECONDS

    def compare(self, first: str | None = None, second: str | None = None) -> Comparison:
        """Every policy on the exam, and what two differ on: this one and the best other, unless named.

        >>> Study.open("sample:support-fleet").compare().better
        ['informative']
        """
        for name in filter(None, (first, second)):
            scorer_named(name, "`between`")
        standings, current = self._standings() if self.grading else None, self.policy.name
        rival = standings.rival(self.cap) if standings else comparing.usual_rival(current)
        one, other = self.replace(policy=first or current), self.replace(policy=second or rival)
        assumed = {each.policy.name: comparing.assumed_by(each.ranking) for each in (one, other)}
        return Comparison(
            self.cap,
            (one.policy.name, other.policy.name),
            standings,
            comparing.differing_questions(one.graded(), other.graded(), self.cap) if standings else None,
            comparing.differing_memories(one.ranking, other.ranking, self.cap),
            {name: each.notices for name, each in standings.by_name.items()} if standings else assumed,
        )

    def switch_to(self, name: str) -> Self:
        """This study under a policy picked by `compare`, its certificate corrected for the picking."""
        return self.replace(policy=name, changes={"compared": self._compared})

    @remembered
    def ceiling(self, time_limit: float = SECONDS) -> Ceiling:
        """The best possible, choosing with the exam in hand. The solver has `time_limit` seconds."""
        points = ceiling(self.graded(), ceiling_caps(self.cap, self._standings().full_cap), time_limit)
        return Ceiling(points, ceiling_sentence(points, self.cap))

    @property
    def _compared(self) -> int:
        return max(self.policy.compared, len(SCORERS))

    def _standings(self) -> Standings:
        return self._standings_at(self.target, self.confidence, self._compared)

    @for_every_cap
    def _standings_at(self, target: float, confidence: float, compared: int) -> Standings:
        # Not remembered, or a dozen rankings would be kept for the sake of their curves.
        aside = self.replace(changes={"compared": compared}, memo=lambda _, compute: compute())
        gradings = (aside.replace(policy=name).graded() for name in SCORERS)
        return comparing.standings(self.policy.name, gradings, target, confidence)
