"""`Study`'s `ask`, `why`, `dossier` and `changes`: each gathers its evidence and hands it to `history`."""

from collections.abc import Callable
from datetime import date, datetime
from functools import cache, partial
from typing import TYPE_CHECKING

import polars as pl

from whyforget.claims.judge import judge_named
from whyforget.history.ask import Meaning, as_typed, inquire, with_verdict
from whyforget.history.case import Audit, Case
from whyforget.history.complaint import Complaint, read_complaint
from whyforget.history.diff import Diff, diff
from whyforget.history.dossier import asked_by, holdings
from whyforget.history.exports import Export, exports_from
from whyforget.model.errors import InputError, NoModelError, Progress, choose_from
from whyforget.model.record import IDENTITY, Identity
from whyforget.model.store import Store
from whyforget.model.times import ExportDate, parse_as_of
from whyforget.policy.plan import Plan
from whyforget.policy.registry import SCORERS
from whyforget.present.answer import Answer, Dossier, Why
from whyforget.sources.opening import with_signals

if TYPE_CHECKING:
    from whyforget.study import Study


def _prepare(study: "Study") -> Callable[[Store], Store]:
    return partial(with_signals, options=study.options, log=study.log)


def case_of(study: "Study", user: str | None = None) -> Case:
    """Its exports and its ledger. Given a `user`, the others may be left out."""

    def whole() -> Case:
        if study.saved:
            return study.saved.case(study.store, study.ledger, _prepare(study))
        part = study.store.part
        return Case(exports_from([part.given]) if part else study.source.exports(), None, _prepare(study))

    case = study.memo("case", whole)
    return case if user is None else study.memo(("case", user), lambda: case.of_users([user]))


def earlier_wordings(study: "Study") -> pl.DataFrame | None:
    """Every version of each memory in view; None if the store has no past."""
    if not study.saved and all(notice.kind != "earlier-exports" for notice in study.store.notices):
        return None
    runs = case_of(study, study.scope).runs
    return runs if study.scope is None else runs.filter(scope=study.scope)


def audit_of(study: "Study", case: Case) -> Audit:
    store, saved = study.store, study.source.policy()

    @cache
    def plan(scope: str) -> Plan | None:
        return study.replace(scope=scope).plan() if scope in store.scopes else None

    when = None if study.as_of is None else parse_as_of(study.as_of)
    if not isinstance(when, datetime):  # a snapshot is asked about as of its own date
        when = store.latest if when or (study.saved and study.saved.snapshot) else None
    applied = saved if saved and saved.name in SCORERS else study.policy
    hidden = () if store.live_marks is None else store.observed().filter("was_hidden")[IDENTITY].rows()
    return Audit(case, study.policy, applied, plan, when, frozenset(hidden))


def ask(
    study: "Study",
    text: str,
    user: str | None,
    dates: tuple[date, ...],
    meant: Identity | None,
    model: str | None,
    judge: str,
    progress: Progress | None,
) -> Answer:
    study = _reading(study, user)
    complaint = _complaint(study, text, study.scope if user is None else user, dates)
    case, meaning, notes = case_of(study, complaint.scope), None, tuple[str, ...]()
    if model is not None:
        try:
            index = partial(Meaning, case, complaint.scope, model, progress)
            meaning = study.memo(("meaning", complaint.scope, model), index)
            notes = meaning.advice
        except NoModelError as error:
            notes = (str(error),)

    def answered() -> Answer:
        audit = audit_of(study, case if meaning else _narrowed(case, complaint))
        found = with_verdict(inquire(audit, complaint, meant, meaning), judge_named(judge))
        return Answer(found, _head(study), notes)

    return study.memo(("answer", study.key, complaint, meant, model, notes, judge), answered)


def why(study: "Study", words: str) -> Why:
    # The store in hand answers most, without reading the earlier exports.
    export = Export(study.store, ExportDate(study.store.latest))
    in_hand = Case([export], study.ledger if study.saved else None, _prepare(study))
    found = as_typed(audit_of(study, in_hand), study.scope, words) if words.strip() else None
    if found is None:
        complaint = _complaint(study, words, study.scope)
        audit = audit_of(study, _narrowed(case_of(study, study.scope), complaint))
        found = as_typed(audit, study.scope, words) or inquire(audit, complaint)
    return Answer(found).strictly(study.store.name)


def dossier(study: "Study", user: str) -> Dossier:
    study = _reading(study, user)
    case, withdrawn = case_of(study, user), study.saved.withdrawn() if study.saved else ()
    memories = holdings(audit_of(study, case), study.store, user, withdrawn)
    if memories.is_empty():
        raise _unknown_user(study, user)
    return Dossier(user, memories, asked_by(user, study.store, study.exam), case.basis, _head(study))


def changes(study: "Study", later: int, judge: str) -> Diff:
    case = case_of(study)
    if (last := len(case.exports) - 1) < 1:
        raise InputError(study.store.name, "there is no other export to compare", "Open two or more")
    if not 0 < abs(later) <= last:
        raise InputError("`later`", f"no export comes before {later}", f"Give 1 to {last}")
    erased = set(case.entries(kinds=("erase",))["scope"])
    return diff(case.exports[later - 1], case.exports[later], study.scope, erased, judge_named(judge))


def _reading(study: "Study", user: str | None) -> "Study":
    """A study that has this user's memories, which one that read another user alone has not."""
    if not study.store.part or user in (None, study.scope):
        return study
    return study.replace(scope=user if user in study.store.scopes else None)


def _complaint(study: "Study", text: str, user: str | None, dates: tuple[date, ...] = ()) -> Complaint:
    case = case_of(study, user)
    if user is not None and user not in case.scopes and user not in case.entries(user=user)["scope"]:
        raise _unknown_user(study, user)
    return read_complaint(case, user, text, dates)


def _narrowed(case: Case, complaint: Complaint) -> Case:
    """A complaint that names no user may still give an id, which spares reading most users."""
    return case.of_ids(complaint.text, complaint.words) if complaint.scope is None else case


def _unknown_user(study: "Study", user: str) -> InputError:
    mend = choose_from(user, case_of(study).scopes)
    return InputError(study.store.name, f"there is no user {user!r}", mend)


def _head(study: "Study") -> str | None:
    return study.saved.workspace.head() if study.saved else None
