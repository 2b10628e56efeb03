"""What the sliders show at each stop, worked out beforehand so that a page can follow a drag."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from whyforget.caps.capacity import MOST_STOPS, Fleet
from whyforget.caps.grading import FORBIDDEN, Grading, question_name
from whyforget.caps.verdict import Verdicts
from whyforget.model.memo import for_every_cap, for_every_policy, remembered
from whyforget.model.policy import LARGEST_WEIGHT
from whyforget.model.safety import is_safety_fact
from whyforget.model.secrets import data_without_secrets
from whyforget.model.text import quote, shorten, unit_label
from whyforget.policy.plan import Plan
from whyforget.policy.scorer import DECIMALS
from whyforget.recall.search import Searcher
from whyforget.study import Study
from whyforget_dashboard.memory_map import MemoryMap, map_of

SPREAD_STOPS = 64
"""Where every cap would be too many. They are sent again whenever the ranking changes."""
QUESTIONS_SHOWN = 42
MOST_QUESTIONS = 500
MOST_SEARCHED, _MEMORIES_SEARCHED = 25, 100_000
"""For a wrong first recall: the first questions of the exam, and fewer in a large scope."""

Frame = dict[str, Any]


class CapFrames:
    """For the ranking of one scope."""

    def __init__(self, study: Study, memory_map: MemoryMap) -> None:
        ranking, grading = study.ranking, study.grading
        self._verdicts = verdicts_of(study)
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


WEIGHT_STEP = 0.05
WEIGHTS = [round(step * WEIGHT_STEP, 2) for step in range(round(LARGEST_WEIGHT / WEIGHT_STEP) + 1)]
FOLLOWED = 3


@dataclass(frozen=True)
class Followed:
    id: str
    text: str
    status: str
    needed: bool
    places: list[int | None]
    """Its place among the hits at each weight; None where it is not a hit."""


@dataclass(frozen=True)
class WeightFrames:
    weights: list[float]
    followed: list[Followed]
    """The question's needs, and whatever is among the first hits at some weight."""


def needed_rows(grading: Grading, question: int) -> list[int]:
    """One memory for each group of a question's needs: the one that the policy keeps longest."""
    needs = grading.needs.filter(pl.col("question") == question, pl.col("group") != FORBIDDEN)
    return needs["row"].drop_nulls().unique(maintain_order=True).to_list()


def _scores(searcher: Searcher, plan: Plan, question: str) -> tuple[pl.DataFrame, np.ndarray]:
    """The candidates in the order that settles a tie in `hits_at`, and a row of scores for each weight."""
    candidates = searcher.candidates(plan, question)["row", "relevance", "strength", "content"]
    candidates = candidates.sort(-pl.col("relevance").round(DECIMALS), "row")
    scores = np.outer(WEIGHTS, candidates["strength"]) + candidates["relevance"].to_numpy()
    return candidates, scores.round(DECIMALS)


def misrecalls(searcher: Searcher, plan: Plan, grading: Grading, numbers: list[int]) -> list[str | None]:
    """For each weight, a sentence if it takes first place from a memory that a question needs."""
    sentences: list[str | None] = [None] * len(WEIGHTS)
    for number in reversed(numbers):
        question = grading.questions.filter(question=number).row(0, named=True)
        needed = set(grading.evidence.links.filter(pl.col("group") != FORBIDDEN, question=number)["row"])
        candidates, scores = _scores(searcher, plan, question["text"])
        if not scores[0].any() or candidates["row"][0] not in needed:
            continue
        for step, (row, text) in enumerate(candidates["row", "content"][scores.argmax(axis=1)].rows()):
            if row not in needed:
                name = question_name(question)
                sentences[step] = (
                    f"The salience weight makes {name} recall the wrong memory first: {quote(text, 50)}."
                )
    return sentences


def weight_frames(
    searcher: Searcher, plan: Plan, question: str, needed: list[int] | None = None
) -> WeightFrames:
    candidates, scores = _scores(searcher, plan, question)
    needed = (needed or [])[:FOLLOWED]
    rows, left = list(needed), scores.copy()
    for _ in range(min(FOLLOWED, candidates.height)):
        best = np.arange(len(WEIGHTS)), left.argmax(axis=1)
        rows += candidates["row"].gather(best[1][left[best] > 0]).to_list()
        left[best] = 0
    named = plan.memories.filter(pl.col("row").is_in(rows))["row", "id", "content", "status"]
    followed = []
    for row, id, text, status in named.iter_rows():
        index = candidates["row"].index_of(row)
        places = [_place(at, index) for at in scores]
        followed.append(Followed(id, shorten(text, 160), status, row in needed, places))
    return WeightFrames(WEIGHTS, followed)


def _place(scores: np.ndarray, index: int | None) -> int | None:
    if index is None or not scores[index]:
        return None
    return 1 + int(
        np.count_nonzero(scores > scores[index]) + np.count_nonzero(scores[:index] == scores[index])
    )


@for_every_cap
def _frames(study: Study) -> CapFrames:
    return CapFrames(study, map_of(study))


def cap_frame(study: Study) -> Frame:
    """The verdict at the cap: on all users, or on one with the cut on the map."""
    return asdict(fleet_of(study).at(study.cap)) if study.scope is None else _frames(study).at(study.cap)


@for_every_cap
def cap_frames(study: Study, usual_cap: int) -> Frame:
    """`cap_frame` at a slider's stops, which reach the usual cap unless that is far past the store."""
    enough = (fleet_of(study) if study.scope is None else _frames(study)).largest_cap
    largest = max(enough, usual_cap if usual_cap < 3 * enough else 0)
    slider = {"unit": unit_label(study.policy.unit), "largest": largest}
    if study.scope is None:
        fleet = fleet_of(study)
        stops = [asdict(fleet.at(cap)) for cap in fleet.stops(largest)]
        return slider | {
            "stops": stops,
            "users": fleet.capacity.users,
            "questions": [],
            "questionCount": 0,
        }
    frames = _frames(study)
    asked = {"questions": frames.questions(), "questionCount": frames.question_count}
    return slider | {"stops": frames.stops(largest), **asked}


@for_every_cap
def offered_questions(study: Study) -> dict[str, int]:
    """The first of the exam's questions that can be asked in words, each with its number."""
    if study.grading is None:
        return {}
    asked = study.grading.questions.filter(pl.col("rule").is_null(), pl.col("text") != "")
    return dict(asked.head(MOST_QUESTIONS).select("text", "question").iter_rows())


@remembered
def question_frames(study: Study, question: str) -> Frame:
    """How a question's recall changes as the salience weight rises."""
    number = offered_questions(study).get(question)
    needed = None if study.grading is None or number is None else needed_rows(study.grading, number)
    frames = asdict(weight_frames(study.searcher(), study.plan(), question, needed))
    if study.grading is None:
        return frames | {"warnings": []}
    most = min(MOST_SEARCHED, _MEMORIES_SEARCHED // (1 + study.ranking.memories.height))
    numbers = [
        n for n in dict.fromkeys([number, *list(offered_questions(study).values())[:most]]) if n is not None
    ]
    return frames | {"warnings": misrecalls(study.searcher(), study.plan(), study.grading, numbers)}


@for_every_cap
def fleet_of(study: Study) -> Fleet:
    return Fleet(study.ranking, study.grading)


@for_every_cap
def verdicts_of(study: Study) -> Verdicts:
    return Verdicts(study.ranking, study.grading, _safety_rows(study))


@for_every_policy
def _safety_rows(study: Study) -> pl.Series:
    return study.ranking.memories.select("row", "content").filter(is_safety_fact())["row"]
