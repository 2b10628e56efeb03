"""What a slider shows at each of its stops, worked out beforehand so that a page only has to paint it."""

from dataclasses import asdict
from typing import Any

import polars as pl

from whyforget.analysis.cap_frames import CapFrames
from whyforget.analysis.fleet import DORMANT_RULE, FLEET_FROM, Fleet, Group
from whyforget.analysis.memory_map import MemoryMap, safety_rows
from whyforget.analysis.tiers import span
from whyforget.analysis.weight_frames import misrecalls, needed_rows, weight_frames
from whyforget.api.memo import for_every_cap, for_every_policy, remembered
from whyforget.api.recalling import Recalling
from whyforget.model.text import unit_label
from whyforget.model.times import within_calendar

Frame = dict[str, Any]
MOST_QUESTIONS = 500
MOST_SEARCHED, _MEMORIES_SEARCHED = 25, 100_000
"""For a wrong first recall: the first questions of the exam, and fewer in a large scope."""
_IS_DATED = pl.coalesce("created_at", "clock").is_not_null().any()


class Exploring(Recalling):
    fleet_notes = (
        "The cap binds for a user when it evicts one of their memories.",
        DORMANT_RULE,
        "Safety facts are found by words for allergies, medication and diet, in seven languages.",
    )

    @property
    def is_fleet(self) -> bool:
        """The store has too many users to look at each in turn."""
        return len(self.store.scopes) >= FLEET_FROM

    @for_every_cap
    def _frames(self) -> CapFrames:
        return CapFrames(self.ranking, self.grading, self._map())

    @for_every_cap
    def _map(self) -> MemoryMap:
        return MemoryMap(self.ranking, self.grading, self._safety_rows())

    @for_every_policy
    def _safety_rows(self) -> pl.Series:
        return safety_rows(self.ranking)

    @for_every_cap
    def memory_map(self) -> Frame:
        """One user's live memories by age and strength, and the `dates` that the map can move through."""
        dates, as_of = span(self.ranking), self.ranking.as_of
        if dates is None or as_of is None or not self.ranking.memories.select(_IS_DATED).item():
            return self._map().picture() | {"dates": None}
        first, last = dates
        today = (within_calendar(as_of.date()) - first).days
        return self._map().picture() | {
            "dates": {"start": str(first), "days": (last - first).days, "day": today}
        }

    @for_every_cap
    def trail(self, id: str) -> Frame | None:
        """A memory's mark on the map, with its past and future places. None unless it is live."""
        rows = self.ranking.memories.select("id", "row").filter(id=id)["row"]
        return None if rows.is_empty() else self._map().followed(rows[0], self.what_ifs)

    @for_every_cap
    def _fleet(self) -> Fleet:
        return Fleet(self.ranking, self.grading)

    def cap_frame(self) -> Frame:
        """The verdict at the cap: on all users, or on one with the cut on the map."""
        return asdict(self._fleet().at(self.cap)) if self.scope is None else self._frames().at(self.cap)

    @for_every_cap
    def cap_frames(self, usual_cap: int) -> Frame:
        """`cap_frame` at a slider's stops, which reach the usual cap unless that is far past the store."""
        enough = (self._fleet() if self.scope is None else self._frames()).largest_cap
        largest = max(enough, usual_cap if usual_cap < 3 * enough else 0)
        slider = {"unit": unit_label(self.policy.unit), "largest": largest}
        if self.scope is None:
            fleet = self._fleet()
            stops = [asdict(fleet.at(cap)) for cap in fleet.stops(largest)]
            return slider | {
                "stops": stops,
                "users": fleet.capacity.users,
                "questions": [],
                "questionCount": 0,
            }
        frames = self._frames()
        asked = {"questions": frames.questions(), "questionCount": frames.question_count}
        return slider | {"stops": frames.stops(largest), **asked}

    def user_groups(self) -> dict[Group, int]:
        """How many users are active, and how many dormant."""
        return {"active": self._fleet().active, "dormant": self._fleet().dormant}

    def users(self, group: Group | None = None, named: str = "") -> pl.DataFrame:
        """A row a user, the worst hit first. `named` is a part of a name."""
        return self._fleet().users(self.cap, group=group, named=named)

    @for_every_cap
    def questions(self) -> dict[str, int]:
        """The first of the exam's questions that can be asked in words, each with its number."""
        if self.grading is None:
            return {}
        asked = self.grading.questions.filter(pl.col("rule").is_null(), pl.col("text") != "")
        return dict(asked.head(MOST_QUESTIONS).select("text", "question").iter_rows())

    @remembered
    def weight_frames(self, question: str) -> Frame:
        """How a question's recall changes as the salience weight rises."""
        number = self.questions().get(question)
        needed = None if self.grading is None or number is None else needed_rows(self.grading, number)
        frames = asdict(weight_frames(self.searcher(), self.plan(), question, needed))
        if self.grading is None:
            return frames | {"warnings": []}
        most = min(MOST_SEARCHED, _MEMORIES_SEARCHED // (1 + self.ranking.memories.height))
        numbers = [
            n for n in dict.fromkeys([number, *list(self.questions().values())[:most]]) if n is not None
        ]
        return frames | {"warnings": misrecalls(self.searcher(), self.plan(), self.grading, numbers)}
