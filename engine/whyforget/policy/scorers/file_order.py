"""The top of the file stays and the end is cut, as when an agent loads only the start of a memory file."""

import polars as pl

from whyforget.model.policy import Policy
from whyforget.policy.scorer import Row, Scorer, Wording
from whyforget.policy.scorers import inputs


class FileOrder(Scorer):
    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        position = pl.coalesce("position", "row").cast(pl.Float64)
        nearness = 1 / (1 + position.clip(lower_bound=0))
        return inputs.scored(state, {"position": nearness}, -position)

    def word(self, row: Row, policy: Policy) -> dict[str, Wording]:
        return {"position": Wording("nearness to the top of the file")}


SCORER = FileOrder("file-order", "The top of the file stays and the end is cut. Nothing fades.")
