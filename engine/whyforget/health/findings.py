"""What is wrong with a store, found without an exam."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from whyforget.caps.lifespans import has_lifespans
from whyforget.compaction.lineage import citations
from whyforget.compaction.rounds import FAILED_SUMMARY
from whyforget.health.conflicts import conflicting, conflicts
from whyforget.health.duplicates import duplicates, near_duplicates
from whyforget.health.finding import Finding, finding_of
from whyforget.health.memory_files import cut_rules, index_faults, over_limit
from whyforget.health.mends import room_taken
from whyforget.health.ranking import stuck, weak_basis
from whyforget.health.stale_dates import stale_dates
from whyforget.health.terms import worded
from whyforget.model.notebook import Shown
from whyforget.model.safety import is_safety_fact
from whyforget.model.secrets import MAY_HOLD_ONE, secrets_in
from whyforget.model.text import Unit, cap_label, count, join_and, quote
from whyforget.model.times import day
from whyforget.policy.file_cut import limit_at
from whyforget.policy.plan import Plan, fades_at
from whyforget.read.inference import worded_as_rule
from whyforget.recall.embedding import load_embedder
from whyforget.recall.vectors import vectors_of

_ERASE = "Erase it, and change the secret. Forgetting only hides a memory, so the value stays in the store."
_ERASE_EARLIER = "Erase it from the workspace or delete the earlier export, and change the secret."


def secrets(memories: pl.DataFrame) -> Iterator[Finding]:
    """One finding a memory. `quote` leaves the value out."""
    suspects = memories.select("row", "scope", "id", "content").filter(
        pl.col("content").str.contains(MAY_HOLD_ONE)
    )
    for row, scope, id, content in suspects.iter_rows():
        if found := secrets_in(content):
            sure = [secret for secret in found if secret.sure]
            what = join_and(list(dict.fromkeys(secret.what for secret in sure or found)))
            message = f"{quote(content, 80)} {'holds' if sure else 'possibly holds'} {what}."
            yield Finding("secret", (id,), message, _ERASE, scope, (row,), bool(sure))


def earlier_secrets(earlier: pl.DataFrame, memories: pl.DataFrame) -> Iterator[Finding]:
    """Those of `earlier` wordings that `memories` no longer have."""
    wording = ["scope", "id", "content"]
    suspects = earlier.filter(pl.col("content").str.contains(MAY_HOLD_ONE)).select(wording)
    now = memories.filter(pl.col("deleted_at").is_null())
    gone = suspects.unique(maintain_order=True).join(now, wording, "anti", maintain_order="left")
    for found in secrets(gone.with_row_index("row")):
        message = f"{found.message} It is only in an earlier snapshot or export."
        yield replace(found, message=message, mend=_ERASE_EARLIER, rows=())


SOON_DAYS = 30
HIGH_IMPORTANCE = 0.8
MOST_NAMED = 3
_FEWEST_FOR_A_PATTERN = 3

TITLES = {
    "secret": "Secrets",
    "safety": "Safety facts at risk",
    "cut-rule": "Rules that are not loaded",
    "failed-summary": "Failed summaries",
    "conflict": "Memories that conflict",
    "fading-rule": "Rules that fade",
    "mostly-faded": "Mostly faded",
    "important": "Important memories at risk",
    "new-evicted": "New memories get no chance",
    "ceiling": "Strengths at the ceiling",
    "index": "Index and files disagree",
    "over-limit": "Blocks at their limit",
    "stale-date": "Dates that have passed",
    "duplicate": "Duplicates",
    "near-duplicate": "Near-duplicates",
    "missing-sources": "Missing sources",
    "tie": "Ties across the cut",
    "only-ties": "The ranking is only ties",
    "only-age": "The ranking is only age",
    "safety-suggestion": "Suggested safety facts",
}
"""Every kind of finding, most serious first."""

_STATUS = pl.col("status")


def check_health(plan: Plan) -> list[Finding]:
    """Most serious first."""
    live = plan.memories.with_columns(fades_at(plan.ranking)).drop_nulls("rank")
    live = live.with_columns(safety=is_safety_fact())
    important = live.filter(pl.col("importance") >= HIGH_IMPORTANCE, ~pl.col("safety"))
    words = worded(live)
    outdated = conflicting(words)
    alike = duplicates(plan.ranking)
    copies = alike.filter(pl.col("id") != pl.col("keeper"))["row"]
    return [
        *secrets(plan.memories.filter(pl.col("deleted_at").is_null())),
        *_at_risk(plan, live.filter("safety"), "safety", "safety fact"),
        *cut_rules(plan),
        *_failed_summaries(live),
        *conflicts(words, outdated),
        *_fading_rules(plan, live),
        *_mostly_faded(plan, live),
        *_at_risk(
            plan,
            important.sort("importance", descending=True, maintain_order=True),
            "important",
            "high-importance memory",
        ),
        *stuck(plan),
        *index_faults(plan.memories),
        *over_limit(live),
        *stale_dates(live),
        *_duplicates(alike, plan.ranking.policy.unit),
        *near_duplicates(words, outdated, copies),
        *_missing_sources(plan, live),
        *_ties(plan, live),
        *weak_basis(plan),
    ]


def poor_memories(plan: Plan) -> pl.DataFrame:
    """The `row` of each that is surely stale, superseded or duplicate, and of a copy's `original`."""
    live = plan.memories.drop_nulls("rank")
    words, alike = worded(live), duplicates(plan.ranking)
    outdated, copies = conflicting(words), alike.filter(pl.col("id") != pl.col("keeper"))["row"]
    repeated = [*_duplicates(alike, plan.ranking.policy.unit), *near_duplicates(words, outdated, copies)]
    rows = [
        *((found.rows[0], None) for found in stale_dates(live) if found.sure),
        *((row, None) for found in conflicts(words, outdated) if found.sure for row in found.rows[1:]),
        *((row, found.rows[0]) for found in repeated if found.sure for row in found.rows[1:]),
    ]
    return pl.DataFrame(rows, dict.fromkeys(("row", "original"), live["row"].dtype), orient="row")


def _named(memories: pl.DataFrame) -> str:
    texts = memories["content"].unique(maintain_order=True).head(MOST_NAMED)
    others = memories.height - len(texts)
    return join_and([quote(text, 60) for text in texts] + ([f"{others:,} more"] if others else []))


def _agree(memories: pl.DataFrame, one: str, many: str) -> str:
    return one if memories.height == 1 else many


def _at_risk(plan: Plan, memories: pl.DataFrame, kind: str, noun: str) -> Iterator[Finding]:
    def finding(found: pl.DataFrame, one: str, many: str, mend: str) -> Finding:
        message = f"{count(found.height, noun)} {_agree(found, one, many)}: {_named(found)}."
        return finding_of(kind, found, message, mend.format(it=_agree(found, "it", "them")))

    pin = "Pin {it}, or protect {it} in the policy"
    if (faded := memories.filter(_STATUS == "faded")).height:
        yield finding(faded, "has faded", "have faded", f"{pin}. No cap brings back a faded memory.")
    if (evicted := memories.filter(_STATUS == "evicted")).height:
        unit = plan.ranking.policy.unit
        at, enough = cap_label(plan.cap, unit), cap_label(evicted.select(pl.max("needs_cap")).item(), unit)
        mend = f"{pin}, or use {enough}."
        if plan.ranking.cuts_a_file:
            at, mend = limit_at(plan.ranking, plan.cap), "Move {it} up, or fit the file with `export`."
        yield finding(evicted, f"is evicted at {at}", f"are evicted at {at}", mend)
    due = pl.col("fades_at") <= pl.col("as_of") + pl.duration(days=SOON_DAYS)
    if (soon := memories.filter(_STATUS == "kept", due).sort("fades_at", maintain_order=True)).height:
        first = day(soon["fades_at"][0])
        many = f"fade within {SOON_DAYS} days unless used, the first on {first}"
        yield finding(soon, f"fades on {first} unless used", many, f"{pin}, or confirm {{it}} with the user.")


def _fading_rules(plan: Plan, live: pl.DataFrame) -> Iterator[Finding]:
    fading = live.filter(pl.col("fades_at").is_not_null())
    if fading.is_empty() or not has_lifespans(plan.ranking):
        return
    rules = fading.filter(pl.col("half_life_days").is_finite(), worded_as_rule(pl.col("content")))
    if rules.is_empty():
        return
    rules = rules.sort("faded", descending=True, maintain_order=True)
    filed = pl.when(pl.col("type_origin") == "absent").then(None).otherwise("type")
    types = rules.select(filed.unique(maintain_order=True)).to_series().head(MOST_NAMED)
    under = join_and(["no type" if name is None else f"type {quote(name, 30)}" for name in types], "or")
    faded, it = int(rules["faded"].sum()), _agree(rules, "it", "them")
    fades = _agree(rules, "is worded as a rule, but it fades", "are worded as rules, but they fade")
    message = f"{_named(rules)} {fades} because {_agree(rules, 'it has', 'they have')} {under}."
    if faded:
        message += f" {_agree(rules, 'It', f'{faded:,}')} {'has' if faded == 1 else 'have'} already faded."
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
        live = live.filter(
            ((pl.col("faded").mean() > 0.5) & (pl.len() >= _FEWEST_FOR_A_PATTERN)).over("scope")
        )
        where = f"Most has faded for {count(live['scope'].n_unique(), 'user')}"
    faded = live.filter("faded")
    if faded.is_empty():
        return
    message = (
        f"{where}: {faded.height:,} of {count(live.height, 'live memory')} ({faded.height / live.height:.0%})"
    )
    message += f", namely {_named(faded)}."
    longer = "the half-lives" if has_lifespans(plan.ranking) else "the time to live"
    mend = f"Lengthen {longer}, or turn fading off. No cap brings back a faded memory."
    if (live["access_count_origin"] == "absent").all():
        message += " Use is not recorded, so a memory in daily use fades like one that nobody needs."
        mend = f"Supply a usage log. {mend}"
    yield finding_of("mostly-faded", faded, message, mend)


def _duplicates(alike: pl.DataFrame, unit: Unit) -> Iterator[Finding]:
    groups = (
        alike.group_by("scope", "keeper", maintain_order=True)
        .agg("id", "row", pl.col("content").first(), wasted=pl.col("size").sum() - pl.col("size").first())
        .sort("wasted", descending=True, maintain_order=True)
    )
    for scope, _, ids, rows, content, wasted in groups.iter_rows():
        waste = room_taken(wasted, unit)
        message = f"{quote(content, 60)} is stored {len(ids):,} times, which wastes {waste}."
        mend = "Keep one copy, and retire the rest. Copies are not corroboration."
        yield Finding("duplicate", tuple(ids), message, mend, scope, tuple(rows))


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
        cite = _agree(summaries, "cites", "cite")
        message = f"{_named(summaries)} {cite} {sources} deleted or missing from the store."
        mend = "Export the sources too, or check what was derived from them: it cannot be re-derived."
        yield finding_of("missing-sources", summaries, message, mend)


def _ties(plan: Plan, live: pl.DataFrame) -> Iterator[Finding]:
    rivals = live.filter(~pl.col("pinned"), ~pl.col("faded")).select(
        "row", "scope", "id", "content", "status", "rank", "sort_key", "in_grace"
    )
    tied = rivals.filter((_STATUS == "kept").any().over("scope", "in_grace", "sort_key"))
    tied = tied.filter((_STATUS == "evicted").any().over("scope", "in_grace", "sort_key")).sort(
        "scope", "rank"
    )
    if tied.is_empty():
        return
    evicted, scopes = tied.filter(_STATUS == "evicted"), tied["scope"].n_unique()
    message = (
        f"{count(tied.height, 'memory')} tie across {cap_label(plan.cap, plan.ranking.policy.unit)}"
        f"{f' for {scopes:,} users' if scopes > 1 else ''}, so only date or id evicts {_named(evicted)}."
    )
    yield finding_of("tie", tied, message, "Raise the cap past the tie, or pin those that matter.")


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
_PROTECT = "If it is one, pin it, or protect it in the policy."


def suggested_safety_facts(plan: Plan, model: str) -> Iterator[Finding]:
    """The closest first."""
    embedder = load_embedder(model)
    lost = plan.memories.filter(pl.col("status").is_in(["evicted", "faded"])).filter(~is_safety_fact())
    cosines = vectors_of(lost["content"].to_list(), embedder) @ embedder.embed(_SAFETY_EXAMPLES).T
    likeness = (cosines.max(axis=1) - embedder.baseline) / (1 - embedder.baseline)
    close = (
        lost.with_columns(likeness=pl.Series(likeness))
        .filter(pl.col("likeness") >= _CLOSE)
        .sort("likeness", descending=True, maintain_order=True)
        .head(MOST_SUGGESTED)
    )
    for row, scope, id, content, status in close["row", "scope", "id", "content", "status"].iter_rows():
        message = f"The model suggests that {quote(content)}, which is {status}, is possibly a safety fact."
        yield Finding("safety-suggestion", (id,), message, _PROTECT, scope, (row,), sure=False)


@dataclass(frozen=True, repr=False)
class Health(Shown):
    """What is wrong with a store, most serious first."""

    findings: list[Finding]
    merge: str | None
    """What merging the duplicates would gain."""
    not_covered: str | None = None
    """A caution, if the checks do not know the store's script."""

    def by_kind(self) -> Iterator[tuple[str, str, list[Finding]]]:
        """Each kind that was found, with its title and its findings."""
        for kind, title in TITLES.items():
            if alike := [finding for finding in self.findings if finding.kind == kind]:
                yield kind, title, alike

    @property
    def sentence(self) -> str:
        if self.not_covered:
            return (
                f"{self._found() if self.findings else 'No findings, but no all-clear.'} {self.not_covered}"
            )
        return self._found()

    def _found(self) -> str:
        if not self.findings:
            return "No health check finds fault with this store."
        worst, *others = (title for _, title, _ in self.by_kind())
        if not others:
            return f"One thing to look at: {worst.lower()}."
        return f"{worst}, and {count(len(others), 'other thing')} to look at."

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        rows = [(finding.kind, finding.message, finding.mend) for finding in self.findings]
        return pl.DataFrame(rows, ["kind", "message", "mend"], orient="row")
