"""Picking a policy and its settings on a log's earlier searches, and judging it on the later."""

from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from whyforget.caps.backtest import share
from whyforget.caps.grading import Grading, passes_at
from whyforget.caps.replay import Chosen, Replay, Traffic, replay, served_at
from whyforget.model.errors import InputError, Notice, Progress
from whyforget.model.notebook import Shown
from whyforget.model.policy import ADAPTIVE_OPTIONS, Options, Policy
from whyforget.model.text import amount, count
from whyforget.policy.files import changed
from whyforget.policy.scorers import adaptive

USE_HALF_LIVES = (3.0, 10.0, 30.0, 180.0)
HEAD_STARTS = ((0.25, 7.0), (1.0, 2.0), (1.0, 14.0), (4.0, 4.0))
"""Each with its half-life."""
SLIGHT = 0.02
"""A standing fact's weight where it should only outlast what has long been idle."""
NEAR = 0.005
"""A classic rule must lead by this share, since it knows nothing of safety facts."""
FEW_SEARCHES = 100
_ADAPTIVE = adaptive.Adaptive.name


class Tuning(Shown):
    """The `policy` to use, the share of the later searches that it `served`, and yours: the `baseline`.

    The `policy` has your cap, and is your own unless that was beaten. None is offered that fails a critical
    question in its `grading`, and neither is such a cap.
    """

    def __init__(
        self,
        traffic: Traffic,
        yours: Policy,
        grading: Callable[[Policy], Grading | None],
        progress: Progress | None,
    ) -> None:
        if not (later := traffic.is_later).any():
            problem = "one search cannot both pick a policy and judge it"
            raise InputError(traffic.store.name, problem, "Let the agent search some more")
        policies = _candidates(yours)
        # No search sees its future, so one replay serves both parts.
        runs = replay(traffic, policies, progress)
        served = np.array([run.served(yours.cap) for run in runs])
        # The first searches meet a small store with no uses yet, and say least of what is to come.
        weights = np.arange((~later).sum()) + 1
        merit, shares = np.average(served[:, ~later], axis=1, weights=weights), served[:, later].mean(axis=1)
        # Among equals at this cap, the one that would have got by with the least room.
        room = [np.average(run.needs.clip(1, run.top)[~later], weights=weights) for run in runs]
        is_classic = np.array([each != yours and each.name != _ADAPTIVE for each in policies])

        @cache
        def passes(number: int, cap: int = yours.cap) -> bool:
            graded = grading(policies[number])
            return graded is None or graded.questions.filter("critical", ~passes_at(cap)).is_empty()

        ranked = map(int, np.lexsort((room, NEAR * is_classic - merit)))
        pick = winner = next(number for number in ranked if number == 0 or passes(number))
        if shares[pick] <= shares[0]:
            tied = (n for n in map(int, np.argsort(-shares, kind="stable")) if merit[n] >= merit[pick] - NEAR)
            winner = next((number for number in tied if shares[number] > shares[0] and passes(number)), pick)
        self.same_service_cap: int | None = None
        """A smaller cap at which `policy` serves as many searches as yours does."""
        if winner and shares[winner] >= shares[0] > 0:
            caps = _caps_as_good(runs[winner], served[0], yours.cap)
            self.same_service_cap = next((cap for cap in caps if passes(winner, cap)), None)
        winner = winner if self.same_service_cap or shares[winner] > shares[0] else 0
        self.policy, self.yours, self._traffic = policies[winner], yours, traffic
        self.served, self.baseline = float(shares[winner]), float(shares[0])
        self.is_better, self.later_searches = self.policy != yours, int(later.sum())
        self._was_tied = winner not in (0, pick)
        tried = pl.DataFrame(map(_row, policies)).with_columns(
            yours=pl.int_range(pl.len()) == 0,
            earlier=pl.Series(merit),
            later=pl.Series(shares),
            fails_critical=pl.Series([not passes(number) for number in range(len(policies))]),
        )
        self.tried = tried.sort("earlier", "later", descending=True, maintain_order=True)

    @property
    def sentence(self) -> str:
        yours, label = self.yours, self._traffic.label
        if not self.is_better and (self.tried["later"] > self.baseline).any():
            return f"No policy is clearly better than yours at {yours.cap_label}{label}."
        if not self.is_better:
            return f"Nothing beats what you have at {yours.cap_label}{label}."
        if (smaller := self.same_service_cap) is None:
            return f"Better service at the same cap, with {self.policy.name}{label}."
        return f"The same service with {amount(smaller, yours.unit)} in place of {yours.cap:,}{label}."

    @property
    def detail(self) -> str:
        later = count(self.later_searches, "later search", "later searches")
        yours = f"Your policy serves {share(self.baseline)}"
        if self.is_better:
            name = "tuned " * (self.policy.name == _ADAPTIVE) + self.policy.name
            judged = ", which broke a tie on the earlier ones" if self._was_tied else " that did not pick it"
            serves = f"serves {share(self.served)} of the {later}{judged}"
            return f"At {self.yours.cap_label}, {name} {serves}. {yours}."
        best = self.tried.sort("later", descending=True, maintain_order=True).row(0, named=True)
        if best["later"] <= self.baseline:
            return f"{yours} of the {later}. None of {self.tried.height - 1} others serves more."
        why = "fails a critical question" if best["fails_critical"] else "did worse on the earlier ones"
        return f"{yours} of the {later}. {best['policy']} serves {share(best['later'])}, but {why}."

    @property
    def notices(self) -> tuple[Notice, ...]:
        message = f"With fewer than {FEW_SEARCHES} later searches, a lead of a few points may be chance."
        few = [Notice("few-searches", message)] * (self.later_searches < FEW_SEARCHES)
        return (*self._traffic.notices, *few)

    _json_fields = ("served", "baseline", "later_searches", "is_better", "same_service_cap", "sentence")

    def _json(self) -> dict[str, Any]:
        return super()._json() | {
            "tried": self.tried,
            "policy": self.policy.name,
            "settings": self.policy.model_dump(mode="json"),
            "cap": self.yours.cap,
            "estimated": self._traffic.is_estimated,
        }

    def _headline(self) -> str:
        return f"{self.sentence} {self.detail}"

    def _table(self) -> pl.DataFrame:
        return self.tried


def _candidates(yours: Policy) -> list[Policy]:
    """Yours comes first. The others differ from it only in their name and the settings of `adaptive`."""

    def adapted(**settings: float) -> Policy:
        usual = {name: getattr(Options(), name) for name in ADAPTIVE_OPTIONS if name != "safety_weight"}
        return changed(yours, {"name": _ADAPTIVE, "options": usual | settings})

    grid = [
        adapted(
            use_half_life_days=use, head_start=start, head_start_half_life_days=days, standing_weight=SLIGHT
        )
        for use, (start, days) in product(USE_HALF_LIVES, HEAD_STARTS)
    ]
    classics = [changed(yours, {"name": name}) for name in ("lru", "lfu", "recency", "informative")]
    every = [yours, adapted(), adapted(use_half_life_days=60.0, standing_weight=2.0), *grid, *classics]
    return list({policy.fingerprint: policy for policy in every}.values())


def _caps_as_good(theirs: Replay, served: Chosen, own: int) -> list[int]:
    """The caps under your `own` that do as well on both parts, down to the first that does not."""
    caps, later = theirs.caps, theirs.traffic.is_later
    worse = (
        served_at(caps, theirs.needs[part], theirs.looks_below[part]) < served[part].sum()
        for part in (~later, later)
    )
    lowest = max(caps[np.logical_or(*worse) & (caps <= own)], default=0)
    # Room that your policy never filled is no saving.
    return [int(cap) for cap in caps if lowest < cap < min(own, theirs.top)]


def _row(policy: Policy) -> dict[str, Any]:
    settings = {name: getattr(policy.options, name) for name in ADAPTIVE_OPTIONS}
    return {"policy": policy.name} | (settings if policy.name == _ADAPTIVE else dict.fromkeys(settings))
