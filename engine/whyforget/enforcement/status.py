"""Whether a cap is holding, by the workspace and the remembered log alone."""

import math
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from whyforget.caps.service import Status, by_search
from whyforget.caps.sweep import TARGET, check_target
from whyforget.health.holds import holds
from whyforget.model.enforcement import HOLD_REASONS, Enforcement
from whyforget.model.errors import InputError
from whyforget.model.record import IDENTITY, SEARCH
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.model.times import day
from whyforget.read.logs import read_log
from whyforget.read.usage import watched_searches
from whyforget.sources.saved import open_workspace
from whyforget.study import Study
from whyforget.workspace.marking import MarkLedger
from whyforget.workspace.workspace import Workspace

MOST_MISSED = 5


def status(
    name: str, *, target: float | None = None, workspace: str | Path | Workspace | None = None
) -> Status:
    """Whether the cap in effect under `name` is holding. The `target` is by default the one signed off."""
    opened = open_workspace(workspace)
    state, store = opened.enforcement(name), opened.load(name)
    check_target(target := next(each for each in (target, state.target, TARGET) if each is not None))
    hits, fault = logged_hits(state, store)
    logged = by_search(hits.filter(pl.col("at") >= state.since) if state.since else hits.clear())
    memories = store.records.select(*IDENTITY, "content")
    marked = MarkLedger(opened, name).recorded().filter(mark="hidden").join(memories, IDENTITY, "semi")
    missed = logged.filter(missed=1).group_by(IDENTITY).agg(pl.col("missed").sum())
    most = missed.sort(-pl.col("missed"), *IDENTITY).head(MOST_MISSED)
    for known in (memories, marked.select(*IDENTITY, is_hidden=True)):
        most = most.join(known, IDENTITY, "left", maintain_order="left")
    most = most.with_columns(pl.col("is_hidden").fill_null(False))
    why = [_why(opened, name, *each) for each in most.select(*IDENTITY, "is_hidden").rows()]
    return Status(
        enforcement=state,
        target=target,
        now=datetime.now(UTC),
        hidden=marked.height,
        logged=logged,
        most_missed=most.with_columns(why=pl.Series(why, dtype=pl.String)),
        log_fault=fault,
    )


def logged_hits(state: Enforcement, store: Store) -> tuple[pl.DataFrame, str]:
    """Also why there are none, if the log is at fault."""
    if state.setup.log is None:
        return SEARCH.to_frame(), "No log is remembered, so no search is known. Name one in the next pass."
    try:
        if (log := read_log(state.setup.log, state.setup.options)).traced:
            return SEARCH.to_frame(), "A trace does not show what the cap hid from a search. Log with watch."
        return watched_searches(store, log), ""
    except InputError as error:
        return SEARCH.to_frame(), f"The log cannot be read: {error.problem}."


def _why(workspace: Workspace, name: str, scope: str, id: str, is_hidden: bool) -> str:
    decided = workspace.log(name, scope=scope, id=id, kinds=["evicted", "faded", "retired"], last=1)
    if decided.is_empty():
        return "No pass on this record hid it."
    last = decided.row(0, named=True)
    rank = f", at rank {last['rank']:,}" if last["rank"] else ""
    since = "" if is_hidden else " It is no longer hidden."
    return f"{last['kind'].capitalize()} on {day(last['at'])}{rank}.{since}"


def status_of(study: Study, target: float | None = None) -> Status:
    """Of a study that has a name. It is worked out again each minute, and after a write to the workspace."""
    saved = study.saved
    assert saved is not None
    key = "status", target, saved.workspace.head(), f"{datetime.now(UTC):%F %R}"
    return study.memo(key, lambda: status(saved.name, target=target, workspace=saved.workspace))


def recorded_objection(study: Study) -> str:
    """Real misses count against the policy that made them, at its cap or under. Any other is untried."""
    enforced = study.enforcement.policy if study.enforcement else None
    if enforced is None or study.cap > enforced.cap:
        return ""
    is_the_same = study.replace(cap=enforced.cap).policy.fingerprint == enforced.fingerprint
    return status_of(study, study.target).objection if is_the_same else ""


def raised_cap(study: Study) -> int:
    """The cap to set for every user, but at least a quarter above the one that misses."""
    chosen = study.replace(scope=None).choose_cap().cap if study.can_check else None
    return max(chosen or 0, math.ceil(1.25 * (status_of(study).cap or study.cap)))


def held_sentence(study: Study, id: str | None = None) -> str:
    """Where a cap is in effect, what a pass holds visible beyond the cap in view: all, or one memory."""
    if study.enforcement is None or not study.enforcement.in_effect:
        return ""
    held = study.memo(("holds", study.key), lambda: holds(study.plan(), study.exam))
    held = held if id is None else held.filter(id=id)
    if held.is_empty():
        return ""
    if id is not None:
        return f"A pass holds it visible all the same, because {HOLD_REASONS[held['reason'][0]]}."
    return f"At this cap a pass holds {count(held.height, 'memory')} visible, besides those kept."
