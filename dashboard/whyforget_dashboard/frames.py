"""What the sliders show at each stop, worked out beforehand so that a page can follow a drag."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import polars as pl

from whyforget import Grading, Study
from whyforget.caps.capacity import MOST_STOPS
from whyforget.caps.grading import FORBIDDEN, question_name
from whyforget.model.memo import for_every_cap, remembered
from whyforget.model.policy import LARGEST_WEIGHT
from whyforget.model.secrets import data_without_secrets
from whyforget.model.text import quote, shorten, unit_label
from whyforget.policy.scorer import DECIMALS
from whyforget_dashboard.memory_map import Frame, map_of

SPREAD_STOPS = 64
"""Where every cap would be too many. They are sent again whenever the ranking changes."""
QUESTIONS_SHOWN = 42
MOST_QUESTIONS = 500
MOST_SEARCHED, _MEMORIES_SEARCHED = 25, 100_000
"""For a wrong first recall: the first questions of the exam, and fewer in a large scope."""
WEIGHTS = [step / 20 for step in range(round(LARGEST_WEIGHT * 20) + 1)]
FOLLOWED = 3
_IS_NEEDED = pl.col("group") != FORBIDDEN
Scores = tuple[pl.DataFrame, np.ndarray]


def cap_frame(study: Study, cap: int) -> Frame:
    """The verdict at a cap: on all users, or on one with the cut on the map."""
    if study.scope is None:
        return vars(study.fleet().at(cap))
    return vars(study.verdicts().at(cap)) | map_of(study).at(cap)


@for_every_cap
def cap_frames(study: Study, usual_cap: int) -> Frame:
    """`cap_frame` at a slider's stops, which reach the usual cap unless that is far past the store."""
    fleet, full = study.fleet() if study.scope is None else None, study.ranking.full_cap
    enough = fleet.largest_cap if fleet else full + max(2, full // 5)
    largest = max(enough, usual_cap if usual_cap < 3 * enough else 0)
    grading = None if fleet else study.grading
    caps = fleet.stops(largest) if fleet else _stops(largest, grading)
    return {
        "unit": unit_label(study.policy.unit),
        "largest": largest,
        "stops": [cap_frame(study, cap) for cap in caps],
        "users": fleet and fleet.capacity.users,
        "questions": _shown(grading.questions) if grading else [],
        "questionCount": grading.questions.height if grading else 0,
    }


def _stops(largest: int, grading: Grading | None) -> list[int]:
    """Every cap up to `largest` if they are few; else an even spread, with critical breaking points."""
    spread = np.linspace(1, largest, largest if largest <= MOST_STOPS else SPREAD_STOPS)
    caps = set(spread.round().astype(int).tolist())
    if grading:
        breaking = grading.questions.filter("critical")["needs_cap"].drop_nulls().unique().sort().tail(20)
        caps |= {cap - below for cap in breaking for below in (0, 1) if 1 <= cap - below <= largest}
    return sorted(caps)


def _shown(questions: pl.DataFrame) -> list[Frame]:
    """The questions beside the slider: the critical ones, then an even spread of the rest."""
    ordered = questions.sort("needs_cap", "question", nulls_last=True)
    critical, others = ordered.filter("critical").tail(QUESTIONS_SHOWN), ordered.filter(critical=False)
    room = min(others.height, QUESTIONS_SHOWN - critical.height)
    spread = others[np.linspace(0, others.height - 1, room).round().astype(int)]
    sent = pl.concat([critical, spread]).select("id", "text", "needs_cap", "forbidden_from")
    return list(data_without_secrets(sent).to_dicts())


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
    offered, grading, needed = offered_questions(study), study.grading, []
    most = min(MOST_SEARCHED, _MEMORIES_SEARCHED // (1 + study.ranking.memories.height))
    numbers = list(offered.values())[:most]
    if grading and question in offered:
        numbers = list(dict.fromkeys([offered[question], *numbers]))
        # One memory for each group of its needs: the one that the policy keeps longest.
        rows = grading.needs.filter(_IS_NEEDED, question=numbers[0])["row"]
        needed = rows.drop_nulls().unique(maintain_order=True).head(FOLLOWED).to_list()
    scored = cache(partial(_scores, study))
    warnings = _misrecalls(scored, grading, numbers) if grading else []
    return {"weights": WEIGHTS, "followed": _followed(study, *scored(question), needed), "warnings": warnings}


def _scores(study: Study, question: str) -> Scores:
    """The candidates in the order that settles a tie in a recall, and a row of scores for each weight."""
    found = study.searcher().candidates(study.plan(), question)
    candidates = found.sort(-pl.col("relevance").round(DECIMALS), "row")
    scores = np.outer(WEIGHTS, candidates["strength"]) + candidates["relevance"].to_numpy()
    return candidates, scores.round(DECIMALS, out=scores)


def _misrecalls(scored: Callable[[str], Scores], grading: Grading, numbers: list[int]) -> list[str | None]:
    """For each weight, a sentence if it takes first place from a memory that a question needs."""
    sentences: list[str | None] = [None] * len(WEIGHTS)
    for number in reversed(numbers):
        question = grading.questions.filter(question=number).row(0, named=True)
        needed = set(grading.evidence.links.filter(_IS_NEEDED, question=number)["row"])
        candidates, scores = scored(question["text"])
        if not scores[0].any() or candidates["row"][0] not in needed:
            continue
        wrong = f"The salience weight makes {question_name(question)} recall the wrong memory first"
        for step, (row, text) in enumerate(candidates["row", "content"][scores.argmax(axis=1)].rows()):
            if row not in needed:
                sentences[step] = f"{wrong}: {quote(text, 50)}."
    return sentences


def _followed(study: Study, candidates: pl.DataFrame, scores: np.ndarray, needed: list[int]) -> list[Frame]:
    """The needed rows and whatever is among the first hits at some weight, each with its place at each."""
    rows, left = list(needed), scores.copy()
    for _ in range(min(FOLLOWED, candidates.height)):
        best = np.arange(len(WEIGHTS)), left.argmax(axis=1)
        rows += candidates["row"].gather(best[1][left[best] > 0]).to_list()
        left[best] = 0
    named = study.plan().memories.filter(pl.col("row").is_in(rows))["row", "id", "content", "status"]
    return [
        {"id": id, "text": shorten(text, 160), "status": status, "needed": row in needed}
        | {"places": _places(scores, candidates["row"].index_of(row))}
        for row, id, text, status in named.iter_rows()
    ]


def _places(scores: np.ndarray, index: int | None) -> list[int | None]:
    """None at a weight where it is not a hit."""
    if index is None:
        return [None] * len(WEIGHTS)
    own = scores[:, [index]]
    ahead = (scores > own).sum(axis=1) + (scores[:, :index] == own).sum(axis=1)
    return [1 + int(number) if score else None for number, score in zip(ahead, own[:, 0], strict=True)]
