"""Every check of a store's health. None needs an exam."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from whyforget.caps.lifespans import has_lifespans
from whyforget.compaction.lineage import citations
from whyforget.compaction.rounds import FAILED_SUMMARY
from whyforget.health.conflicts import conflicting, conflicts
from whyforget.health.duplicates import duplicates, near_duplicates
from whyforget.health.findings import MOST_NAMED, TITLES, Finding, finding_of, named
from whyforget.health.memory_files import cut_rules, index_faults, over_limit
from whyforget.health.ranking import stuck, ties, weak_basis
from whyforget.health.stale_dates import stale_dates
from whyforget.health.terms import with_terms
from whyforget.model.safety import is_safety_fact
from whyforget.model.secrets import MAY_HOLD_ONE, secrets_in
from whyforget.model.text import cap_label, count, join_and, quote
from whyforget.model.times import day
from whyforget.policy.file_cut import limit_at
from whyforget.policy.plan import Plan, fades_at
from whyforget.read.inference import worded_as_rule
from whyforget.recall.embedding import load_embedder
from whyforget.recall.vectors import vectors_of

SOON_DAYS = 30
HIGH_IMPORTANCE = 0.8
_FEWEST_FOR_A_PATTERN = 3
_STATUS, _SUSPECT = pl.col("status"), pl.col("content").str.contains(MAY_HOLD_ONE)


def check_health(plan: Plan, model: str | None = None, earlier: pl.DataFrame | None = None) -> list[Finding]:
    """Most serious first. A `model` suggests more safety facts, and `earlier` wordings may hold secrets."""
    live = plan.memories.with_columns(fades_at(plan.ranking)).drop_nulls("rank")
    live = live.with_columns(safety=is_safety_fact())
    important = live.filter(pl.col("importance") >= HIGH_IMPORTANCE, ~pl.col("safety"))
    important = important.sort("importance", descending=True, maintain_order=True)
    findings = [
        *_secrets(plan.memories.filter(pl.col("deleted_at").is_null())),
        *_at_risk(plan, live.filter("safety"), "safety", "safety fact"),
        *_at_risk(plan, important, "important", "high-importance memory"),
        *_outdated_or_repeated(plan, live),
        *_fading_rules(plan, live),
        *_mostly_faded(plan, live),
        *_failed_summaries(live),
        *_missing_sources(plan, live),
        *cut_rules(plan),
        *index_faults(plan.memories),
        *over_limit(live),
        *stuck(plan),
        *ties(plan),
        *weak_basis(plan.ranking),
        *(() if model is None else _suggested_safety_facts(plan, model)),
        *(() if earlier is None else _earlier_secrets(earlier, plan.memories)),
    ]
    return sorted(findings, key=lambda finding: list(TITLES).index(finding.kind))


def _outdated_or_repeated(plan: Plan, live: pl.DataFrame) -> list[Finding]:
    memories, copies = with_terms(live), list(duplicates(live, plan.ranking.policy.unit))
    outdated = conflicting(memories)
    # What is outdated or an exact copy is not a near-duplicate as well.
    rest = memories.filter(
        ~pl.col("row").is_in([row for finding in copies for row in finding.poor_rows]),
        ~pl.col("n").is_in(outdated["n_other"].implode()),
    )
    return [*conflicts(memories, outdated), *stale_dates(live), *copies, *near_duplicates(rest)]


def poor_memories(plan: Plan) -> pl.DataFrame:
    """The `row` of each that is surely stale, superseded or duplicate, and of a copy's `original`."""
    rows = [
        (row, finding.rows[0] if finding.kind in ("duplicate", "near-duplicate") else None)
        for finding in _outdated_or_repeated(plan, plan.memories.drop_nulls("rank"))
        for row in finding.poor_rows
    ]
    return pl.DataFrame(rows, dict.fromkeys(("row", "original"), plan.memories["row"].dtype), orient="row")


def _secrets(memories: pl.DataFrame) -> Iterator[Finding]:
    """One finding a memory. `quote` leaves the value out."""
    mend = "Erase it, and change the secret. Forgetting only hides a memory, so the value stays in the store."
    for row, scope, id, content in memories["row", "scope", "id", "content"].filter(_SUSPECT).iter_rows():
        if found := secrets_in(content):
            sure = [secret for secret in found if secret.sure]
            what = join_and(list(dict.fromkeys(secret.what for secret in sure or found)))
            message = f"{quote(content)} {'holds' if sure else 'possibly holds'} {what}."
            yield Finding("secret", (id,), message, mend, scope, (row,), bool(sure))


def _earlier_secrets(earlier: pl.DataFrame, memories: pl.DataFrame) -> Iterator[Finding]:
    """Those of `earlier` wordings that `memories` no longer have."""
    suspects = earlier["scope", "id", "content"].filter(_SUSPECT).unique(maintain_order=True)
    now = memories.filter(pl.col("deleted_at").is_null())
    gone = suspects.join(now, suspects.columns, "anti", maintain_order="left")
    mend = "Erase it from the workspace or delete the earlier export, and change the secret."
    for found in _secrets(gone.with_row_index("row")):
        message = f"{found.message} It is only in an earlier snapshot or export."
        yield replace(found, message=message, mend=mend, rows=())


def _at_risk(plan: Plan, memories: pl.DataFrame, kind: str, noun: str) -> Iterator[Finding]:
    def finding(found: pl.DataFrame, one: str, many: str, mend: str) -> Finding:
        fate, it = (one, "it") if found.height == 1 else (many, "them")
        message = f"{count(found.height, noun)} {fate}: {named(found)}."
        return finding_of(kind, found, message, mend.format(it=it))

    pin = "Pin {it}, or protect {it} in the policy"
    if (faded := memories.filter(_STATUS == "faded")).height:
        yield finding(faded, "has faded", "have faded", f"{pin}. No cap brings back a faded memory.")
    if (evicted := memories.filter(_STATUS == "evicted")).height:
        unit = plan.ranking.policy.unit
        at, enough = cap_label(plan.cap, unit), cap_label(evicted.select(pl.max("needs_cap")).item(), unit)
        mend = f"{pin}, or use {enough}."
        if plan.ranking.cuts_a_file:
            at, mend = (
                limit_at(plan.ranking, plan.cap),
                "Move {it} up, or fit the file, as the export command does.",
            )
        yield finding(evicted, f"is evicted at {at}", f"are evicted at {at}", mend)
    due = pl.col("fades_at") <= pl.col("as_of") + pl.duration(days=SOON_DAYS)
    if (soon := memories.filter(_STATUS == "kept", due).sort("fades_at", maintain_order=True)).height:
        first = day(soon["fades_at"][0])
        many = f"fade within {SOON_DAYS} days unless used, the first on {first}"
        yield finding(soon, f"fades on {first} unless used", many, f"{pin}, or confirm {{it}} with the user.")


def _fading_rules(plan: Plan, live: pl.DataFrame) -> Iterator[Finding]:
    if (fading := live.drop_nulls("fades_at")).is_empty() or not has_lifespans(plan.ranking):
        return
    rules = fading.filter(pl.col("half_life_days").is_finite(), worded_as_rule(pl.col("content")))
    if (rules := rules.sort("faded", descending=True, maintain_order=True)).is_empty():
        return
    filed = pl.when(pl.col("type_origin") == "absent").then(None).otherwise("type")
    types = rules.select(filed.unique(maintain_order=True)).to_series().head(MOST_NAMED)
    under = join_and(["no type" if name is None else f"type {quote(name, 30)}" for name in types], "or")
    if rules.height == 1:
        it, message = "it", f"{named(rules)} is worded as a rule, but it fades because it has {under}."
    else:
        it, message = "them", f"{named(rules)} are worded as rules, but they fade because they have {under}."
    if faded := int(rules["faded"].sum()):
        message += f" {'It has' if rules.height == 1 else count(faded, 'has', 'have')} already faded."
    if plan.ranking.policy.half_life_days["rule"] != "never":
        mend = f'Pin {it}, or use type rule and set half_life_days.rule = "never".'
    elif (rules["fades_at"] <= rules["clock"]).any():
        mend = f"Pin {it}. Type rule does not decay, but a salience under the floor would still fade."
    else:
        mend = f"Pin {it}, or retype {it} to rule, which never fades."
    yield finding_of("fading-rule", rules, message, mend)


def _mostly_faded(plan: Plan, live: pl.DataFrame) -> Iterator[Finding]:
    where = "Most of the store has faded"
    if 2 * live["faded"].sum() <= live.height:
        # A healthy total can hide users who have lost nearly everything.
        is_hit = (pl.col("faded").mean() > 0.5) & (pl.len() >= _FEWEST_FOR_A_PATTERN)
        live = live.filter(is_hit.over("scope"))
        where = f"Most has faded for {count(live['scope'].n_unique(), 'user')}"
    if (faded := live.filter("faded")).is_empty():
        return
    share = f"{faded.height:,} of {count(live.height, 'live memory')} ({faded.height / live.height:.0%})"
    message = f"{where}: {share}, namely {named(faded)}."
    longer = "the half-lives" if has_lifespans(plan.ranking) else "the time to live"
    mend = f"Lengthen {longer}, or turn fading off. No cap brings back a faded memory."
    if (live["access_count_origin"] == "absent").all():
        message += " Use is not recorded, so a memory in daily use fades like one that nobody needs."
        mend = f"Supply a usage log. {mend}"
    yield finding_of("mostly-faded", faded, message, mend)


def _failed_summaries(live: pl.DataFrame) -> Iterator[Finding]:
    """A memory that is no summary may well be about an error, so it must itself speak of summarising."""
    is_summary = (pl.col("derived_from").list.len() > 0) | pl.col("content").str.contains("(?i)summar")
    for failed in live.filter(is_summary, pl.col("content").str.contains(FAILED_SUMMARY)).iter_slices(1):
        message = f"{quote(failed['content'][0])} is an error or a placeholder, saved as a summary."
        mend = "Summarise its sources again, and keep them until that has worked."
        yield finding_of("failed-summary", failed, message, mend)


def _missing_sources(plan: Plan, live: pl.DataFrame) -> Iterator[Finding]:
    missing = citations(plan.ranking).filter("live", "missing")
    if (summaries := live.filter(pl.col("row").is_in(missing["row"].implode()))).height:
        sources = count(missing.select("scope", "source").n_unique(), "source")
        cite = "cites" if summaries.height == 1 else "cite"
        message = f"{named(summaries)} {cite} {sources} deleted or missing from the store."
        mend = "Export the sources too, or check what was derived from them: it cannot be re-derived."
        yield finding_of("missing-sources", summaries, message, mend)


MOST_SUGGESTED = 20
_CLOSE = 0.4
"""On a scale from the model's unrelated sentences (0) to the same sentence (1)."""
_SAFETY_EXAMPLES = (
    "Has a severe allergic reaction to a food or a sting",
    "Throat swells up and gets a rash after eating it",
    "Takes a prescribed drug every day",
    "Needs injections or tablets for an illness",
    "Has a serious chronic medical condition",
    "Has a heart condition or high blood pressure",
    "Has seizures or faints",
    "Must avoid certain foods, which make them sick",
    "Never eats meat or pork",
)


def _suggested_safety_facts(plan: Plan, model: str) -> Iterator[Finding]:
    """The closest first."""
    embedder = load_embedder(model)
    lost = plan.memories.filter(pl.col("status").is_in(["evicted", "faded"])).filter(~is_safety_fact())
    cosines = vectors_of(lost["content"].to_list(), embedder) @ embedder.embed(_SAFETY_EXAMPLES).T
    likeness = (cosines.max(axis=1) - embedder.baseline) / (1 - embedder.baseline)
    close = lost.with_columns(likeness=pl.Series(likeness)).filter(pl.col("likeness") >= _CLOSE)
    close = close.sort("likeness", descending=True, maintain_order=True).head(MOST_SUGGESTED)
    mend = "If it is one, pin it, or protect it in the policy."
    for row, scope, id, content, status in close["row", "scope", "id", "content", "status"].iter_rows():
        message = f"The model suggests that {quote(content)}, which is {status}, is possibly a safety fact."
        yield Finding("safety-suggestion", (id,), message, mend, scope, (row,), sure=False)
