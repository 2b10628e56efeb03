"""Everything that dragging the cap shows, worked out beforehand so that a page only has to paint it."""

from typing import Any

import numpy as np
import polars as pl

from whyforget.analysis.memory_map import MemoryMap
from whyforget.exam.grading import Grading
from whyforget.exam.verdict import Verdicts
from whyforget.model.secrets import data_without_secrets
from whyforget.policy.ranking import Ranking

MOST_STOPS = 300
"""About one for each pixel of a slider. Caps between stops are worked out when asked for."""
SPREAD_STOPS = 64
"""Where every cap would be too many. They are sent again whenever the ranking changes."""
QUESTIONS_SHOWN = 42

Frame = dict[str, Any]


class CapFrames:
    """For the ranking of one scope."""

    def __init__(self, ranking: Ranking, grading: Grading | None, memory_map: MemoryMap) -> None:
        self._verdicts = Verdicts(ranking, grading)
        self._map = memory_map
        self._questions = pl.DataFrame() if grading is None else grading.questions
        self.largest_cap = max(2, ranking.full_cap + max(2, ranking.full_cap // 5))

    def at(self, cap: int) -> Frame:
        """The verdict, and the cut on the map."""
        return vars(self._verdicts.at(cap)) | self._map.at(cap)

    def stops(self, largest: int) -> list[Frame]:
        """Every cap up to `largest` if they are few; else an even spread, with critical breaking points."""
        caps = set(
            np.linspace(1, largest, largest if largest <= MOST_STOPS else SPREAD_STOPS)
            .round()
            .astype(int)
            .tolist()
        )
        if not self._questions.is_empty():
            breaking = self._questions.filter("critical")["needs_cap"].drop_nulls().unique().sort().tail(20)
            caps |= {cap - below for cap in breaking for below in (0, 1) if 1 <= cap - below <= largest}
        return [self.at(cap) for cap in sorted(caps)]

    def questions(self) -> list[Frame]:
        """The questions to show beside the slider: the critical ones, then an even spread of the rest."""
        if self._questions.is_empty():
            return []
        ordered = self._questions.sort("needs_cap", "question", nulls_last=True)
        critical = ordered.filter("critical").tail(QUESTIONS_SHOWN)
        others = ordered.filter(~pl.col("critical"))
        room = min(others.height, QUESTIONS_SHOWN - critical.height)
        spread = others[np.linspace(0, others.height - 1, room).round().astype(int)]
        sent = pl.concat([critical, spread]).select("id", "text", "needs_cap", "forbidden_from")
        return list(data_without_secrets(sent).to_dicts())

    @property
    def question_count(self) -> int:
        return self._questions.height
