"""Why did you forget that? `why` and `ask` find the memory one way, and judge it by one rule."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from whyforget.analysis.exports import Export
from whyforget.api.auditing import Auditing
from whyforget.api.loading import with_signals
from whyforget.api.meaning import suggested_model
from whyforget.api.memo import remembered
from whyforget.audit.inquiry import pruned
from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.complaint import Complaint, Period, names_dates, read_complaint
from whyforget.audit.inquiry.evidence import facts_table
from whyforget.audit.inquiry.inquire import Found, as_typed, inquire, search_of
from whyforget.audit.inquiry.recorded import cause_label, is_enforced
from whyforget.audit.inquiry.search import pool_of
from whyforget.audit.inquiry.simulation import Simulation
from whyforget.audit.inquiry.timeline import course, standing
from whyforget.audit.inquiry.wording import Wording, searched, word
from whyforget.formats.saving import write_file
from whyforget.model.errors import InputError, NoModelError, choose_from
from whyforget.model.marks import MARKS
from whyforget.model.notebook import Shown
from whyforget.model.progress import Progress
from whyforget.model.record import IDENTITY, TIME, Identity
from whyforget.model.store import Store
from whyforget.model.text import count, join_and, quote
from whyforget.model.times import parse_as_of
from whyforget.policy.explain import Explanation
from whyforget.policy.plan import LIVE_STATUSES, Plan
from whyforget.policy.registry import SCORERS
from whyforget.policy.remedies import Remedy

if TYPE_CHECKING:
    from whyforget.audit.inquiry.meaning import Meaning
    from whyforget.recall.models import Offer

__all__ = ["Answer", "Asking", "Explanation", "Remedy", "Why"]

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


class Asking(Auditing):
    def dossier(self, user: str | None = None) -> Dossier:
        """All that is held, hidden, lost and erased of one user, who may have left the store."""
        user = self.store.one_scope(self.scope) if user is None else user
        if self.store.part and user != self.scope:
            return self.replace(scope=user if user in self.store.scopes else None).dossier(user)
        case, rows = self.case(user), self.standing(user).drop("safety")
        for snapshot in self.saved.workspace.snapshots(self.saved.name, withdrawn=True) if self.saved else ():
            if snapshot.withdrawn and self.saved:
                aside = self.saved.workspace.load(self.saved.name, snapshot.number, withdrawn=True).records
                aside = aside.filter(scope=user).join(rows, "content", "anti", maintain_order="left")
                told = {"status": pl.lit("withdrawn"), "cause": pl.lit("recorded by whyforget")}
                rows = pl.concat([rows, aside.select("id", "content", **told)], how="diagonal")
        if rows.is_empty():
            raise InputError(
                self.store.name, f"there is no user {user!r}", choose_from(user, self.case().scopes)
            )
        marks = self.ledger(user=user, kinds=MARKS)
        hidden = [id for scope, id in self._marked if scope == user]
        if marks is not None and self.store.live_marks is None:
            hidden = marks.unique("id", keep="last").filter(kind="hidden")["id"].to_list()
        status = pl.col("status")
        state = (
            pl.when(status == "erased")
            .then(status)
            .when(~status.is_in([*LIVE_STATUSES, "superseded", "expired"]))
            .then(pl.lit("lost"))
            .when(pl.col("id").is_in(hidden))
            .then(pl.lit("hidden"))
            .otherwise(pl.lit("held"))
        )
        fields = case.memories.filter(scope=user).select("id", "created_at", "type", "topic", "metadata")
        rows = rows.join(fields, "id", "left", maintain_order="left").with_columns(state=state)
        asked = [each.text for each in (self.exam.questions if self.exam else ()) if each.scope == user]
        questions = pl.DataFrame({"question": asked, "at": None}, {"question": pl.String, "at": TIME})
        if (searches := self.store.searches) is not None:
            searched = searches.filter(scope=user).unique("search", maintain_order=True)
            # A search whose hits are several users' was asked by none of them in particular.
            searched = searched.join(
                searches.filter(pl.col("scope") != user), "search", "anti", maintain_order="left"
            )
            questions = pl.concat([searched.select("question", "at"), questions])
        return Dossier(
            user,
            rows.sort(pl.col("state").cast(pl.Enum(_STATES)), maintain_order=True),
            questions.filter(pl.col("question") != ""),
            case.basis,
            self.saved.workspace.head() if self.saved else None,
        )

    def ask(
        self,
        complaint: str,
        *,
        user: str | None = None,
        dates: tuple[date, ...] = (),
        meant: Identity | None = None,
        hybrid: bool = False,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> Answer:
        """Answer a complaint such as "it forgot my allergy in March", from every export and the ledger.

        `user` may be one whom only an earlier export has. `dates` stand in for any in the complaint, and
        `meant`, a candidate's scope and id, settles a weak match. `hybrid`, or naming a `model`, searches by
        meaning too; if the model cannot be had, only words are searched and `search_notes` says why.

        >>> Study.open("sample:priya", cap=16).ask("it forgot that I don't eat meat").status
        'evicted'
        """
        if self.store.part and user not in (None, self.scope):
            return self.replace(scope=user if user in self.store.scopes else None).ask(
                complaint, user=user, dates=dates, meant=meant, hybrid=hybrid, model=model, progress=progress
            )
        asked = self._complaint(complaint, user, dates)
        if not hybrid and model is None:
            return self._answer(asked, meant, None)
        from whyforget.recall.hybrid import DEFAULT_MODEL

        model = DEFAULT_MODEL if model is None else model
        try:
            self._meaning(asked.scope, model, progress)
        except NoModelError as error:
            return replace(self._answer(asked, meant, None), search_notes=(str(error),))
        answer, offer = self._answer(asked, meant, model), self.suggested_model(asked.scope)
        if offer.multilingual and model == DEFAULT_MODEL:
            note = (
                f"Many of these memories are not in English. Try `model` {offer.name} ({offer.megabytes} MB)."
            )
            return replace(answer, search_notes=(note,))
        return answer

    def suggested_model(self, user: str | None = None) -> "Offer":
        """The embedding model that suits the language of a user's memories."""
        texts = pool_of(self.case(user), user)["content"]
        offer: Offer = self.memo(("suggested model", user), lambda: suggested_model(texts))
        return offer

    def _meaning(self, scope: str | None, model: str, progress: Progress | None = None) -> "Meaning":
        from whyforget.audit.inquiry.meaning import Meaning

        case = self.case(scope)
        meaning: Meaning = self.memo(("meaning", scope, model), lambda: Meaning(case, scope, model, progress))
        return meaning

    @remembered
    def _answer(self, complaint: Complaint, meant: Identity | None, model: str | None) -> Answer:
        simulation = self._simulation(self.case(complaint.scope) if model else self._case_for(complaint))
        meaning = self._meaning(complaint.scope, model) if model else None
        found = inquire(simulation, complaint, meant, meaning)
        return Answer(found, simulation, self.saved.workspace.head() if self.saved else None, self._marked)

    def why(self, words: str) -> Why:
        """Explain the memory with this id or these words. Evidence comes before a simulation."""
        # The store in hand settles most, without the earlier exports.
        in_hand = [Export(self.store, self.store.latest, estimated=True)]
        simulation = self._simulation(Case(in_hand, self._ledger, self._prepare))
        found = (
            as_typed(simulation, Complaint(self.scope, words, text=words.strip())) if words.strip() else None
        )
        if found is None:
            complaint = self._complaint(words)
            simulation = self._simulation(self._case_for(complaint))
            found = as_typed(simulation, complaint) or inquire(simulation, complaint)
        if why := Answer(found, simulation, None, self._marked).why:
            return why
        if not found.candidates:
            if remains := pruned.remains(simulation.case, found.complaint):
                raise InputError(self.store.name, remains.removesuffix("."), "See `log` for the rest")
            problem = f"no memory has the id or the words {words!r}"
            mend = f"{pruned.caution(simulation.case)} Try fewer words, or see `plan` for ids"
            raise InputError(self.store.name, problem, mend.strip())
        several = len({row["scope"] for row in found.candidates}) > 1
        listed = "; ".join(
            f"{row['id']}{(' of user ' + row['scope']) * several} {quote(row['matched'], 50)}"
            for row in found.candidates[:8]
        )
        fits = f"fits {count(found.equally_good, 'memory')}" if found.equally_good else "fits only in part"
        mend = "Give one of these ids" + (", with `scope`" if several else "")
        raise InputError(self.store.name, f"{words!r} {fits}: {listed}", mend)

    @remembered
    def standing(self, user: str) -> pl.DataFrame:
        """All that a user has or had, each with its `status` and `cause`, the worst loss first."""
        if self.store.part and user != self.scope:
            return self.replace(scope=user).standing(user)
        return standing(self._simulation(self.case(user)), user)

    def case(self, user: str | None = None) -> Case:
        """All that the exports and the ledger say, side by side. With a `user`, others may be left out."""
        case: Case = self.memo("case", self._whole_case)
        return case if user is None else case.of_users([user])

    def _whole_case(self) -> Case:
        if self.saved is None or self.saved.snapshot is not None:
            return Case(self.exports(), self._ledger, self._prepare)
        return self.saved.case(self._ledger, self._prepare, *self._now)

    def _case_for(self, complaint: Complaint) -> Case:
        if complaint.scope is not None:
            return self.case(complaint.scope)
        return self.case().of_ids(complaint.text, complaint.words)

    @property
    def _marked(self) -> frozenset[Identity]:
        if self.store.live_marks is None:
            return frozenset()
        return frozenset(self.store.observed().filter("was_hidden").select(IDENTITY).rows())

    @property
    def _ledger(self) -> Callable[..., pl.DataFrame] | None:
        def entries(scope: str | None, **which: Any) -> pl.DataFrame:
            found = self.ledger(user=scope, **which)
            assert found is not None
            return found

        return entries if self.saved else None

    def _prepare(self, store: Store) -> Store:
        return with_signals(store, self.options, self.log)

    def _complaint(self, text: str, user: str | None = None, dates: tuple[date, ...] = ()) -> Complaint:
        scope = self.scope if user is None else user
        case = self.case(scope)
        if not text.strip():
            raise InputError("`complaint`", "it is empty", "Say what was forgotten, or give a memory's id")
        if scope is not None and not self.saved and scope not in case.scopes:
            raise InputError(self.store.name, f"there is no user {scope!r}", choose_from(scope, case.scopes))
        span = case.span(scope) if names_dates(text) else None
        return read_complaint(scope, text, span, Period.of(*dates) if dates else None)

    def _simulation(self, case: Case) -> Simulation:
        plans: dict[str, Plan | None] = {}

        def plan(scope: str) -> Plan | None:
            if scope not in plans:
                plans[scope] = self.replace(scope=scope).plan() if scope in self.store.scopes else None
            return plans[scope]

        when = None if self.as_of is None else parse_as_of(self.as_of)
        if not isinstance(when, datetime):  # a snapshot is asked about as of its own date
            when = self.store.latest if when or (self.saved and self.saved.snapshot) else None
        saved = self.source.policy()
        return Simulation(
            case, self.policy, saved if saved and saved.name in SCORERS else self.policy, plan, when
        )
