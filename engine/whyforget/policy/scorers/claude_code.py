"""Claude Code loads the first 200 lines or 25,000 bytes of MEMORY.md, whichever comes first."""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.record import INDEX_NAME, in_file
from whyforget.model.text import Unit, cap_label, count
from whyforget.policy.scorers.file_order import FileOrder, reach_in

LINES, BYTES = 200, 25_000
_BYTES_A_LINE = BYTES // LINES
_LIMITS = f"the first {LINES} lines or {BYTES:,} bytes of {INDEX_NAME}"
_IN_ITS_INDEX = in_file("file").str.split("/").list.last().eq(INDEX_NAME) & in_file("role").eq("index")
_IS_PAST = (reach_in("lines") > LINES) | (reach_in("bytes") > BYTES)


class ClaudeCode(FileOrder):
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


SCORER = ClaudeCode("claude-code", f"Only {_LIMITS} stay, with the topic files that they lead to.")
