"""Everything that dragging the cap shows, worked out beforehand so that a page only has to paint it."""

from typing import Any

import numpy as np
import polars as pl

from whyforget.exam.grading import Grading
from whyforget.exam.verdict import Verdicts
from whyforget.model.text import shorten
from whyforget.policy.keeping import is_kept
from whyforget.policy.ranking import Ranking

MOST_STOPS = 300
"""About one for each pixel of a slider. Caps between stops are worked out when asked for."""
SPREAD_STOPS = 64
"""Where every cap would be too many. They are sent again whenever the ranking changes."""
EITHER_SIDE = 3
QUESTIONS_SHOWN = 42

Frame = dict[str, Any]


def _memory(cap: int, row: tuple[Any, ...]) -> Frame:
    id, content, rank, needs_cap, pinned = row
    return {
        "id": id,
        "text": shorten(content, 90),
        "rank": rank,
        "status": "kept" if is_kept(needs_cap, cap) else "faded" if needs_cap is None else "evicted",
        "pinned": pinned,
    }


class CapFrames:
    """For the ranking of one scope."""

    def __init__(self, ranking: Ranking, grading: Grading | None) -> None:
        self._verdicts = Verdicts(ranking, grading)
        self._memories = ranking.live("id", "content", "rank", "needs_cap", "pinned")
        self._questions = pl.DataFrame() if grading is None else grading.questions
        self.largest_cap = max(2, ranking.full_cap + max(2, ranking.full_cap // 5))

    def at(self, cap: int) -> Frame:
        """The verdict, and the memories on either side of the cut."""
        verdict, shown = self._verdicts.at(cap), 2 * EITHER_SIDE
        first = max(0, min(verdict.kept - EITHER_SIDE, self._memories.height - shown))
        return vars(verdict) | {
            "memories": [_memory(cap, row) for row in self._memories.slice(first, shown).rows()]
        }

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
        return pl.concat([critical, spread]).select("id", "text", "needs_cap", "forbidden_from").to_dicts()

    @property
    def question_count(self) -> int:
        return self._questions.height
