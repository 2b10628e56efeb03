"""What an answer must own up to once old snapshots were pruned."""

import polars as pl

from whyforget.audit.inquiry import recorded
from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.complaint import Complaint
from whyforget.audit.inquiry.search import pool_of
from whyforget.model.pruning import Pruned
from whyforget.model.text import quote
from whyforget.model.times import day


def last_pruning(case: Case) -> Pruned | None:
    if case.ledger is None or (entries := case.ledger(scope=None, kinds=("prune",))).is_empty():
        return None
    return Pruned(*entries.select("seq", "at", "actor").row(-1))


def caution(case: Case) -> str:
    """Empty if nothing was pruned."""
    act = last_pruning(case)
    return f"Earlier snapshots were {act}, and what only they held is unknown." if act else ""


def remains(case: Case, complaint: Complaint) -> str:
    """What the ledger has on the id that was typed, if only pruned snapshots held it. Otherwise empty."""
    if case.ledger is None or not (act := last_pruning(case)):
        return ""
    entries = case.ledger(scope=complaint.scope, id=complaint.text)
    if entries.is_empty() or complaint.text in pool_of(case, complaint.scope)["id"]:
        return ""
    said = f"No snapshot that stands holds {quote(complaint.text)}: earlier ones were {act}."
    decisions = recorded.decisions(entries.filter(~pl.col("undone")).to_dicts())
    if decisions and entries["scope"].n_unique() == 1:  # whose memory is meant is never guessed
        last = decisions[-1]
        when = day(last["effective_at"] or last["at"])
        said += f" The last decision on it, entry {last['seq']:,}, was {last['kind']} as of {when}."
    return said
