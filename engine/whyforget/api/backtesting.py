"""What a cap would have done to real traffic."""

from collections.abc import Hashable
from datetime import datetime
from functools import cached_property

from whyforget.api.setting import Setting
from whyforget.model.progress import Progress
from whyforget.model.times import parse_as_of
from whyforget.traffic.backtest import Backtest
from whyforget.traffic.curve import Curve, curve
from whyforget.traffic.real_misses import RealMisses, real_misses_of
from whyforget.traffic.replay import replay
from whyforget.traffic.traffic import Traffic, traffic_of
from whyforget.traffic.tuning import Tuning, tune


class Backtesting(Setting):
    @property
    def has_traffic(self) -> bool:
        """Whether there are searches to replay, of this user and by this date."""
        searches, until = self.store.searches, self._until
        if searches is not None and self.scope is not None:
            searches = searches.filter(scope=self.scope)
        return searches is not None and searches.height > 0 and (until is None or searches["at"][0] <= until)

    @property
    def goes_by_traffic(self) -> bool:
        """Whether the log, rather than the exam, chooses the cap. A sample's own log does not."""
        is_given = self.log is not None or self.saved is not None
        return is_given and not self.uses_only and self.has_traffic

    @cached_property
    def traffic(self) -> Traffic:
        found: Traffic = self.memo(
            ("traffic", self.state_key), lambda: traffic_of(self.store, self.scope, self._until)
        )
        return found

    @property
    def _until(self) -> datetime | None:
        when = None if self.as_of is None else parse_as_of(self.as_of)
        return when if isinstance(when, datetime) else None

    def backtest(self, progress: Progress | None = None) -> Backtest:
        """Replay the log under a nightly pass: the share `served`, the `misses`, and the `curve`."""

        def at_the_cap() -> Backtest:
            caps = self._curve(progress)
            (run,) = replay(self.traffic, [self.policy], [self.cap], progress)
            return Backtest(self.policy, self.target, run, caps, self.real_misses())

        found: Backtest = self.memo(("backtest", self.key), at_the_cap)
        return found

    @property
    def tuning_key(self) -> Hashable:
        """Equal for studies that `tune` alike."""
        return "tuning", self.state_key, self.policy.fingerprint

    def tune(self, progress: Progress | None = None) -> Tuning:
        """The `policy` that serves the log best at this cap, judged on searches that did not pick it."""
        found: Tuning = self.memo(self.tuning_key, lambda: tune(self.traffic, self.policy, progress))
        return found

    def real_misses(self) -> RealMisses:
        """The searches that the log records as kept from a memory, under the cap that was enforced."""
        return real_misses_of(self.store, self.scope, self._until)

    def _curve(self, progress: Progress | None = None) -> Curve:
        key = "curve", self.state_key, self.policy.ranking_fingerprint, self.policy.recall, self.target
        found: Curve = self.memo(key, lambda: curve(self.traffic, self.policy, self.target, progress))
        return found
