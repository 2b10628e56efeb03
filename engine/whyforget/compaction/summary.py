"""A summary as a derived memory, which records all that it takes to derive it again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import orjson
import polars as pl

from whyforget.caps.grading import FORBIDDEN, Grading
from whyforget.compaction.loops import claims_of, compact, failed_groups
from whyforget.model.errors import InputError
from whyforget.model.text import amount, cap_label, count, quote, size_in
from whyforget.policy.demand import evicted_at
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import Ranking
from whyforget.read.records import derive_id


@dataclass(frozen=True, eq=False)
class Summary:
    ranking: Ranking
    keep: float
    drop: str
    sources: pl.DataFrame
    kept: pl.DataFrame
    omitted: pl.DataFrame

    @property
    def text(self) -> str:
        return str(self.kept["content"].str.join("\n").item())

    @property
    def record(self) -> dict[str, Any]:
        """A native record. The ranks are in it because "the weakest" changes with the policy and the date."""
        scope, text = self.ranking.scope, self.text
        return {
            "scope": scope,
            "id": "summary-" + derive_id(str(scope), text, 1),
            "content": text,
            "created_at": self.ranking.as_of,
            "derived_from": self.sources["id"].to_list(),
            "metadata": {
                "keep": self.keep,
                "drop": self.drop,
                "omits": self.omitted["id"].to_list(),
                "ranks": self.sources["rank"].to_list(),
            },
        }

    def jsonl(self) -> bytes:
        return orjson.dumps(self.record, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE)


def summarise(plan: Plan, *, keep: float, drop: str, evicted_only: bool) -> Summary:
    """One round over a scope's live memories, or over those that the cap evicts."""
    ranking = plan.ranking.within(None)
    if evicted_only:
        ranking = replace(ranking, memories=ranking.memories.filter(evicted_at(plan.cap)))
    if (claims := claims_of(ranking)).is_empty():
        mend = "Choose a lower cap or another date"
        raise InputError(ranking.store.name, "there is nothing to summarise", mend)
    loop = compact(claims, keep, drop)
    return Summary(ranking, keep, drop, claims, loop.kept, loop.lost)


def rederive(summary: Mapping[str, Any], ranking: Ranking) -> str:
    """The text that a summary's recorded sources, ratio and rule give from this store."""
    place = f"summary {summary.get('id')!r}"
    try:
        how = orjson.loads(summary["metadata"])
        schema = {"id": pl.String, "rank": pl.Int64}
        sources = pl.DataFrame({"id": summary["derived_from"], "rank": how["ranks"]}, schema)
        keep, drop = float(how["keep"]), str(how["drop"])
    except (KeyError, TypeError, ValueError, pl.exceptions.PolarsError):
        problem = "it does not record its sources, ratio and drop rule"
        raise InputError(place, problem, "Use a summary that whyforget exported") from None
    texts = ranking.within(summary.get("scope") or None).memories.select("id", "content")
    claims = sources.with_columns(order=pl.int_range(pl.len())).join(texts, "id", "left").sort("order")
    if missing := claims.filter(pl.col("content").is_null())["id"].to_list():
        problem = f"the store lacks {count(len(missing), 'source')}, such as {missing[0]!r}"
        raise InputError(place, problem, "Open a store that still has them")
    return "\n".join(compact(claims, keep, drop).kept["content"])


def worth_sentence(
    plan: Plan, grading: Grading | None, *, keep: float, drop: str, evicted_only: bool
) -> tuple[str, str]:
    """Whether compaction is worth its loss at this cap, and what the summary would do.

    One of the evicted joins what is kept. One of every live memory takes the place of all but the pins.
    """
    unit, evicted = plan.ranking.policy.unit, plan.counts["evicted"]
    label = cap_label(plan.cap, unit).capitalize()
    if not evicted:
        return f"{label} does not bind, so compaction would lose claims and gain nothing.", ""
    summary = summarise(plan, keep=keep, drop=drop, evicted_only=evicted_only)
    of = f"the {evicted:,} evicted" if evicted_only else f"all {count(summary.sources.height, 'live claim')}"
    headline = f"At {label.lower()}, a summary of {of} would keep {count(summary.kept.height, 'claim')}."
    as_memory = pl.select(content=pl.lit(summary.text), size_bytes=None, size_lines=None)
    size = as_memory.select(size_in(unit)).item()
    kept = plan.memories["row", "content", "rank", "pinned", "size", "filled", "status"].filter(status="kept")
    if size + kept.filter("pinned")["size"].sum() > plan.cap:
        return headline, f"But at {amount(size, unit)} it would not fit under the cap. Lower the keep ratio."
    is_displaced = ~pl.col("pinned") & ((pl.col("filled") + size > plan.cap) | (not evicted_only))
    displaced = kept.filter(is_displaced).sort("rank")
    detail = f"It takes {amount(size, unit)} of the cap"
    if not evicted_only:
        detail += f", in place of {count(displaced.height, 'kept memory')}"
    elif not displaced.is_empty():
        others = f" and {displaced.height - 1:,} more" if displaced.height > 1 else ""
        detail += f", which evicts {quote(displaced['content'][0], 60)}{others}"
    if grading is None:
        return headline, f"{detail}."
    after = pl.concat([kept.filter(~is_displaced)["row"], summary.kept["row"]])
    passing = count(_with_evidence(grading, after), "question has all its", "questions have all their")
    without = _with_evidence(grading, kept["row"])
    return headline, f"{detail}. With it, {passing} evidence, against {without:,} without it."


def _with_evidence(grading: Grading, rows: pl.Series) -> int:
    unmet = failed_groups(grading, rows).filter(pl.col("group") != FORBIDDEN)
    return grading.questions.filter("has_needs").height - unmet["question"].n_unique()
