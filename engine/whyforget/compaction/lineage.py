"""The store's own summaries: what each rests on, and what it no longer says."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import polars as pl

from whyforget.claims.judge import Judge, judged_by
from whyforget.claims.verdicts import Judged, outcome
from whyforget.model.errors import InputError
from whyforget.model.notebook import Shown
from whyforget.model.record import Identity
from whyforget.model.store import Store
from whyforget.model.text import count, join_and, quote
from whyforget.policy.ranking import Ranking
from whyforget.read.registry import traits_in

# A rolling summary repeats all earlier lineage, so comparing every one grows with the square of the chain.
MOST_BRANCHES = 200_000
_FEWEST_FOR_A_PATTERN = 3
_CITES = pl.col("derived_from").list.len() > 0


def _cites_outside(store: Store) -> bool:
    """Judged on the whole store, so that the answer is the same for every scope and date."""
    if traits_in(store.format)[0].cites_outside:
        return True
    citing = store.records.select("scope", "derived_from").filter(_CITES)
    if citing.height < _FEWEST_FOR_A_PATTERN or 2 * citing.height <= store.records.height:
        return False
    # Most memories cite. If none cites a memory, these ids are of something else.
    cited = citing.select("scope", id="derived_from").explode("id")
    return cited.join(store.records.select("scope", "id"), on=["scope", "id"], how="semi").is_empty()


def citations(ranking: Ranking) -> pl.DataFrame:
    """A row for each source of each summary, in file order.

    `row`, `scope`, `id` and `live` are the summary's. Its `source` is `missing` if deleted or absent.
    """
    retired = pl.col("retired")
    cited = (
        ranking.memories.select("row", "scope", "id", "derived_from", "retired")
        .filter(_CITES, retired.ne_missing("deleted"))
        .select("row", "scope", "id", live=retired.is_null(), source="derived_from")
        .explode("source")
        .drop_nulls("source")
        .unique(["row", "source"], maintain_order=True)
    )
    sources = ranking.memories.select("scope", source="id", deleted=retired.eq_missing("deleted"))
    cited = cited.join(sources, on=["scope", "source"], how="left", maintain_order="left")
    if _cites_outside(ranking.store):
        cited = cited.drop_nulls("deleted")
    return cited.with_columns(missing=pl.col("deleted").fill_null(True)).drop("deleted")


def scopes_with_summaries(ranking: Ranking) -> list[str]:
    return citations(ranking).filter("live")["scope"].unique(maintain_order=True).to_list()


@dataclass(frozen=True)
class StoredSummary:
    """A live memory that is derived from others."""

    scope: str
    id: str
    content: str
    sources: tuple[str, ...]
    depth: int | None
    """Its longest chain of summarising: 2 is a summary of a summary. None if the chain meets a cycle."""
    in_cycle: bool
    missing_sources: bool
    """At any depth."""

    @property
    def flags(self) -> list[str]:
        found = {
            "in a cycle": self.in_cycle,
            "rests on a cycle": self.depth is None and not self.in_cycle,
            f"summary of a summary, depth {self.depth or 0:,}": (self.depth or 0) > 1,
            "missing sources": self.missing_sources,
        }
        return [flag for flag, holds in found.items() if holds]


@dataclass(frozen=True)
class Branch:
    """A line of a summary's tree."""

    level: int
    id: str
    content: str | None
    """None for a missing source."""
    repeated: bool
    """It stands higher up too, with its sources."""


@dataclass(frozen=True)
class Trace:
    """A summary beside its original sources."""

    summary: StoredSummary
    tree: list[Branch]
    originals: dict[str, Judged]
    """By id."""
    invented: list[str]
    """Empty where a source is missing, since that one may have said it."""

    @property
    def missing(self) -> list[str]:
        return [branch.id for branch in self.tree if branch.content is None and not branch.repeated]

    @property
    def omitted(self) -> list[str]:
        return [id for id, one in self.originals.items() if one.verdict not in ("kept", "unsure")]

    @property
    def sentence(self) -> str:
        if not self.originals:
            return "No original source is left to compare it with."
        verdicts = [one.verdict for one in self.originals.values()]
        return f"It has {outcome(verdicts, self.invented, 'original source')}."

    def label(self, branch: Branch) -> str:
        if branch.content is None:
            return "missing"
        if branch.repeated:
            return "see above"
        return self.originals[branch.id].verdict if branch.id in self.originals else "summary"


class Lineage(Shown):
    """The store's own summaries, and what each rests on. Nothing recurses, since chains can be long."""

    def __init__(self, ranking: Ranking, judge: Judge) -> None:
        cited = citations(ranking).filter(pl.col("live").any().over("scope"))
        cited = cited.sort(pl.col("row").min().over("scope"), maintain_order=True)
        present = cited.filter(~pl.col("missing")).select("scope", id="source")
        named = pl.concat([cited["scope", "id"], present])
        texts = ranking.memories["scope", "id", "content"].join(named, ["scope", "id"], "semi")
        self.judge, self.caveat = judge, judged_by(judge.name)
        self.texts = {(scope, id): content for scope, id, content in texts.iter_rows()}
        """Of every summary, and of every source that is not missing."""
        self._live = dict.fromkeys(cited.filter("live")["scope", "id"].iter_rows())
        self._sources: dict[Identity, list[Identity]] = {}  # of retired summaries too
        self._cited_by: dict[Identity, list[Identity]] = {}
        self._traces: dict[StoredSummary, Trace] = {}
        for scope, id, source in cited["scope", "id", "source"].iter_rows():
            self._sources.setdefault((scope, id), []).append((scope, source))
            self._cited_by.setdefault((scope, source), []).append((scope, id))

    @cached_property
    def _depths(self) -> dict[Identity, int]:
        """Whatever meets a cycle is left out."""
        order = TopologicalSorter(self._sources)
        with suppress(CycleError):  # The sorter still gives all that no cycle blocks.
            order.prepare()
        depths: dict[Identity, int] = {}
        while ready := order.get_ready():
            for each in ready:
                depths[each] = 1 + max((depths[source] for source in self._sources.get(each, ())), default=-1)
            order.done(*ready)
        return depths

    @cached_property
    def cycles(self) -> list[dict[str, Any]]:
        """The `scope` and `ids` of each group of memories that are derived from one another."""
        unordered = [each for each in self._sources if each not in self._depths]
        blocked = {each: n for n, each in enumerate(unordered)}
        if not blocked:
            return []
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        links = [(n, blocked[s]) for each, n in blocked.items() for s in self._sources[each] if s in blocked]
        graph = coo_array(([1] * len(links), tuple(zip(*links, strict=True))), (len(blocked), len(blocked)))
        groups = defaultdict(list)
        for each, group in zip(blocked, connected_components(graph, connection="strong")[1], strict=True):
            groups[group].append(each)
        rings = (ring for ring in groups.values() if len(ring) > 1 or ring[0] in self._sources[ring[0]])
        return [{"scope": ring[0][0], "ids": [id for _, id in ring]} for ring in rings]

    def resting_on(self, memories: Iterable[Identity]) -> set[Identity]:
        """The summaries that rest on any of them, at any depth."""
        reached: set[Identity] = set()
        waiting = list(memories)
        while waiting:
            new = set(self._cited_by.get(waiting.pop(), ())) - reached
            reached |= new
            waiting += new
        return reached

    @cached_property
    def summaries(self) -> list[StoredSummary]:
        """Those that meet a cycle first, then the deepest."""
        cyclic = {(cycle["scope"], id) for cycle in self.cycles for id in cycle["ids"]}
        broken, found = self.resting_on(self._cited_by.keys() - self.texts.keys()), []
        for scope, id in sorted(self._live, key=lambda each: -self._depths.get(each, math.inf)):
            each = scope, id
            sources, depth = tuple(source for _, source in self._sources[each]), self._depths.get(each)
            found.append(
                StoredSummary(scope, id, self.texts[each], sources, depth, each in cyclic, each in broken)
            )
        return found

    @property
    def cited(self) -> list[str]:
        """The ids of the memories that some summary cites."""
        return [id for scope, id in self._cited_by if (scope, id) in self.texts]

    def _tree(self, root: Identity) -> Iterator[Branch]:
        seen: set[Identity] = set()
        waiting = [(0, root)]
        while waiting:
            level, each = waiting.pop()
            yield Branch(level, each[1], self.texts.get(each), each in seen)
            if each not in seen:
                seen.add(each)
                waiting += [(level + 1, source) for source in reversed(self._sources.get(each, []))]

    def trace(self, summary: StoredSummary) -> Trace:
        if summary not in self._traces:
            tree = list(self._tree((summary.scope, summary.id)))
            leaves = (branch for branch in tree if (summary.scope, branch.id) not in self._sources)
            originals = {leaf.id: leaf.content for leaf in leaves if leaf.content is not None}
            texts = list(originals.values())
            judged = dict(zip(originals, self.judge.judge(texts, summary.content), strict=True))
            is_whole = texts and not summary.missing_sources
            invented = self.judge.invented(summary.content, texts) if is_whole else []
            self._traces[summary] = Trace(summary, tree, judged, invented)
        return self._traces[summary]

    @property
    def sentence(self) -> str:
        if not self.summaries:
            return "No live memory is a summary of other memories."
        found, total = [], count(len(self.summaries), "summary")
        if depths := [each.depth for each in self.summaries if each.depth and each.depth > 1]:
            nested = count(len(depths), "is a summary of a summary", "are summaries of summaries")
            found.append(f"{nested} (depth {'up to ' * (len(set(depths)) > 1)}{max(depths):,})")
        if broken := sum(each.missing_sources for each in self.summaries):
            found.append(f"{count(broken, 'has', 'have')} missing sources")
        if cyclic := sum(each.depth is None for each in self.summaries):
            found.append(f"{count(cyclic, 'rests', 'rest')} on a cycle")
        if found:
            return f"Of {total}, {join_and(found)}."
        return f"{total}, made straight from original sources that are all in the store."

    def _json(self) -> dict[str, Any]:
        rows, branches = [], 0
        for summary in self.summaries:
            rows.append(row := vars(summary) | dict.fromkeys(("originals", "omitted", "missing", "invented")))
            if branches < MOST_BRANCHES:
                trace = self.trace(summary)
                branches += len(trace.tree)
                row["originals"] = [
                    {"id": id, "claim": one.text, "verdict": one.verdict, "sentence": one.evidence}
                    | {"survived": one.verdict == "kept"}
                    for id, one in trace.originals.items()
                ]
                row |= {"omitted": trace.omitted, "missing": trace.missing, "invented": trace.invented}
        return {"cycles": self.cycles, "summaries": rows, "method": self.caveat}

    def _table(self) -> pl.DataFrame:
        rows = [(one.scope, one.id, one.depth, one.content) for one in self.summaries]
        return pl.DataFrame(rows, {"scope": str, "id": str, "depth": int, "content": str}, orient="row")


def without_sources(ranking: Ranking, ids: Sequence[str]) -> tuple[str, list[StoredSummary]]:
    """The summaries of one scope that could not be re-derived without these memories, after a sentence."""
    ranking, ids = ranking.within(None), list(dict.fromkeys(ids))
    if unknown := set(ids) - set(ranking.memories["id"]):
        problem = f"this user has no memory with the id {quote(min(unknown), 60)}"
        raise InputError(ranking.store.name, problem, "List the ids with whyforget plan")
    lineage, removed = Lineage(ranking, Judge()), {(str(ranking.scope), id) for id in ids}
    resting = lineage.resting_on(removed) - removed
    lost = [each for each in lineage.summaries if (each.scope, each.id) in resting]
    named = join_and([quote(id, 40) for id in ids]) if len(ids) <= 3 else count(len(ids), "memory")
    if not lost:
        return f"Without {named}, no remaining summary loses a source.", lost
    return f"Without {named}, {count(len(lost), 'summary')} could no longer be re-derived.", lost
