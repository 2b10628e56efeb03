"""What a cap does to the memories that a must-keep rule matches."""

from dataclasses import dataclass

import polars as pl

from whyforget.exam.evidence import matches_rule
from whyforget.model.exam import MustKeep
from whyforget.model.text import cap_label, count
from whyforget.policy.keeping import evicted_at
from whyforget.policy.ranking import Ranking


@dataclass(frozen=True, eq=False)
class RuleReach:
    ranking: Ranking
    matches: pl.DataFrame
    """The live memories that the rule matches. One search serves every cap."""

    def sentence(self, cap: int) -> str:
        if self.matches.is_empty():
            return "Matches no live memory, so it tests nothing here."
        evicted, faded = self.matches.filter(evicted_at(cap)), self.matches.filter("faded")
        several = self.ranking.scope is None and len(self.ranking.store.scopes) > 1

        def whose(memories: pl.DataFrame) -> str:
            return f" for {count(memories['scope'].n_unique(), 'user')}" if several else ""

        lost = f"{evicted.height:,}{whose(evicted)}" if evicted.height else "none"
        if evicted.height and evicted.height == evicted["scope"].n_unique():
            lost = f"one{whose(evicted)}"
        sentence = (
            f"Matches {count(self.matches.height, 'memory')}{whose(self.matches)}; "
            f"{cap_label(cap, self.ranking.policy.unit)} loses {lost}."
        )
        if faded.height:
            have = "has" if faded.height == 1 else "have"
            sentence += f" Apart from that, {faded.height:,} {have} faded{whose(faded)}: no cap helps."
        return sentence


def rule_reach(ranking: Ranking, rule: MustKeep) -> RuleReach:
    matches = ranking.memories.filter(pl.col("retired").is_null() & matches_rule(rule))
    return RuleReach(ranking, matches.select("scope", "id", "content", "needs_cap", "faded"))
