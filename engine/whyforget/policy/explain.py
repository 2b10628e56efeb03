"""Why a memory has its status: the terms of its score, what it lost or won against, and the sentence."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import polars as pl

from whyforget.model.errors import no_memory
from whyforget.model.notebook import Shown
from whyforget.model.text import amount, cap_label, count, quote
from whyforget.model.times import day
from whyforget.policy import file_cut
from whyforget.policy.demand import evicted_at, kept_at
from whyforget.policy.plan import Plan, cut, fades_at
from whyforget.policy.remedies import Remedy, find_remedies, say_remedies
from whyforget.policy.scorer import TERM, Row

SMALLEST_SHOWN = 0.0005
_AS_RANKED = ("scope", "id", "content", "status", "tier", "rank", "salience", "strength")


@dataclass(frozen=True)
class Term:
    signal: str
    value: float
    label: str
    origin: str
    """`given`, `inferred` or `absent`. An absent signal adds nothing, but is not known to be zero."""
    evidence: str = ""


@dataclass(frozen=True)
class Line:
    """The strength that decided the memory's status."""

    kind: Literal["floor", "weakest survivor", "first evicted"]
    strength: float
    id: str | None = None
    content: str | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Explanation(Shown):
    """Why one memory has its status: a `sentence`, the `terms` of its score, and `remedies`."""

    scope: str
    id: str
    content: str
    status: str
    tier: str | None
    cause: Literal["simulated", "recorded", "unknown"]
    """`recorded` only where the source retired the memory, or the ledger holds a decision."""
    recorded_by: Literal["source", "whyforget"] | None
    rank: int | None
    salience: float
    strength: float
    terms: tuple[Term, ...]
    """They sum to `salience`."""
    decay: Term | None
    """From `salience` to `strength`."""
    line: Line | None
    tie_break: str | None
    """How a tie with the memory across the cut was settled, if there was one."""
    sentence: str
    fade_sentence: str | None
    """When it fades, for a memory that has yet to."""
    remedies: tuple[Remedy, ...]
    remedies_under: str = ""
    """The policy and cap that they were tried under, where the `sentence` or the view has another."""
    successor: str | None = None
    """The text of the memory that superseded it."""
    file: str | None = None
    file_line: int | None = None
    """Where it stands, under a policy that is an agent's own cut of a file."""

    @property
    def remedy_sentence(self) -> str:
        return say_remedies(self.remedies, "save it", self.remedies_under)

    def _headline(self) -> str:
        return f"{quote(self.content, 40)} {self.sentence}"

    def _table(self) -> pl.DataFrame:
        return pl.DataFrame([vars(term) for term in (*self.terms, self.decay) if term])


def explain(plan: Plan, id: str, scope: str | None = None) -> Explanation:
    """Why a memory is kept or forgotten. A store of several users needs the `scope`.

    >>> explain(cut(rank(load_store("priya")), 5), "m03").status
    'evicted'
    """
    ranking = plan.ranking.within(scope)
    plan = plan if ranking is plan.ranking else cut(ranking, plan.cap)
    memory = plan.with_status(ranking.memories.filter(id=id))
    if memory.is_empty():
        raise no_memory(ranking.store.name, id)
    in_file = ranking.cuts_a_file
    row = (file_cut.placed(memory) if in_file else memory).row(0, named=True)
    labels = ranking.scorer.word_terms(row, ranking.policy)
    decay = ranking.scorer.word_decay(row, ranking.policy)
    line = tie_break = successor = recorded_by = None
    if row["retired"]:
        if row["status"] == "superseded":
            newer = ranking.memories.filter(id=pl.lit(row["superseded_by"], pl.String))
            successor = next(newer.iter_rows(named=True), None)
        recorded_by = _recorded_by(plan, row)
        sentence = _retired_sentence(row, successor, recorded_by)
    elif in_file and not (row["pinned"] or row["in_grace"]):
        sentence = file_cut.sentence(ranking, plan.cap, row)
    else:
        rival = _across_the_cut(plan, row)
        line, tie_break = _line(plan, row, rival), _tie_break(row, rival)
        sentence = _live_sentence(plan, row, line) + _grace(plan, row)
    fades = memory.select(fades_at(ranking)).item() if ranking.fades and not row["faded"] else None
    return Explanation(
        **{name: row[name] for name in _AS_RANKED},
        cause="recorded" if recorded_by else "simulated",
        recorded_by=recorded_by,
        terms=tuple(Term(signal, row[TERM + signal], **vars(label)) for signal, label in labels.items()),
        decay=Term("decay", row["strength"] - row["salience"], **vars(decay)) if decay else None,
        line=line,
        tie_break=tie_break,
        sentence=sentence,
        fade_sentence=fades and f"Fades on {day(fades)} unless used.",
        remedies=tuple(find_remedies(plan, memory, row)),
        successor=successor["content"] if successor else None,
        file=row.get("file"),
        file_line=row.get("line"),
    )


def at_the_cut(plan: Plan) -> str | None:
    """The id of the memory most worth explaining in one scope: the last one evicted, else the next to go."""
    memories, rank = plan.ranking.memories, pl.col("rank")
    place = memories.select(
        pl.coalesce(
            pl.when(evicted_at(plan.cap)).then(rank).arg_min(),
            pl.when(kept_at(plan.cap)).then(rank).arg_max(),
            rank.arg_min(),
        )
    ).item()
    return None if place is None else str(memories["id"][place])


def _across_the_cut(plan: Plan, row: Row) -> Row | None:
    """The nearest unpinned memory on the other side of the cap, among the new or the old as it is."""
    if row["faded"] or row["pinned"]:
        return None
    memories = plan.ranking.memories
    rank = pl.when(~pl.col("pinned"), pl.col("in_grace") == row["in_grace"]).then("rank")
    nearest = (
        pl.when(kept_at(plan.cap)).then(rank).arg_max()
        if row["status"] == "evicted"
        else pl.when(evicted_at(plan.cap)).then(rank).arg_min()
    )
    place = memories.select(nearest).item()
    return None if place is None else memories.row(place, named=True)


def _line(plan: Plan, row: Row, rival: Row | None) -> Line | None:
    if rival is not None:
        theirs = rival["strength"], rival["id"], rival["content"]
        return Line("weakest survivor" if row["status"] == "evicted" else "first evicted", *theirs)
    floor = plan.ranking.fading.floor
    decided_by_floor = row["status"] != "evicted" and not (row["pinned"] or row["in_grace"])
    return Line("floor", floor) if floor and decided_by_floor else None


def _tie_break(row: Row, rival: Row | None) -> str | None:
    if rival is None:
        return None
    other = quote(rival["content"], 50)
    if rival["sort_key"] != row["sort_key"]:
        if row.get(TERM + "clamp") and row["strength"] == rival["strength"]:
            return f"It has the strength of {other}; their sums before the clamp decided it."
        if len(set(apart(row["strength"], rival["strength"]))) > 1:
            return None
        return f"Its strength differs from that of {other} by too little to show, but that decided it."
    return f"A tie-break decided it: it scores the same as {other}; {_tie_rule(row, rival)}."


def _tie_rule(row: Row, rival: Row) -> str:
    undated = [row["clock"], rival["clock"]].count(None)
    if row["clock"] != rival["clock"]:
        return "the one with a date stays" if undated else "the newer one stays"
    first, second = (quote(id, 40) for id in sorted((row["id"], rival["id"])))
    alike = "neither has a date" if undated else "they are equally old"
    return f"{alike}, so the id that sorts first as text stays: {first} before {second}"


def apart(first: float, second: float) -> tuple[str, str]:
    """Two strengths, with as many decimals as it takes to see that they differ, and that neither is 0."""
    decimals = next((places for places in range(3, 10) if f"{first:.{places}f}" != f"{second:.{places}f}"), 3)
    digits = next((n for n in range(2, 10) if f"{first:.{n}g}" != f"{second:.{n}g}"), 2)

    def shown(strength: float) -> str:
        return f"{strength:.{digits}g}" if 0 < strength < SMALLEST_SHOWN else f"{strength:.{decimals}f}"

    return shown(first), shown(second)


def _live_sentence(plan: Plan, row: Row, line: Line | None) -> str:
    unit = plan.ranking.policy.unit
    cap = cap_label(plan.cap, unit)
    strength, bound = apart(row["strength"], line.strength if line else -1)
    if row["pinned"]:
        how = "protected by the policy" if row["protected"] else "pinned"
        return f"Kept: it is {how}, so {'it never fades and ' * plan.ranking.fades}no cap evicts it."
    if row["status"] == "faded":
        under = f"its strength, {strength}, is under the floor of {bound}"
        under = under if line else plan.ranking.fading.reason
        return f"Faded: {under}. No cap brings it back, but it is still stored."
    ranks = f"it ranks {row['rank']:,}"
    if unit != "memories":
        ranks += f" and brings the total to {amount(row['filled'], unit)}"
    if row["status"] == "kept":
        lowest = cap_label(row["needs_cap"], unit)
        goes = f"It is evicted below {lowest}." if row["needs_cap"] > 1 else "No cap evicts it."
        return f"Kept: with strength {strength} {ranks}, within {cap}. {goes}"
    if line is not None:
        survivor = f"The weakest survivor has {bound}."
        return f"Evicted: with strength {strength} {ranks}, past {cap}. {survivor}"
    blocker = "it is larger than the cap" if row["size"] > plan.cap else "what ranks above it leaves no room"
    return f"Evicted: it ranks {row['rank']:,}, and at {cap} {blocker}."


def _grace(plan: Plan, row: Row) -> str:
    days = plan.ranking.policy.grace_days
    if row["in_grace"]:
        until = day(row["created_at"] + timedelta(days=days))
        spared = "does not fade, and " * plan.ranking.fades
        return f" It is new, so until {until} it has grace: it {spared}goes ahead of older memories."
    if row["status"] == "evicted" and (ahead := int(plan.ranking.memories["in_grace"].sum())):
        return f" Grace puts {count(ahead, 'new memory')} ahead of it."
    return ""


def _recorded_by(plan: Plan, row: Row) -> Literal["source", "whyforget"] | None:
    """Who retired it. A supersession that came as an event is the ledger's, not the source's."""
    if row["status"] != "superseded":
        return None if row["status"] == "future" else "source"
    store = plan.ranking.store
    events = store.events.filter(kind="supersede", scope=row["scope"], id=row["id"])
    is_ours = events.height and row["invalid_at"] != store.records["invalid_at"][row["row"]]
    return "whyforget" if is_ours else "source"


def _retired_sentence(row: Row, successor: Row | None, recorded_by: str | None) -> str:
    status = row["status"]
    if status == "future":
        return f"Not yet stored: it was created on {day(row['created_at'])}, after the as-of date."
    at = row[{"deleted": "deleted_at", "superseded": "invalid_at", "expired": "expires_at"}[status]]
    by = ""
    if successor:
        by, at = f" by {quote(successor['content'], 60)}", at or successor["created_at"]
    when = f"on {day(at)}" if at else "on a date that it does not give"
    keeper = "ledger" if recorded_by == "whyforget" else "source"
    return f"{status.capitalize()}{by}: the {keeper} records this {when}. No policy or cap decided it."
