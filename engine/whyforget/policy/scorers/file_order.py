"""The top of a memory file stays and the end is cut: in general, and as Claude Code does it."""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.record import INDEX_NAME, REACH_UNITS, in_file
from whyforget.model.text import CHARACTERS_PER_TOKEN, Unit, cap_label, count
from whyforget.policy.scorer import Row, Scorer, TermLabel
from whyforget.policy.scorers import inputs

_POSITION = pl.coalesce("position", "row").cast(pl.Int64)


def reach_in(unit: str) -> pl.Expr:
    """How much of the file must be loaded to get to the end of a note, or of its index line."""
    return in_file(f"reach.{unit}").cast(pl.Int64, strict=False)


class FileOrder(Scorer):
    traits = ("loaded-whole",)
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

    def word(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        if row["index_line"]:
            return {"position": TermLabel(f"reached through line {row['index_line']} of the index")}
        return {"position": TermLabel("nearness to the top of the file")}


def _growth(total: pl.Expr) -> pl.Expr:
    """Since the last row of the scope that has a total."""
    return (total - total.cum_max().forward_fill().shift().fill_null(0)).over("scope").clip(lower_bound=0)


FILE_ORDER = FileOrder("file-order", "The top of the file stays and the end is cut. Nothing fades.")


LINES, BYTES = 200, 25_000
_BYTES_A_LINE = BYTES // LINES
_LIMITS = f"the first {LINES} lines or {BYTES:,} bytes of {INDEX_NAME}"
_IN_ITS_INDEX = in_file("file").str.split("/").list.last().eq(INDEX_NAME) & in_file("role").eq("index")
_IS_PAST = (reach_in("lines") > LINES) | (reach_in("bytes") > BYTES)


class ClaudeCode(FileOrder):
    """Claude Code loads the first 200 lines or 25,000 bytes of MEMORY.md, whichever comes first."""

    own_cap = (LINES, "lines")

    def reach(self, unit: Unit) -> pl.Expr:
        """One cap holds both limits, at 125 bytes to the line."""
        used = pl.max_horizontal(reach_in("bytes"), reach_in("lines") * _BYTES_A_LINE)
        both = {"bytes": used, "lines": (used + _BYTES_A_LINE - 1) // _BYTES_A_LINE}
        return both.get(unit, super().reach(unit))

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        if not live.select(_IN_ITS_INDEX.any()).item():
            message = f"Claude Code cuts only its own {INDEX_NAME}, and loads CLAUDE.md whole."
            return [
                Notice("no-index", f"{message} This store has no such index, so the cut is only a trial.")
            ]
        if policy.unit not in ("lines", "bytes"):
            message = f"Claude Code loads {_LIMITS}. Set {cap_label(LINES, 'lines')} to apply both limits."
        elif live.select((reach_in("bytes") > reach_in("lines") * _BYTES_A_LINE).any()).item():
            message = f"Claude Code loads {_LIMITS}, so every {_BYTES_A_LINE} bytes count as a line at least."
        else:
            message = f"Claude Code loads {_LIMITS}. Here the lines run out first."
        return [Notice("two-limits", message)]


def why_it_applies(memories: pl.DataFrame) -> str | None:
    """What these limits would do, if the memories come from a file that they may apply to."""
    if not memories.select(_IN_ITS_INDEX.any()).item():
        return None
    past = memories.select((_IS_PAST & pl.col("retired").is_null()).sum()).item()
    effect = f"which leaves out {count(past, 'memory')} here" if past else "and this one fits"
    return f"Claude Code loads only {_LIMITS}, {effect}."


CLAUDE_CODE = ClaudeCode("claude-code", f"Only {_LIMITS} stay, with the topic files that they lead to.")
