"""Faults of memory files: rules that are cut, blocks at their limit, and an index that does not match."""

from collections.abc import Iterator

import polars as pl

from whyforget.caps.verdict import by_harm, worst_of
from whyforget.health.findings import Finding, finding_of
from whyforget.model.record import in_file
from whyforget.model.text import count, quote
from whyforget.policy.demand import evicted_at
from whyforget.policy.file_cut import limit_at
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import rank
from whyforget.policy.scorers.file_order import ClaudeCode

_LONGEST_PATH = 200


def cut_rules(plan: Plan) -> Iterator[Finding]:
    """The agent cuts its file whichever policy is in view."""
    own = plan
    if plan.ranking.limit_left_out:
        own = cut(rank(plan.ranking.store, ClaudeCode.name, scope=plan.ranking.scope))
    if not own.ranking.cuts_a_file:
        return
    # Under the agent's own policy, a safety fact is a finding already.
    kinds = ["rule"] if own is plan else ["rule", "safety fact"]
    lost = by_harm(own.ranking).filter(evicted_at(own.cap), pl.col("kind").is_in(kinds))
    if lost.height:
        more = f", and {lost.height - 1:,} more" * (lost.height > 1)
        message = f"At {limit_at(own.ranking, own.cap)}, the agent does not load {worst_of(lost)}{more}."
        mend = f"Move {'them' if more else 'it'} up, or fit the file under policy {own.ranking.policy.name}."
        yield finding_of("cut-rule", plan.memories.join(lost, "id", "semi"), message, mend)


def over_limit(live: pl.DataFrame) -> Iterator[Finding]:
    metadata, size = pl.col("metadata"), pl.col("content").str.len_chars()
    limit = metadata.str.json_path_match("$.limit").cast(pl.Int64, strict=False)
    full = live.filter(metadata.str.contains('"limit"', literal=True)).filter(limit.is_between(1, size))
    blocks = full.select("row", "scope", "id", pl.coalesce("topic", "id"), size, limit)
    mend = "Shorten the block, move details to archival memory, or raise its limit."
    for row, scope, id, name, used, most in blocks.iter_rows():
        message = (
            f"The block {quote(name, 40)} has {count(used, 'character')}, "
            f"{'at' if used == most else 'past'} its limit of {most:,}, so it has no room for anything new."
        )
        yield Finding("over-limit", (id,), message, mend, scope, (row,))


def index_faults(memories: pl.DataFrame) -> Iterator[Finding]:
    """`memories` includes the retired, whose files are there all the same."""
    notes = memories.select(
        "row", "scope", "id", **{key: in_file(key) for key in ("file", "role", "line", "index", "links")}
    ).drop_nulls("role")
    topics = notes.filter(role="topic")
    for (file,), unreached in topics.filter(pl.col("index").is_null()).group_by("file", maintain_order=True):
        message = f"No index line leads to {quote(file, _LONGEST_PATH)}, so the agent may never open it."
        yield finding_of("index", unreached, message, "Add a line for it to the index, or remove the file.")
    lines = notes.filter(role="index").drop_nulls("links")
    # An index that was read alone says nothing of the files beside it.
    if lines.is_empty() or topics.is_empty():
        return
    links = lines.with_columns(pl.col("links").str.json_decode(pl.List(pl.String))).explode("links")
    link = pl.col("links")
    broken = links.filter(~link.is_in(notes["file"].implode()), ~link.str.contains(r"^(?:\.\./|/|~)"))
    for row, scope, id, file, line, target in broken.select(pl.exclude("role", "index")).iter_rows():
        message = (
            f"Line {line} of {quote(file, _LONGEST_PATH)} leads to {quote(target, _LONGEST_PATH)}, "
            "which is missing or holds no memory."
        )
        yield Finding("index", (id,), message, "Restore the file, or remove the line.", scope, (row,))
