"""The most questions that any choice of memories could pass, had it been shown the exam."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import polars as pl

from whyforget.caps.grading import FORBIDDEN, Grading
from whyforget.model.errors import InputError
from whyforget.model.text import count

SECONDS = 5.0
_SHARES_OF_FULL = (0.05, 0.125, 0.25, 0.5, 1)


@dataclass(frozen=True)
class Best:
    cap: int
    passed: int
    exact: bool
    """If false, the solver was cut short and `passed` is an upper bound."""


@dataclass
class _Scope:
    """One user's questions that some choice of memories could pass, apart from what pins provide."""

    pinned_size: int
    sizes: dict[int, int] = field(default_factory=dict)
    """Of the needed memories, by row."""
    needs: list[list[list[int]]] = field(default_factory=list)
    forbids: list[list[int]] = field(default_factory=list)


class Ceiling:
    """The best possible at your `cap`, and at a few more up to `full_cap`, within one `time_limit`.

    It may keep any live memory, faded or not, so it holds for every policy.
    """

    def __init__(self, grading: Grading, cap: int, full_cap: int, time_limit: float) -> None:
        if not time_limit >= 0:
            raise InputError("`time_limit`", f"{time_limit:g} is out of range", "Use 0 or more seconds")
        # Your own cap is solved first.
        caps = dict.fromkeys([cap, *(math.ceil(full_cap * share) for share in _SHARES_OF_FULL)])
        scopes, passed, exact = _scopes(grading), dict.fromkeys(caps, 0), dict.fromkeys(caps, True)
        left = len(caps) * len(scopes)
        for each, scope in product(caps, scopes):
            # Most problems take far less than an even share, so a hard one may have several.
            most, is_exact, took = _best(scope, each, time_limit / min(left, 6))
            passed[each], exact[each] = passed[each] + most, exact[each] and is_exact
            left, time_limit = left - 1, time_limit - took
        # A larger cap can do whatever a smaller one can, which tightens a loose bound.
        tightest = {each: min(passed[other] for other in caps if other >= each) for each in sorted(caps)}
        self.points = [Best(each, most, exact[each]) for each, most in tightest.items()]
        questions = count(tightest[cap], "question")
        said = f"{questions}: the best possible, choosing with the exam in hand"
        if not exact[cap]:
            said = f"at most {questions}: a bound, as the solver ran out of time"
        self.sentence = f"The ceiling at this cap is {said}."


def _scopes(grading: Grading) -> list[_Scope]:
    live = grading.ranking.live("row", "scope", "size", "pinned")
    pinned_size = dict(live.filter("pinned").group_by("scope").agg(pl.col("size").sum()).iter_rows())
    groups = (
        grading.evidence.links.join(live.drop("scope"), on="row", how="left")
        .sort("question", "group", "row")
        .group_by("question", "group", maintain_order=True)
        .agg(pl.col("row", "size").filter(pl.col("size").is_not_null()), pl.col("pinned").any())
    )
    by_question = defaultdict(list)
    for group in groups.iter_rows(named=True):
        by_question[group["question"]].append(group)
    scopes: dict[str, _Scope] = {}
    for question, name in grading.questions.select("question", "scope").iter_rows():
        forbids = [group for group in by_question[question] if group["group"] == FORBIDDEN]
        needs = [g for g in by_question[question] if g["group"] != FORBIDDEN and not g["pinned"]]
        if any(group["pinned"] for group in forbids) or not all(group["row"] for group in needs):
            continue
        scope = scopes.setdefault(name, _Scope(pinned_size.get(name, 0)))
        scope.needs.append([sorted(set(group["row"])) for group in needs])
        scope.forbids.append([row for group in forbids for row in group["row"]])
        for group in needs:
            scope.sizes.update(zip(group["row"], group["size"], strict=True))
    return list(scopes.values())


def _best(scope: _Scope, cap: int, seconds: float) -> tuple[int, bool, float]:
    """The most questions, whether that is exact, and the seconds that the solver took."""
    room = cap - scope.pinned_size
    within_reach = sum(
        all(any(scope.sizes[row] <= room for row in group) for group in groups) for groups in scope.needs
    )
    conflicts = any(row in scope.sizes for rows in scope.forbids for row in rows)
    if room < 0 or within_reach == 0 or (sum(scope.sizes.values()) <= room and not conflicts):
        return within_reach, True, 0
    if seconds <= 0:
        return within_reach, False, 0
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import coo_array

    started = time.monotonic()
    # A 0/1 variable for each question (it passes), then for each needed memory (it is kept).
    asked = len(scope.needs)
    place = {row: asked + index for index, row in enumerate(scope.sizes)}
    limits = [({place[row]: size for row, size in scope.sizes.items()}, room)]
    for question, (groups, forbids) in enumerate(zip(scope.needs, scope.forbids, strict=True)):
        limits += [({question: 1} | {place[row]: -1 for row in group}, 0) for group in groups]
        limits += [({question: 1, place[row]: 1}, 1) for row in forbids if row in place]
    cells = [(line, *cell) for line, (terms, _) in enumerate(limits) for cell in terms.items()]
    lines, variables, weights = np.array(cells).T
    width = asked + len(place)
    matrix = coo_array((weights, (lines, variables)), shape=(len(limits), width))
    result = milp(
        np.where(np.arange(width) < asked, -1.0, 0.0),
        integrality=1,
        bounds=(0, 1),
        constraints=LinearConstraint(matrix, ub=[most for _, most in limits]),
        options={"time_limit": seconds, "mip_rel_gap": 0},
    )
    took = time.monotonic() - started
    if result.status == 0:
        return round(-result.fun), True, took
    bound = result.get("mip_dual_bound")
    if bound is None or not math.isfinite(bound):
        return within_reach, False, took
    return min(within_reach, math.floor(1e-4 - bound)), False, took
