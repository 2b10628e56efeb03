"""What `ask`, `why` and `dossier` give."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.history.ask import Inquiry, search_of
from whyforget.history.dossier import STATES
from whyforget.history.fate import course
from whyforget.model.errors import InputError
from whyforget.model.notebook import Shown
from whyforget.model.text import count, join_and, quote
from whyforget.policy.explain import Explanation
from whyforget.present.reply import UNEXPLAINED, Reply, cause_label, reply_to
from whyforget.read.writing import write_file

MOST_CANDIDATES = 5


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

    def _json(self) -> dict[str, Any]:
        own = {name: part for name, part in vars(self).items() if name not in ("record", "cause_label")}
        return own | self.record


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Shown):
    """The answer to a complaint. Unless `match` is `sure` it has only `candidates`: no `id` or `status`."""

    inquiry: Inquiry
    head: str | None = None
    """Of the ledger."""
    search_notes: tuple[str, ...] = ()
    """Why meaning was not searched though asked for, or which model would suit the memories better."""

    _json_fields = ("match", "id", "status", "cause", "sentence", "found_by", "searched", "search_notes")

    @cached_property
    def reply(self) -> Reply:
        return reply_to(self.inquiry)

    @cached_property
    def why(self) -> Why | None:
        if (fate := self.inquiry.fate) is None:
            return None
        mark, is_hidden = fate.mark, self.inquiry.is_hidden
        unexplained = (UNEXPLAINED,) if is_hidden and not fate.is_marked else ()
        return Why(
            **vars(fate.explanation),
            record=fate.record,
            notes=(*fate.notes, *self.reply.cautions, *unexplained),
            cause_label=cause_label(fate),
            enforced=fate.is_enforced,
            enforced_at=mark["at"] if mark and fate.is_enforced else None,
            mark=mark["kind"] if mark else "hidden" if is_hidden else None,
        )

    def strictly(self, store: str) -> Why:
        """The sure match. Anything less is bad input, and the error says how to name the memory."""
        found, words = self.inquiry, self.inquiry.complaint.text
        if self.why:
            return self.why
        if found.trace:
            raise InputError(store, found.trace, "See `log` for the rest")
        if not found.candidates:
            mend = f"{found.audit.case.pruning_caution} Try fewer words, or see `plan` for ids"
            raise InputError(store, f"no memory has the id or the words {words!r}", mend.strip())
        several = len({row["scope"] for row in found.candidates}) > 1
        listed = "; ".join(
            f"{row['id']}{(' of user ' + row['scope']) * several} {quote(row['matched'], 50)}"
            for row in found.candidates[:8]
        )
        fits = f"fits {count(found.equally_good, 'memory')}" if found.equally_good else "fits only in part"
        mend = "Give one of these ids" + (", with `scope`" if several else "")
        raise InputError(store, f"{words!r} {fits}: {listed}", mend)

    @property
    def verdict(self) -> str | None:
        """Whether the user's later memories still say one that vanished or was deleted."""
        return self.inquiry.judged.verdict if self.inquiry.judged else None

    @property
    def match(self) -> str:
        return "sure" if self.inquiry.fate else "weak" if self.inquiry.candidates else "none"

    @property
    def found_by(self) -> str | None:
        """`words` or `meaning`: the search that found the first candidate."""
        return search_of(self.inquiry.candidates[0]) if self.inquiry.candidates else None

    @property
    def searched(self) -> tuple[str, ...]:
        return ("words", "meaning") if self.inquiry.by_meaning else ("words",)

    @property
    def search_sentence(self) -> str:
        if not self.inquiry.by_meaning:
            return "Only words were searched."
        return "Words and meaning were searched" + (f"; found by {self.found_by}." if self.found_by else ".")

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
        return self.reply.headline

    @property
    def candidates(self) -> list[dict[str, Any]]:
        """Best first, each with `scope`, `id` and the `content` that matched; if hybrid, `found_by` too."""
        return [
            {"scope": row["scope"], "id": row["id"], "content": row["matched"]}
            | ({"found_by": search_of(row)} if self.inquiry.by_meaning else {})
            for row in self.inquiry.candidates[:MOST_CANDIDATES]
        ]

    @property
    def is_unowned(self) -> bool:
        """The memory names no user, so it may be somebody else's."""
        return bool(self.inquiry.fate and self.inquiry.fate.memory["unowned"])

    @cached_property
    def course(self) -> pl.DataFrame:
        return course(self.inquiry.audit, self.inquiry.fate) if self.inquiry.fate else pl.DataFrame()

    def events(self, *, reasons: bool = True) -> pl.DataFrame:
        """What is known to have happened to the memory, oldest first."""
        rows = []
        for fact in self.inquiry.fate.facts if self.inquiry.fate else []:
            detail = f"{fact.detail} {fact.signed(reasons)}".strip()
            rows.append((fact.dates, fact.kind, fact.recorded_by or "nobody", detail))
        columns = dict.fromkeys(["When", "What", "Recorded by", "Detail"], pl.String)
        return pl.DataFrame(rows, columns, orient="row")

    def dossier(
        self, path: str | Path | None = None, *, reasons: bool = False, unowned_text: bool = False
    ) -> bytes:
        """One HTML page to hand to the user who asked, written to `path` if given.

        The ledger's `reasons` may quote other people, and so may the text of a memory that names no user.
        """
        from whyforget.present.report.dossier import dossier  # Plotly is slow to import

        page, case = dossier(self, reasons, unowned_text), self.inquiry.audit.case
        if path is not None:
            write_file(path, page, [] if case.ledger else [export.store.name for export in case.exports])
        return page

    def _json(self) -> dict[str, Any]:
        why, reply, judged = self.why, self.reply, self.inquiry.judged
        return super()._json() | {
            "verdict": self.verdict,
            "evidence": judged and judged.evidence,
            "scope": why and why.scope,
            "recorded_by": why and why.recorded_by,
            "enforced": bool(why and why.enforced),
            "enforced_at": why and why.enforced_at,
            "cautions": reply.cautions,
            "why": reply.why,
            "remedy": reply.remedy,
            "candidates": self.candidates,
        }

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
        return {state: self.memories.filter(state=state).height for state in STATES}

    @property
    def sentence(self) -> str:
        counts = join_and([f"{number:,} {state}" for state, number in self.counts.items() if number])
        whose = f"User {self.user}" if self.user else "This user"
        return f"{whose} has {count(self.memories.height, 'memory')}: {counts}."

    def html(self) -> bytes:
        """One page to hand to that user."""
        from whyforget.present.report.dossier import user_dossier  # Plotly is slow to import

        return user_dossier(self)

    def _json(self) -> dict[str, Any]:
        memories = self._table().to_dicts()
        return {"scope": self.user, "sentence": self.sentence, **self.counts, "memories": memories}

    def _table(self) -> pl.DataFrame:
        return self.memories.select("state", "id", "content", "status", "cause")
