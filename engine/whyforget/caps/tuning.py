"""Picking a policy and its settings on a log's earlier searches, and judging it on the later."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from whyforget.caps.backtest import Curve, curves, share
from whyforget.caps.grading import Grading, passes_at
from whyforget.caps.replay import Traffic
from whyforget.model.errors import InputError, Notice, Progress
from whyforget.model.notebook import Shown
from whyforget.model.policy import ADAPTIVE_OPTIONS, Options, Policy
from whyforget.model.text import amount, cap_label, count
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


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Shown):
    """The `policy` to use, the share of the later searches that it `served`, and yours: the `baseline`."""

    policy: Policy
    """At your cap. It is your own unless that was beaten."""
    yours: Policy
    picked: Policy
    """The best on the earlier searches."""
    served: float
    baseline: float
    same_service_cap: int | None
    """A smaller cap at which `policy` serves as many searches as yours does."""
    tried: pl.DataFrame
    traffic: Traffic
    was_tied: bool
    """The earlier searches could not tell `policy` from the one `picked`, so the later ones chose it."""

    @property
    def is_better(self) -> bool:
        return self.policy != self.yours

    @property
    def later_searches(self) -> int:
        return int(self.traffic.is_later.sum())

    @property
    def sentence(self) -> str:
        cap, unit, estimated = self.yours.cap, self.yours.unit, " (estimated)" * self.traffic.is_estimated
        if not self.is_better and (self.tried["later"] > self.baseline).any():
            return f"No policy is clearly better than yours at {cap_label(cap, unit)}{estimated}."
        if not self.is_better:
            return f"Nothing beats what you have at {cap_label(cap, unit)}{estimated}."
        if (smaller := self.same_service_cap) is None:
            return f"Better service at the same cap, with {self.policy.name}{estimated}."
        fewer = count(smaller, "memory") if unit == "memories" else amount(smaller, unit)
        return f"The same service with {fewer} in place of {cap:,}{estimated}."

    @property
    def detail(self) -> str:
        later = f"{count(self.later_searches, 'later search', 'later searches')}"
        if not self.is_better:
            yours = f"Your policy serves {share(self.baseline)} of the {later}."
            others = self.tried.filter(pl.col("later") > self.baseline).sort("later", descending=True)
            if others.height:
                why = (
                    "fails a critical question"
                    if others["fails_critical"][0]
                    else "did worse on the earlier ones"
                )
                return f"{yours} {others['policy'][0]} serves {share(others['later'][0])}, but {why}."
            return f"{yours} None of {self.tried.height - 1} others serves more."
        judged = ", which broke a tie on the earlier ones" if self.was_tied else " that did not pick it"
        return (
            f"At {cap_label(self.yours.cap, self.yours.unit)}, {described(self.policy)} serves"
            f" {share(self.served)} of the {later}{judged}. Your policy serves {share(self.baseline)}."
        )

    @property
    def notices(self) -> tuple[Notice, ...]:
        message = f"With fewer than {FEW_SEARCHES} later searches, a lead of a few points may be chance."
        few = [Notice("few-searches", message)] * (self.later_searches < FEW_SEARCHES)
        return (*self.traffic.notices, *few)

    _json_fields = (
        "served",
        "baseline",
        "later_searches",
        "is_better",
        "same_service_cap",
        "sentence",
        "tried",
    )

    def _json(self) -> dict[str, Any]:
        return super()._json() | {
            "policy": self.policy.name,
            "settings": self.policy.model_dump(mode="json"),
            "cap": self.yours.cap,
            "estimated": self.traffic.is_estimated,
        }

    def _headline(self) -> str:
        return f"{self.sentence} {self.detail}"

    def _table(self) -> pl.DataFrame:
        return self.tried


def described(policy: Policy) -> str:
    return f"tuned {policy.name}" if policy.name == adaptive.SCORER.name else policy.name


def candidates(yours: Policy) -> list[Policy]:
    """Yours comes first. The others differ from it only in their name and the settings of `adaptive`."""

    def adapted(**settings: float) -> Policy:
        usual = {name: getattr(Options(), name) for name in ADAPTIVE_OPTIONS if name != "safety_weight"}
        return changed(yours, {"name": adaptive.SCORER.name, "options": usual | settings})

    grid = [
        adapted(
            use_half_life_days=use, head_start=start, head_start_half_life_days=days, standing_weight=SLIGHT
        )
        for use, (start, days) in product(USE_HALF_LIVES, HEAD_STARTS)
    ]
    classics = [changed(yours, {"name": name}) for name in ("lru", "lfu", "recency", "informative")]
    every = [yours, adapted(), adapted(use_half_life_days=60.0, standing_weight=2.0), *grid, *classics]
    return list({policy.fingerprint: policy for policy in every}.values())


def tune(
    traffic: Traffic, yours: Policy, grading: Callable[[Policy], Grading | None], progress: Progress | None
) -> Tuning:
    """No policy or cap is offered that fails a critical question in its `grading`."""
    later = traffic.is_later
    if not later.any():
        problem = "one search cannot both pick a policy and judge it"
        raise InputError(traffic.store.name, problem, "Let the agent search some more")
    policies = candidates(yours)
    # No search sees its future, so one replay serves both parts.
    found = curves(traffic, policies, progress)
    served = np.array([curve.served(yours.cap) for curve in found])
    # The first searches meet a small store with no uses yet, and say least of what is to come.
    weights = np.arange((~later).sum()) + 1
    merit, shares = np.average(served[:, ~later], axis=1, weights=weights), served[:, later].mean(axis=1)
    # Among equals at this cap, the one that would have got by with the least room.
    room = [np.average(curve.needs.clip(1, curve.top)[~later], weights=weights) for curve in found]
    is_classic = np.array([each != yours and each.name != adaptive.SCORER.name for each in policies])

    @cache
    def passes(number: int, cap: int = yours.cap) -> bool:
        graded = grading(policies[number])
        return graded is None or graded.questions.filter("critical", ~passes_at(cap)).is_empty()

    ranked = map(int, np.lexsort((room, NEAR * is_classic - merit)))
    pick = winner = next(number for number in ranked if number == 0 or passes(number))
    if shares[pick] <= shares[0]:
        tied = (n for n in map(int, np.argsort(-shares, kind="stable")) if merit[n] >= merit[pick] - NEAR)
        winner = next((number for number in tied if shares[number] > shares[0] and passes(number)), pick)
    smaller = None
    if winner and shares[winner] >= shares[0] > 0:
        smaller = _same_service_cap(found[winner], found[0], yours.cap, partial(passes, winner))
    winner = winner if smaller or shares[winner] > shares[0] else 0
    tried = pl.DataFrame([_row(policy) for policy in policies]).with_columns(
        yours=pl.int_range(pl.len()) == 0,
        earlier=pl.Series(merit),
        later=pl.Series(shares),
        fails_critical=pl.Series([not passes(number) for number in range(len(policies))]),
    )
    return Tuning(
        policy=policies[winner],
        yours=yours,
        picked=policies[pick],
        served=float(shares[winner]),
        baseline=float(shares[0]),
        same_service_cap=smaller,
        tried=tried.sort("earlier", "later", descending=True, maintain_order=True),
        traffic=traffic,
        was_tied=winner not in (0, pick),
    )


def _same_service_cap(theirs: Curve, yours: Curve, own: int, passes: Callable[[int], bool]) -> int | None:
    """Coming down from your cap, the last that does as well on both parts: one lucky cap does not count."""
    later = theirs.traffic.is_later
    enough = np.all(
        [theirs.counts(part) >= yours.served(own)[part].sum() for part in (~later, later)], axis=0
    )
    lowest = max(theirs.caps[~enough & (theirs.caps <= own)], default=0)
    # Room that your policy never filled is no saving.
    caps = theirs.caps[(theirs.caps > lowest) & (theirs.caps < min(own, theirs.top))]
    return next(filter(passes, map(int, caps)), None)


def _row(policy: Policy) -> dict[str, Any]:
    has_settings = policy.name == adaptive.SCORER.name
    settings = {name: getattr(policy.options, name) if has_settings else None for name in ADAPTIVE_OPTIONS}
    return {"policy": policy.name, **settings}
