"""What summaries lose."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.api.loading import load_store
from whyforget.api.memo import for_every_policy, remembered
from whyforget.api.setting import Setting
from whyforget.compaction import lineage, losses
from whyforget.compaction.lineage import Lineage, StoredSummary, Trace
from whyforget.compaction.loops import DROP_RULES, Drift, Loop, drift
from whyforget.compaction.program import TIMEOUT
from whyforget.compaction.saved_run import SummariserRun, read_run
from whyforget.compaction.summariser import summariser_drift
from whyforget.compaction.summary import Summary, rederive, summarise, worth_sentence
from whyforget.exam.grading import Grading
from whyforget.formats.text.file import File
from whyforget.model.notebook import Shown
from whyforget.model.progress import Progress
from whyforget.model.reading import Upload


@dataclass(frozen=True, eq=False, repr=False)
class Losses(Drift):
    """What repeated compaction holds, which claims it loses, and which questions break with them."""

    grading: Grading | None

    @cached_property
    def _broken(self) -> pl.DataFrame | None:
        applies = self.grading is not None and not self.grading.questions.is_empty()
        return losses.naive_breaks(self, self.grading if applies else None)

    @property
    def breaks_sentence(self) -> str:
        return losses.breaks_sentence(self, self._broken)

    @property
    def idempotence_sentence(self) -> str:
        return losses.idempotence_sentence(self)

    def lost(self, most: int | None = None) -> pl.DataFrame:
        """The claims that naive compaction loses, with each loop's round and the questions that break."""
        return losses.losses_by_round(self, self._broken, most)

    def lost_by(self, loop: Loop) -> pl.DataFrame:
        """The claims that `naive` or `rederived` loses, each with the round that it is `lost_in`."""
        return losses.lost_rounds(loop).drop_nulls("lost_in")

    def breaking_rounds(self, loop: Loop) -> pl.DataFrame:
        """The round that each question `breaks_in`. It has no rows without an exam."""
        return pl.DataFrame() if self.grading is None else losses.breaking_rounds(loop, self.grading)


@dataclass(frozen=True, eq=False, repr=False)
class Summaries(Shown):
    """The store's own summaries, and what each rests on."""

    by_scope: dict[str, Lineage]

    caveat = lineage.ESTIMATE

    @cached_property
    def summaries(self) -> list[StoredSummary]:
        """Those that meet a cycle first, then the deepest."""
        found = (one for scope in self.by_scope.values() for one in scope.summaries)
        return sorted(found, key=lineage.deepest_first)

    @property
    def sentence(self) -> str:
        return lineage.headline(self.summaries)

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
        return self.by_scope[scope].compare(self._by_id[scope, id])

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        rows = [(one.scope, one.id, one.depth, one.content) for one in self.summaries]
        return pl.DataFrame(rows, {"scope": str, "id": str, "depth": int, "content": str}, orient="row")


def open_summariser_run(file: str | Path | Upload) -> SummariserRun:
    """A result that the `drift` command saved. Its command is never run."""
    return read_run(File.read(file))


class Compacting(Setting):
    drop_rules = tuple(DROP_RULES)

    @remembered
    def drift(self, *, keep: float = 0.7, rounds: int = 4, drop: str = "tail") -> Losses:
        """Compact one scope for some `rounds`, each of which keeps the share `keep` by the rule `drop`.

        >>> Study.open("sample:priya").drift(keep=0.5, rounds=2).naive.claims
        [26, 13, 6]
        """
        one = self.within_one_scope()
        loops = drift(one.ranking, keep=keep, rounds=rounds, drop=drop)
        return Losses(keep, drop, loops.naive, loops.rederived, None if one.exam is None else one.graded())

    def summariser_drift(
        self, command: str, *, rounds: int = 4, timeout: float = TIMEOUT, progress: Progress | None = None
    ) -> SummariserRun:
        """`drift` through a program that reads text and prints a summary, in `timeout` seconds a run."""
        one = self.within_one_scope()
        grading = None if one.exam is None else one.graded()
        return summariser_drift(
            one.ranking, command, grading=grading, rounds=rounds, timeout=timeout, progress=progress
        )

    def compare_drop_rules(self, keep: float = 0.7) -> tuple[str, list[losses.End]]:
        """What one round costs under each drop rule, with a sentence on them all."""
        ends = losses.compare_ends(self.ranking, self.grading, keep)
        return losses.ends_sentence(ends), ends

    def summary(self, *, keep: float = 0.7, drop: str = "tail", evicted_only: bool = False) -> Summary:
        """One round over a scope's live memories, or those that the cap evicts. It can be re-derived."""
        return summarise(self.plan(), keep=keep, drop=drop, evicted_only=evicted_only)

    def summary_worth(
        self, *, keep: float = 0.7, drop: str = "tail", evicted_only: bool = True
    ) -> tuple[str, str]:
        """Whether compaction is worth its loss at the cap, and what the summary would do."""
        return worth_sentence(self.plan(), self.grading, keep=keep, drop=drop, evicted_only=evicted_only)

    def rederives(self, file: str | Path) -> bool:
        """Whether every summary saved in the file comes out the same from this store."""
        saved = load_store(file).records.to_dicts()
        return all(rederive(summary, self.ranking) == summary["content"] for summary in saved)

    @for_every_policy
    def lineage(self) -> Summaries:
        """The store's own summaries, traced to their sources."""
        return Summaries(lineage.lineages(self.ranking))

    @for_every_policy
    def scopes_with_summaries(self) -> list[str]:
        """Quicker than `lineage`, on a store of many users."""
        return lineage.scopes_with_summaries(self.ranking)

    def without_sources(self, ids: Sequence[str]) -> tuple[str, list[StoredSummary]]:
        """The summaries that could not be re-derived if these memories were gone, after a sentence."""
        lost = lineage.not_rederivable(self.ranking, self.scope, ids)
        return lineage.what_if_sentence(ids, lost), lost
