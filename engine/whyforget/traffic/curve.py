"""The share of searches that each cap serves, and the smallest cap that reaches a target."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.exam.certificate import exact
from whyforget.exam.sweep import check_target
from whyforget.model.policy import Policy
from whyforget.model.progress import Progress
from whyforget.model.text import size_in
from whyforget.policy.registry import scorer_named
from whyforget.traffic.replay import replay
from whyforget.traffic.traffic import Traffic

CAPS_AT_ONCE = 48
Part = Literal["all", "earlier", "later"]
_ALL: tuple[Part, ...] = ("all",)


@dataclass(frozen=True, eq=False)
class Curve:
    traffic: Traffic
    served: dict[int, NDArray[np.bool_]]
    """For each cap that was run, ascending, whether each search was served."""

    def _of(self, cap: int, part: Part) -> NDArray[np.bool_]:
        served = self.served[cap]
        return served if part == "all" else served[self.traffic.is_later == (part == "later")]

    def share(self, cap: int, part: Part = "all") -> float:
        served = self._of(cap, part)
        return float(served.mean()) if len(served) else 1.0

    def reaches(self, cap: int, target: float, part: Part = "all") -> bool:
        served = self._of(cap, part)
        return bool(int(served.sum()) >= exact(target) * len(served))

    def smallest(self, target: float, *parts: Part) -> int | None:
        """The smallest cap that serves the target on each of the parts."""
        reaching = (
            cap for cap in self.served if all(self.reaches(cap, target, part) for part in parts or _ALL)
        )
        return next(reaching, None)

    def table(self) -> pl.DataFrame:
        return pl.DataFrame({"cap": list(self.served), "served": list(map(self.share, self.served))})

    def extended(self, policy: Policy, caps: Iterable[int], progress: Progress | None = None) -> "Curve":
        if not (new := sorted(set(caps) - self.served.keys())):
            return self
        (run,) = replay(self.traffic, [policy], new, progress)
        served = self.served | dict(zip(new, self.traffic.by_search(run.visible), strict=True))
        return Curve(self.traffic, dict(sorted(served.items())))


def curve(traffic: Traffic, policy: Policy, target: float, progress: Progress | None = None) -> Curve:
    """Caps spread over the whole range, and then more just under each cap that first reaches the target."""
    check_target(target)
    # Such a policy shares nothing between caps.
    most = 6 if "use-moves-others" in scorer_named(policy.name).traits else CAPS_AT_ONCE
    found = Curve(traffic, {}).extended(policy, spread(0, ceiling(traffic, policy), most), progress)
    reached = {
        found.smallest(target),
        found.smallest(target, "earlier"),
        found.smallest(target, "earlier", "later"),
    }
    gaps = [(max((cap for cap in found.served if cap < top), default=0), top) for top in reached if top]
    return found.extended(policy, [cap for gap in gaps for cap in spread(*gap, most)], progress)


def ceiling(traffic: Traffic, policy: Policy) -> int:
    """A cap that evicts nothing on any night."""
    sizes = traffic.store.records.select("scope", size=size_in(policy.unit)).group_by("scope").sum()
    return max(1, int(sizes.select(pl.col("size").max()).item()))


def spread(above: int, top: int, most: int) -> list[int]:
    """Every cap if they are few. Otherwise they lie closer at the low end, where a curve is steep."""
    if top - above <= most:
        return list(range(above + 1, top + 1))
    shares = np.linspace(0, 1, most + 1)[1:] ** (1.5 if above == 0 else 1)
    return sorted({above + int(np.ceil(share * (top - above))) for share in shares})
