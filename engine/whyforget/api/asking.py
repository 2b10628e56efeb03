"""Why did you forget that? `why` and `ask` find the memory one way, and judge it by one rule."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from whyforget.history.case import Simulation
from whyforget.history.evidence import cause_label, facts_table, is_enforced
from whyforget.history.timeline import course
from whyforget.history.verdict import Found, search_of
from whyforget.history.wording import Wording, searched, word
from whyforget.model.notebook import Shown
from whyforget.model.record import Identity
from whyforget.model.text import count, join_and
from whyforget.policy.explain import Explanation
from whyforget.read.writing import write_file

if TYPE_CHECKING:
    pass


MOST_CANDIDATES = 5
_STATES = ("held", "hidden", "lost", "erased")
_UNEXPLAINED = "It is marked as hidden in the live store, and this workspace has no record of why."
_WAITING = "An earlier pass hid it. The cap now keeps it, but no sync has cleared its mark yet."


@dataclass(frozen=True, kw_only=True, repr=False)
class Why(Explanation):
    """An explanation, with what the ledger and the exports add to it."""

    record: dict[str, Any] = field(default_factory=dict)
    """Who decided, when, and under which cap and policy."""
    notes: tuple[str, ...] = ()
    cause_label: str = ""
    enforced: bool = False
    """The ledger's decision stands, and its mark was written to the live store."""
    enforced_at: datetime | None = None
    mark: str | None = None
    """The last that is known of its mark: `hidden`, `restored`, or `unmarked` by something else."""


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Shown):
    """The answer to a complaint. Unless `match` is `sure` it has only `candidates`: no `id` or `status`."""

    found: Found
    simulation: Simulation
    head: str | None
    marked: frozenset[Identity] = frozenset()
    """Those that are hidden, where the store is a live one."""
    search_notes: tuple[str, ...] = ()
    """Why meaning was not searched though asked for, or which model would suit the memories better."""

    @cached_property
    def wording(self) -> Wording:
        said, verdict = word(self.simulation.case, self.found, self.simulation.policy), self.found.verdict
        if (
            verdict
            and verdict.loss is None
            and (verdict.memory["scope"], verdict.memory["id"]) in self.marked
        ):
            if verdict.mark and verdict.mark["kind"] == "hidden":
                remedy = "Run a sync, or restore it."
                return replace(said, headline="Hidden in the live store.", why=_WAITING, remedy=remedy)
            remedy = "Name the workspace of the sync that hid it, or restore it."
            return replace(said, headline="Hidden in the live store.", why=_UNEXPLAINED, remedy=remedy)
        return said

    @cached_property
    def why(self) -> Why | None:
        if (verdict := self.found.verdict) is None:
            return None
        notes = (*verdict.notes, *self.wording.cautions)
        found, mark = verdict.explanation, verdict.mark
        enforced, is_marked = is_enforced(found, mark), (found.scope, found.id) in self.marked
        if is_marked and not (mark and mark["kind"] == "hidden"):
            notes += (_UNEXPLAINED,)
        return Why(
            **vars(found),
            record=verdict.record,
            notes=notes,
            cause_label=cause_label(found, mark),
            enforced=enforced,
            enforced_at=mark["at"] if mark and enforced else None,
            mark=mark["kind"] if mark else "hidden" if is_marked else None,
        )

    @property
    def match(self) -> str:
        return self.found.match

    @property
    def found_by(self) -> str | None:
        """`words` or `meaning`: the search that found the first candidate."""
        return self.found.found_by

    @property
    def searched(self) -> tuple[str, ...]:
        return ("words", "meaning") if self.found.by_meaning else ("words",)

    @property
    def search_sentence(self) -> str:
        return searched(self.found)

    @property
    def id(self) -> str | None:
        return self.why.id if self.why else None

    @property
    def status(self) -> str | None:
        return self.why.status if self.why else None

    @property
    def cause(self) -> str:
        return self.why.cause if self.why else "unknown"

    @property
    def sentence(self) -> str:
        return self.wording.headline

    @property
    def candidates(self) -> list[dict[str, Any]]:
        """Best first, each with `scope`, `id` and the `content` that matched; if hybrid, `found_by` too."""
        best = self.found.candidates[:MOST_CANDIDATES]
        return [
            {"scope": row["scope"], "id": row["id"], "content": row["matched"]}
            | ({"found_by": search_of(row)} if self.found.by_meaning else {})
            for row in best
        ]

    @property
    def is_unowned(self) -> bool:
        """The memory names no user, so it may be somebody else's."""
        return bool(self.found.verdict and self.found.verdict.memory["unowned"])

    @cached_property
    def course(self) -> pl.DataFrame:
        return course(self.simulation, self.found.verdict) if self.found.verdict else pl.DataFrame()

    def events(self, *, reasons: bool = True) -> pl.DataFrame:
        """What is known to have happened to the memory, oldest first."""
        return facts_table(self.found.verdict.facts if self.found.verdict else [], reasons=reasons)

    def dossier(
        self, path: str | Path | None = None, *, reasons: bool = False, unowned_text: bool = False
    ) -> bytes:
        """One HTML page to hand to the user who asked, written to `path` if given.

        The ledger's `reasons` may quote other people, and so may the text of a memory that names no user.
        """
        from whyforget.present.report.dossier import dossier  # Plotly is slow to import

        events, case = self.events(reasons=reasons), self.simulation.case
        page = dossier(case, self.found, self.wording, events, self.course, self.head, unowned_text)
        if path is not None:
            write_file(path, page, [] if case.ledger else [export.store.name for export in case.exports])
        return page

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.events() if self.why else pl.DataFrame(self.candidates)


@dataclass(frozen=True, eq=False, repr=False)
class Dossier(Shown):
    """All that is held of one user, and no other user's text."""

    user: str
    memories: pl.DataFrame
    """Each with its `state`: `held`, `hidden`, `lost` or `erased`."""
    questions: pl.DataFrame
    basis: str
    head: str | None

    @property
    def counts(self) -> dict[str, int]:
        return {state: self.memories.filter(state=state).height for state in _STATES}

    @property
    def sentence(self) -> str:
        counts = join_and([f"{number:,} {state}" for state, number in self.counts.items() if number])
        whose = f"User {self.user}" if self.user else "This user"
        return f"{whose} has {count(self.memories.height, 'memory')}: {counts}."

    def html(self) -> bytes:
        """One page to hand to that user."""
        from whyforget.present.report.dossier import user_dossier  # Plotly is slow to import

        return user_dossier(self.user, self.sentence, self.memories, self.questions, self.basis, self.head)

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.memories.select("state", "id", "content", "status", "cause")
