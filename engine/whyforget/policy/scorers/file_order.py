"""The top of the file stays and the end is cut, as when an agent loads only the start of a memory file."""

import polars as pl

from whyforget.model.policy import Policy
from whyforget.model.record import REACH_UNITS, in_file
from whyforget.model.text import CHARACTERS_PER_TOKEN, Unit
from whyforget.policy.scorer import Row, Scorer, Wording
from whyforget.policy.scorers import inputs

_POSITION = pl.coalesce("position", "row").cast(pl.Int64)


def reach_in(unit: str) -> pl.Expr:
    """How much of the file must be loaded to get to the end of a note, or of its index line."""
    return in_file(f"reach.{unit}").cast(pl.Int64, strict=False)


class FileOrder(Scorer):
    words_read = ("index_line",)

    def reach(self, unit: Unit) -> pl.Expr:
        if unit == "tokens":
            return (reach_in("characters") + CHARACTERS_PER_TOKEN - 1) // CHARACTERS_PER_TOKEN
        return reach_in(unit if unit in REACH_UNITS else "bytes")

    def prepare(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        """A note is charged for all that lies between it and the live note before it."""
        state = state.with_columns(position=_POSITION, index_line=in_file("index_line"))
        notes = state.select(
            "scope", "retired", "size", "position", reach=self.reach(policy.unit), role=in_file("role")
        )
        if notes["reach"].is_null().all():
            return state
        notes, is_topic = notes.with_row_index(), pl.col("role").eq_missing("topic")
        if notes["role"].eq("topic").any():
            notes = notes.sort("reach", is_topic, "position", nulls_last=True)
            notes = notes.with_columns(position=pl.int_range(pl.len()))
        notes = notes.sort("position")
        if policy.unit == "memories":
            notes = notes.with_columns(size=pl.when(is_topic).then(0).otherwise("size"))
        else:
            # A struck-through line still takes up room; one that is not yet written does not.
            step = pl.coalesce(_growth(pl.col("reach")), "size")
            notes = notes.with_columns(step=step * pl.col("retired").ne_missing("future"))
            notes = notes.with_columns(
                loaded=pl.when(pl.col("retired").is_null()).then(pl.col("step").cum_sum().over("scope"))
            )
            notes = notes.with_columns(size=pl.coalesce(_growth(pl.col("loaded")), "size"))
        return state.with_columns(notes.sort("index").select("size", "position"))

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        position = _POSITION.cast(pl.Float64)
        nearness = 1 / (1 + position.clip(lower_bound=0))
        return inputs.scored(state, {"position": nearness}, -position)

    def word(self, row: Row, policy: Policy) -> dict[str, Wording]:
        if row["index_line"]:
            return {"position": Wording(f"reached through line {row['index_line']} of the index")}
        return {"position": Wording("nearness to the top of the file")}


def _growth(total: pl.Expr) -> pl.Expr:
    """Since the last row of the scope that has a total."""
    return (total - total.cum_max().forward_fill().shift().fill_null(0)).over("scope").clip(lower_bound=0)


SCORER = FileOrder("file-order", "The top of the file stays and the end is cut. Nothing fades.")
