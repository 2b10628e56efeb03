"""What the policy does to each memory, and why."""

import polars as pl

from whyforget.api.asking import Why
from whyforget.api.memo import for_every_cap, remembered
from whyforget.api.setting import Setting
from whyforget.exam.labels import label_memories
from whyforget.exam.verdict import Verdict, Verdicts
from whyforget.model.text import Unit
from whyforget.policy.explain import at_the_cut, explain
from whyforget.policy.lookup import matching
from whyforget.policy.plan import cap_in, moves


class Explaining(Setting):
    def verdict(self) -> Verdict:
        """What the cap does, in a sentence."""
        return self._verdicts().at(self.cap)

    @for_every_cap
    def _verdicts(self) -> Verdicts:
        return Verdicts(self.ranking, self.grading)

    def memories(self) -> pl.DataFrame:
        """Each scope's memories, best first."""
        listed = self.plan().memories.select("scope", "rank", "status", "strength", "id", "content")
        return listed.sort("scope", "rank", nulls_last=True, maintain_order=True)

    @remembered
    def simulated_why(self, id: str | None) -> Why | None:
        """For one user. With no such id, of the memory that the verdict blames, else the one at the cut."""
        if id is None or not (self.ranking.memories["id"] == id).any():
            id = self._verdicts().blamed(self.cap) or at_the_cut(self.plan())
        return None if id is None else Why(**vars(explain(self.plan(), id)))

    def find(self, words: str) -> pl.DataFrame:
        """The memories with this id or these words, or with no words all, best first."""
        labelled = self.plan().memories.with_columns(exam=label_memories(self.ranking, self.grading))
        found = matching(labelled, words) if words.strip() else labelled
        shown = found.select("rank", "status", "strength", "exam", "content", "id", "scope")
        return shown.sort("rank", "id", nulls_last=True)

    @remembered
    def near_the_cut(self, most: int, words: str = "") -> tuple[pl.DataFrame, int]:
        """Within one scope, as many as can be shown of what `find` gives, and how many that is in all."""
        found = self.find(words).drop("scope")
        first = found.select((pl.col("status") == "kept").sum()).item() - most // 2
        return found.slice(max(0, min(first, found.height - most)), most), found.height

    def moves_since(self, before: Setting) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The memories that came in and went out, against another study of this store, best first."""
        moved = moves(before.plan(), self.plan())
        return moved.came_in, moved.went_out

    def cap_in(self, unit: Unit) -> int:
        """The cap in another unit that keeps the same memories: of the scope in view, or else the largest."""
        sizes = self.store.scopes
        scope = max(sizes, key=sizes.__getitem__) if self.scope is None else self.scope
        return cap_in(unit, self.replace(scope=scope).plan())
