"""What the cut of a memory file loses, worst first. It takes no exam."""

import polars as pl

from whyforget.claims.sentences import is_rule
from whyforget.model.safety import is_safety_fact
from whyforget.model.text import quote
from whyforget.policy.file_cut import place_of, placed
from whyforget.policy.ranking import Ranking

_FIRM = r"(?i)\b(?:never|always|must|do not|don['’]t|forbidden)\b|不要|必须|禁止"
_PASSING = r"(?i)^\W*(?:wip|todo|done|in progress|x\])(?:\W|$)"


def by_harm(ranking: Ranking) -> pl.DataFrame:
    """The live memories, each with its `kind`: safety facts, rules, the rest, and notes of work in hand."""
    live = ranking.live("id", "content", "type", "explicit", "needs_cap", "metadata")
    content = pl.col("content")
    worded = pl.lit(pl.Series([is_rule(text) for text in live["content"]], dtype=pl.Boolean))
    firm, passing = content.str.contains(_FIRM), content.str.contains(_PASSING)
    kind = (
        pl.when(is_safety_fact())
        .then(pl.lit("safety fact"))
        .when(worded & (firm | ~passing) | pl.col("type").eq_missing("rule"))
        .then(pl.lit("rule"))
    )
    worst_first = (pl.col("kind").ne_missing("safety fact"), pl.col("kind").is_null(), passing, ~firm)
    return placed(live).with_columns(kind=kind).sort(*worst_first, "needs_cap", maintain_order=True)


def worst_of(lost: pl.DataFrame) -> str:
    """Names the first of some rows of `by_harm`."""
    row = lost.row(0, named=True)
    kind = f"the {row['kind']} " if row["kind"] else ""
    return f"{kind}{quote(row['content'], 70)} ({place_of(row)})"
