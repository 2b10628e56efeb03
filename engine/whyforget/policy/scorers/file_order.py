"""A memory file cut at a limit: from the end, and as Claude Code and OpenClaw do it."""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy, RecordedPolicy
from whyforget.model.record import INDEX_NAME, REACH_UNITS, in_file
from whyforget.model.text import CHARACTERS_PER_TOKEN, amount, cap_label, count
from whyforget.policy.scorer import Row, Scorer, TermLabel
from whyforget.policy.scorers import inputs

_POSITION = pl.coalesce("position", "row").cast(pl.Int64)


PLACE = {"file": in_file("file"), "line": in_file("line").cast(pl.Int64, strict=False)}
"""Where a memory stands."""


def reach_in(unit: str) -> pl.Expr:
    """How much of the file must be loaded to get to the end of a note, or of its index line."""
    return in_file(f"reach.{unit}").cast(pl.Int64, strict=False)


class FileOrder(Scorer):
    name = "file-order"
    summary = "The top of the file stays and the end is cut. Nothing fades."
    traits = ("loaded-whole",)
    words_read = ("index_line",)
    cuts_the_middle = False

    def reach(self, policy: Policy) -> pl.Expr:
        if policy.unit == "tokens":
            return _rounded_up(reach_in("characters"), CHARACTERS_PER_TOKEN)
        return reach_in(policy.unit if policy.unit in REACH_UNITS else "bytes")

    def charges_reach(self, policy: Policy) -> bool:
        return policy.unit != "memories"

    def limit(self, first_cut: pl.DataFrame, policy: Policy, cap: int) -> str:
        """The limit that binds, given the first memory that it cuts."""
        return amount(cap, policy.unit)

    def prepare(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        """A note is charged for all that lies between it and the live note before it."""
        state = state.with_columns(position=_POSITION, index_line=in_file("index_line"))
        notes = state.select(
            "scope", "retired", "size", "position", reach=self.reach(policy), role=in_file("role")
        )
        if notes["reach"].is_null().all():
            return state
        notes, is_topic = notes.with_row_index(), pl.col("role").eq_missing("topic")
        # Notes may be reached in another order than they were read in.
        if self.cuts_the_middle or notes["role"].eq("topic").any():
            notes = notes.sort("reach", is_topic, "position", nulls_last=True)
            notes = notes.with_columns(position=pl.int_range(pl.len()))
        notes = notes.sort("position")
        if not self.charges_reach(policy):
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

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        if row["index_line"]:
            return {"position": TermLabel(f"reached through line {row['index_line']} of the index")}
        return {"position": TermLabel("nearness to the top of the file")}


def _rounded_up(size: pl.Expr, per: int) -> pl.Expr:
    return (size + per - 1) // per


def _growth(total: pl.Expr) -> pl.Expr:
    """Since the last row of the scope that has a total."""
    return (total - total.cum_max().forward_fill().shift().fill_null(0)).over("scope").clip(lower_bound=0)


LINES, CHARACTERS = 200, 25_000
_PER_LINE = CHARACTERS // LINES
_LIMITS = f"the first {LINES} lines or {CHARACTERS:,} characters of {INDEX_NAME}"
_FILE_NAME = in_file("file").str.split("/").list.last()
_IN_ITS_INDEX = _FILE_NAME.eq(INDEX_NAME) & in_file("role").eq("index")
# A stored snapshot may have only the plain counts.
_LINES = pl.coalesce(reach_in("counted_lines"), reach_in("lines"))
_UNITS = pl.coalesce(reach_in("counted_units"), reach_in("characters"))
_IS_PAST = _LINES.gt(LINES) | _UNITS.gt(CHARACTERS)
_HOLD_BOTH = ("lines", "characters", "bytes")


class ClaudeCode(FileOrder):
    """Claude Code loads the first 200 lines or 25,000 UTF-16 units of MEMORY.md, whichever comes first."""

    name = "claude-code"
    summary = f"Only {_LIMITS} stay, with the topic files that they lead to."
    own_cap = (LINES, "lines")
    edition = 2

    def reach(self, policy: Policy) -> pl.Expr:
        """One cap holds both limits, at 125 units to the line. Edition 1 counted every byte and line."""
        is_first = isinstance(policy, RecordedPolicy) and policy.edition == 1
        if policy.unit not in (("lines", "bytes") if is_first else _HOLD_BOTH):
            return super().reach(policy)
        lines, size = (reach_in("lines"), reach_in("bytes")) if is_first else (_LINES, _UNITS)
        used = pl.max_horizontal(size, lines * _PER_LINE)
        return _rounded_up(used, _PER_LINE) if policy.unit == "lines" else used

    def limit(self, first_cut: pl.DataFrame, policy: Policy, cap: int) -> str:
        if policy.unit not in _HOLD_BOTH:
            return super().limit(first_cut, policy, cap)
        units = cap * _PER_LINE if policy.unit == "lines" else cap
        by_size = first_cut.select((_UNITS.gt(units) & _UNITS.gt(_LINES * _PER_LINE)).any()).item()
        return amount(units, "characters") if by_size else amount(units // _PER_LINE, "lines")

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        if not live.select(_IN_ITS_INDEX.any()).item():
            message = f"Claude Code cuts only its own {INDEX_NAME}, and loads CLAUDE.md whole."
            return [
                Notice("no-index", f"{message} This store has no such index, so the cut is only a trial.")
            ]
        if policy.unit not in _HOLD_BOTH:
            binds = f"Set {cap_label(LINES, 'lines')} to apply both limits."
        else:
            index = live.filter(_IN_ITS_INDEX).sort(_LINES)
            nearest = pl.concat([index.filter(_IS_PAST), index.tail(1)]).head(1)
            binds = "Here the lines run out first."
            if nearest.select(_UNITS.gt(_LINES * _PER_LINE)).item():
                binds = f"Here the characters run out first, so every {_PER_LINE} count as a line."
        return [Notice("two-limits", f"Claude Code loads {_LIMITS}. {binds}")]


def limit_left_out(memories: pl.DataFrame) -> str | None:
    """What Claude Code's limits would do, if the memories come from a file that they may apply to."""
    if not memories.select(_IN_ITS_INDEX.any()).item():
        return None
    past = memories.select((_IS_PAST & pl.col("retired").is_null()).sum()).item()
    effect = f"which leaves out {count(past, 'memory')} here" if past else "and this one fits"
    return f"Claude Code loads only {_LIMITS}, {effect}."


_AT_START = ("AGENTS", "SOUL", "TOOLS", "IDENTITY", "USER", "HEARTBEAT", "BOOTSTRAP", "MEMORY")
LOADED_AT_START = tuple(f"{name}.md" for name in _AT_START)
_MARKER = 78
"""The length of the note that OpenClaw puts in the gap, without its two file names and three numbers."""
_USER_PARTS = 5
"""USER.md gets 4,000 of the 20,000."""
_AGENTS_SHARES = (0.45, 0.15)
_START, _END, _WHOLE = (in_file(f"span.{key}").cast(pl.Int64, strict=False) for key in ("start", "end", "of"))


def _limit_to_reach(head: float, tail: float) -> pl.Expr:
    """The smallest limit at which a note lies wholly in the head or the tail, or its file fits."""
    limits = [_WHOLE]
    for share, length in ((head, _END), (tail, _WHOLE - _START)):
        if not share:
            continue
        limit = (length / share).round(6).ceil()
        if round(head + tail, 9) == 1:  # shares that leave the marker no room divide what is left after it
            numbers = ((limit * head).floor(), (limit * tail).floor(), _WHOLE)
            digits = (
                number.cast(pl.Int64, strict=False).cast(pl.String).str.len_chars() for number in numbers
            )
            limit += pl.sum_horizontal(_MARKER, 2 * _FILE_NAME.str.len_chars(), *digits)
        limits.append(limit.cast(pl.Int64, strict=False))
    return pl.min_horizontal(limits)


class OpenClaw(FileOrder):
    """Of each file that is over its limit in UTF-16 units, OpenClaw loads the head and the tail."""

    name = "openclaw"
    summary = "The top and the end of a file stay, and the middle is cut. Nothing fades."
    own_cap = (20_000, "characters")
    cuts_the_middle = True

    def reach(self, policy: Policy) -> pl.Expr:
        usual = _limit_to_reach(policy.options.head_share, policy.options.tail_share)
        loaded = _FILE_NAME.is_in(LOADED_AT_START)
        limit = (
            pl.when(~loaded & loaded.any().over("scope"))
            .then(0)
            .when(_FILE_NAME == "AGENTS.md")
            .then(_limit_to_reach(*_AGENTS_SHARES))
            .when(_FILE_NAME == "USER.md")
            .then(usual * _USER_PARTS)
            .otherwise(usual)
        )
        return _rounded_up(limit, CHARACTERS_PER_TOKEN) if policy.unit == "tokens" else limit

    def charges_reach(self, policy: Policy) -> bool:
        return policy.unit not in ("memories", "lines")

    def limit(self, first_cut: pl.DataFrame, policy: Policy, cap: int) -> str:
        is_user = self.charges_reach(policy) and first_cut.select(_FILE_NAME.eq("USER.md").any()).item()
        return amount(cap // _USER_PARTS if is_user else cap, policy.unit)

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        return {"position": TermLabel("nearness to the top or the end of the file")}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        names = set(live.select(_FILE_NAME.filter(_WHOLE.is_not_null()).unique()).to_series())
        if not names:
            message = (
                "OpenClaw cuts Markdown files. This store has no lengths of any, so file order stands in."
            )
            return [Notice("no-index", message)]
        loaded, shares = names & set(LOADED_AT_START), policy.options
        said = {
            f"Of a file over the limit, OpenClaw keeps {shares.head_share:.0%} from the top "
            f"and {shares.tail_share:.0%} from the end.": True,
            "It loads no file of this name at the start, so the cut is only a trial.": not loaded,
            "USER.md gets a fifth of the limit.": "USER.md" in loaded,
            "AGENTS.md keeps 45% and 15%, and a digest of its rules that is not simulated.": "AGENTS.md"
            in loaded,
            "Its total for all files, 60,000 characters, is not simulated.": len(loaded) > 1,
        }
        return [Notice("head-and-tail", " ".join(sentence for sentence, holds in said.items() if holds))]
