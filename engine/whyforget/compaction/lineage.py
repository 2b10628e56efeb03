"""The store's own summaries: what each rests on, and what it no longer says."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import polars as pl

from whyforget.claims.judge import Judge, Judged, judge_named
from whyforget.compaction.tally import judged_by, tally
from whyforget.model.errors import InputError
from whyforget.model.notebook import Shown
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
        return f"It has {tally(verdicts, self.invented, 'original source')}."

    def label(self, branch: Branch) -> str:
        if branch.content is None:
            return "missing"
        if branch.repeated:
            return "see above"
        if branch.id not in self.originals:
            return "summary"
        return self.originals[branch.id].verdict


def _reached(starts: Iterable[str], links: Mapping[str, Sequence[str]]) -> set[str]:
    """All that is one or more links away."""
    reached: set[str] = set()
    waiting = list(starts)
    while waiting:
        new = set(links.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached


@dataclass(frozen=True, eq=False)
class Lineage:
    """One scope's `derived_from`, as a graph. Nothing recurses, since rolling summaries make long chains."""

    scope: str
    sources: dict[str, list[str]]
    """Of retired summaries too, which a live one may rest on."""
    texts: dict[str, str]
    """Of every summary, and of every source that is not missing."""
    live: list[str]

    @cached_property
    def _cited_by(self) -> dict[str, list[str]]:
        cited_by = defaultdict(list)
        for id, sources in self.sources.items():
            for source in sources:
                cited_by[source].append(id)
        return dict(cited_by)

    @cached_property
    def _depths(self) -> dict[str, int]:
        """Whatever meets a cycle is left out."""
        order = TopologicalSorter(self.sources)
        with suppress(CycleError):  # The sorter still gives all that no cycle blocks.
            order.prepare()
        depths: dict[str, int] = {}
        while ready := order.get_ready():
            for id in ready:
                depths[id] = 1 + max((depths[source] for source in self.sources.get(id, ())), default=-1)
            order.done(*ready)
        return depths

    @cached_property
    def cycles(self) -> list[list[str]]:
        """Each group of memories that are derived from one another."""
        blocked = {id: n for n, id in enumerate(id for id in self.sources if id not in self._depths)}
        if not blocked:
            return []
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        links = [(n, blocked[s]) for id, n in blocked.items() for s in self.sources[id] if s in blocked]
        graph = coo_array(([1] * len(links), tuple(zip(*links, strict=True))), (len(blocked), len(blocked)))
        groups = defaultdict(list)
        for id, group in zip(blocked, connected_components(graph, connection="strong")[1], strict=True):
            groups[group].append(id)
        return [ids for ids in groups.values() if len(ids) > 1 or ids[0] in self.sources[ids[0]]]

    @cached_property
    def summaries(self) -> list[StoredSummary]:
        """Those that meet a cycle first, then the deepest."""
        cyclic = {id for cycle in self.cycles for id in cycle}
        broken = _reached(self._cited_by.keys() - self.texts.keys(), self._cited_by)
        found = [
            StoredSummary(
                self.scope,
                id,
                self.texts[id],
                tuple(self.sources[id]),
                self._depths.get(id),
                id in cyclic,
                id in broken,
            )
            for id in self.live
        ]
        return sorted(found, key=deepest_first)

    @property
    def cited(self) -> list[str]:
        """The memories that some summary cites."""
        return [id for id in self._cited_by if id in self.texts]

    def tree(self, id: str) -> Iterator[Branch]:
        seen: set[str] = set()
        waiting = [(0, id)]
        while waiting:
            level, id = waiting.pop()
            yield Branch(level, id, self.texts.get(id), id in seen)
            if id not in seen:
                seen.add(id)
                waiting += [(level + 1, source) for source in reversed(self.sources.get(id, []))]

    def compare(self, summary: StoredSummary, judge: Judge | None = None) -> Trace:
        judge = judge or judge_named(None)
        tree = list(self.tree(summary.id))
        originals = {b.id: b.content for b in tree if b.content is not None and b.id not in self.sources}
        texts = list(originals.values())
        judged = dict(zip(originals, judge.judge(texts, summary.content), strict=True))
        is_whole = texts and not summary.missing_sources
        return Trace(summary, tree, judged, judge.invented(summary.content, texts) if is_whole else [])

    def not_rederivable(self, removed_ids: Iterable[str]) -> list[StoredSummary]:
        """The remaining summaries that rest, at any depth, on a removed memory."""
        removed = set(removed_ids)
        resting = _reached(removed, self._cited_by) - removed
        return [summary for summary in self.summaries if summary.id in resting]


def deepest_first(summary: StoredSummary) -> tuple[bool, int]:
    return summary.depth is not None, -(summary.depth or 0)


def lineages(ranking: Ranking) -> dict[str, Lineage]:
    """For each scope that has a summary."""
    cited = citations(ranking).filter(pl.col("live").any().over("scope"))
    named = pl.concat(
        [cited.select("scope", "id"), cited.filter(~pl.col("missing")).select("scope", id="source")]
    )
    texts = ranking.memories.select("scope", "id", "content").join(named, on=["scope", "id"], how="semi")
    found = {scope: Lineage(scope, {}, {}, []) for scope in cited["scope"].unique(maintain_order=True)}
    for scope, id, content in texts.iter_rows():
        found[scope].texts[id] = content
    summaries = cited.group_by("scope", "id", "live", maintain_order=True).agg("source")
    for scope, id, live, sources in summaries.iter_rows():
        found[scope].sources[id] = sources
        if live:
            found[scope].live.append(id)
    return found


def lineage(ranking: Ranking, scope: str | None = None) -> Lineage:
    ranking = ranking.within(scope)
    return next(iter(lineages(ranking).values()), Lineage(ranking.scope or "", {}, {}, []))


def not_rederivable(ranking: Ranking, scope: str | None, removed_ids: Iterable[str]) -> list[StoredSummary]:
    """The summaries that could no longer be re-derived from their originals. Nothing is removed."""
    ranking, removed = ranking.within(scope), set(removed_ids)
    if unknown := sorted(removed - set(ranking.memories["id"])):
        problem = f"this user has no memory with the id {quote(unknown[0], 60)}"
        raise InputError(ranking.store.name, problem, "List the ids with whyforget plan")
    return lineage(ranking).not_rederivable(removed)


def headline(summaries: Sequence[StoredSummary]) -> str:
    if not summaries:
        return "No live memory is a summary of other memories."
    depths = [summary.depth for summary in summaries if summary.depth and summary.depth > 1]
    broken = sum(summary.missing_sources for summary in summaries)
    cyclic = sum(summary.depth is None for summary in summaries)
    nested = count(len(depths), "is a summary of a summary", "are summaries of summaries")
    findings = [
        depths and f"{nested} (depth {'up to ' * (len(set(depths)) > 1)}{max(depths):,})",
        broken and f"{count(broken, 'has', 'have')} missing sources",
        cyclic and f"{count(cyclic, 'rests', 'rest')} on a cycle",
    ]
    total = count(len(summaries), "summary")
    if found := [finding for finding in findings if isinstance(finding, str)]:
        return f"Of {total}, {join_and(found)}."
    return f"{total}, made straight from original sources that are all in the store."


def what_if_sentence(removed_ids: Sequence[str], lost: Sequence[StoredSummary]) -> str:
    ids = [quote(id, 40) for id in dict.fromkeys(removed_ids)]
    removed = join_and(ids) if len(ids) <= 3 else count(len(ids), "memory")
    if not lost:
        return f"Without {removed}, no remaining summary loses a source."
    return f"Without {removed}, {count(len(lost), 'summary')} could no longer be re-derived."


@dataclass(frozen=True, eq=False, repr=False)
class Summaries(Shown):
    """The store's own summaries, and what each rests on."""

    by_scope: dict[str, Lineage]
    judge: Judge

    @property
    def caveat(self) -> str:
        return judged_by(self.judge.name)

    @cached_property
    def summaries(self) -> list[StoredSummary]:
        """Those that meet a cycle first, then the deepest."""
        found = (one for scope in self.by_scope.values() for one in scope.summaries)
        return sorted(found, key=deepest_first)

    @property
    def sentence(self) -> str:
        return headline(self.summaries)

    @property
    def cycles(self) -> list[dict[str, Any]]:
        return [{"scope": scope, "ids": ids} for scope, one in self.by_scope.items() for ids in one.cycles]

    @property
    def only(self) -> Lineage:
        """The graph of a study of one scope."""
        (only,) = self.by_scope.values()
        return only

    @cached_property
    def _by_id(self) -> dict[tuple[str, str], StoredSummary]:
        return {(one.scope, one.id): one for one in self.summaries}

    def trace(self, scope: str, id: str) -> Trace:
        """A summary beside its original sources."""
        if (scope, id) not in self._traces:
            self._traces[scope, id] = self.by_scope[scope].compare(self._by_id[scope, id], self.judge)
        return self._traces[scope, id]

    @cached_property
    def _traces(self) -> dict[tuple[str, str], Trace]:
        return {}

    _json_fields = ("cycles",)

    def _json(self) -> dict[str, Any]:
        rows, branches = [], 0
        for summary in self.summaries:
            row = asdict(summary) | dict.fromkeys(("originals", "omitted", "missing", "invented"))
            if branches < MOST_BRANCHES:
                compared = self.trace(summary.scope, summary.id)
                branches += len(compared.tree)
                row["originals"] = [
                    {"id": id, "claim": one.text, "verdict": one.verdict, "sentence": one.evidence}
                    | {"survived": one.verdict == "kept"}
                    for id, one in compared.originals.items()
                ]
                row |= {name: getattr(compared, name) for name in ("omitted", "missing", "invented")}
            rows.append(row)
        return super()._json() | {"summaries": rows, "method": self.caveat}

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        rows = [(one.scope, one.id, one.depth, one.content) for one in self.summaries]
        return pl.DataFrame(rows, {"scope": str, "id": str, "depth": int, "content": str}, orient="row")
