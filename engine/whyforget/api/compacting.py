"""What summaries lose."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.caps.grading import Grading
from whyforget.compaction import lineage, loops
from whyforget.compaction.lineage import Lineage, StoredSummary, Trace
from whyforget.compaction.loops import Drift, Loop
from whyforget.compaction.summariser import SummariserRun, read_run
from whyforget.model.notebook import Shown
from whyforget.model.reading import Upload
from whyforget.read.files import File


@dataclass(frozen=True, eq=False, repr=False)
class Losses(Drift):
    """What repeated compaction holds, which claims it loses, and which questions break with them."""

    grading: Grading | None

    @cached_property
    def _broken(self) -> pl.DataFrame | None:
        applies = self.grading is not None and not self.grading.questions.is_empty()
        return loops.naive_breaks(self, self.grading if applies else None)

    @property
    def breaks_sentence(self) -> str:
        return loops.breaks_sentence(self, self._broken)

    @property
    def idempotence_sentence(self) -> str:
        return loops.idempotence_sentence(self)

    def lost(self, most: int | None = None) -> pl.DataFrame:
        """The claims that naive compaction loses, with each loop's round and the questions that break."""
        return loops.losses_by_round(self, self._broken, most)

    def lost_by(self, loop: Loop) -> pl.DataFrame:
        """The claims that `naive` or `rederived` loses, each with the round that it is `lost_in`."""
        return loops.lost_rounds(loop).drop_nulls("lost_in")

    def breaking_rounds(self, loop: Loop) -> pl.DataFrame:
        """The round that each question `breaks_in`. It has no rows without an exam."""
        return pl.DataFrame() if self.grading is None else loops.breaking_rounds(loop, self.grading)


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
