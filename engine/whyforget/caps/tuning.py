"""Picking a policy and its settings on a log's earlier searches, and judging it on the later."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from whyforget.caps.backtest import Curve, ceiling, share, spread
from whyforget.caps.replay import Traffic, replay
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
_SMALLER_CAPS = 40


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

    @property
    def is_better(self) -> bool:
        return self.policy != self.yours

    @property
    def later_searches(self) -> int:
        return int(self.traffic.is_later.sum())

    @property
    def sentence(self) -> str:
        cap, unit, estimated = self.yours.cap, self.yours.unit, " (estimated)" * self.traffic.is_estimated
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
            if self.picked == self.yours:
                return f"{yours} None of {self.tried.height - 1} others did better on the earlier ones."
            return f"{yours} {self.picked.name} led on the earlier ones, but was no better on these."
        return (
            f"At {cap_label(self.yours.cap, self.yours.unit)}, {described(self.policy)} serves"
            f" {share(self.served)} of the {later} that did not pick it."
            f" Your policy serves {share(self.baseline)}."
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
    classics = [changed(yours, {"name": name}) for name in ("lru", "lfu", "recency")]
    every = [yours, adapted(), adapted(use_half_life_days=60.0, standing_weight=2.0), *grid, *classics]
    return list({policy.fingerprint: policy for policy in every}.values())


def tune(traffic: Traffic, yours: Policy, progress: Progress | None = None) -> Tuning:
    later = traffic.is_later
    if not later.any():
        problem = "one search cannot both pick a policy and judge it"
        raise InputError(traffic.store.name, problem, "Let the agent search some more")
    policies = candidates(yours)
    # No search sees its future, so one replay serves both parts.
    runs = replay(
        traffic, policies, [yours.cap], _stage(progress, 0, 0.8, f"Trying {len(policies)} policies")
    )
    served = np.array([traffic.by_search(run.visible[0]) for run in runs])
    # The first searches meet a small store with no uses yet, and say least of what is to come.
    merit = np.average(served[:, ~later], axis=1, weights=np.arange((~later).sum()) + 1)
    is_classic = np.array([each != yours and each.name != adaptive.SCORER.name for each in policies])
    pick = int(np.argmax(merit - NEAR * is_classic))
    shares = served[:, later].mean(axis=1)
    smaller = None
    if pick and shares[pick] >= shares[0] > 0:
        stage = _stage(progress, 0.8, 1, "Trying smaller caps")
        smaller = _same_service_cap(traffic, policies[pick], Curve(traffic, {yours.cap: served[0]}), stage)
    winner = pick if smaller or shares[pick] > shares[0] else 0
    tried = pl.DataFrame([_row(policy) for policy in policies]).with_columns(
        yours=pl.int_range(pl.len()) == 0, earlier=pl.Series(merit), later=pl.Series(shares)
    )
    return Tuning(
        policy=policies[winner],
        yours=yours,
        picked=policies[pick],
        served=float(shares[winner]),
        baseline=float(shares[0]),
        same_service_cap=smaller,
        tried=tried.sort("earlier", descending=True, maintain_order=True),
        traffic=traffic,
    )


def _same_service_cap(
    traffic: Traffic, policy: Policy, yours: Curve, progress: Progress | None
) -> int | None:
    """Coming down from your cap, the last that does as well on both parts: one lucky cap does not count."""
    caps = spread(0, min(policy.cap - 1, ceiling(traffic, policy)), _SMALLER_CAPS)
    theirs, smallest = Curve(traffic, {}).extended(policy, caps, progress), None
    for cap in reversed(caps):
        if any(theirs.share(cap, part) < yours.share(policy.cap, part) for part in ("earlier", "later")):
            break
        smallest = cap
    # Room that your policy never filled is no saving.
    return smallest if smallest and smallest < ceiling(traffic, policy) else None


def _row(policy: Policy) -> dict[str, Any]:
    has_settings = policy.name == adaptive.SCORER.name
    settings = {name: getattr(policy.options, name) if has_settings else None for name in ADAPTIVE_OPTIONS}
    return {"policy": policy.name, **settings}


def _stage(progress: Progress | None, start: float, end: float, what: str) -> Progress | None:
    if progress is None:
        return None
    return lambda done, doing: progress(start + done * (end - start), f"{what}. {doing}")
