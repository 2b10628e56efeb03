"""What the policy does to each memory, and why."""

import polars as pl

from whyforget.api.setting import Setting


class Explaining(Setting):
    def memories(self) -> pl.DataFrame:
        """Each scope's memories, best first."""
        listed = self.plan().memories.select("scope", "rank", "status", "strength", "id", "content")
        return listed.sort("scope", "rank", nulls_last=True, maintain_order=True)
