"""The engine's results for a view, cached. Keys are fingerprints, never frames: Streamlit would
hash only a frame's first and last rows."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar, cast

import streamlit as st

from whyforget.api.loading import load_exam, read_as_given, read_sample, with_signals
from whyforget.exam.evidence import find_evidence
from whyforget.exam.grading import Grading, grade_evidence
from whyforget.model.errors import InputError
from whyforget.model.events import Event
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy
from whyforget.model.store import Store
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import Lineup, Ranking, line_up
from whyforget.recall.search import Searcher
from whyforget_dashboard.state.cache import Cache
from whyforget_dashboard.state.view import (
    LAUNCHED,
    TOUR_SAMPLE,
    TOURED,
    UPLOADED,
    WORKSPACE,
    View,
    home_store,
    launch,
    recorded_name,
    workspace,
)
from whyforget_dashboard.widgets import mask
from whyforget_samples import SAMPLES

Result = TypeVar("Result")


CACHE_BYTES = 2**30
# Apart, so that one tab's results never push out another's store.
_stores, _results = Cache(CACHE_BYTES), Cache(CACHE_BYTES)


def drop_caches() -> None:
    _stores.clear()
    _results.clear()
    st.cache_resource.clear()


def remembered(key: Hashable, compute: Callable[[], Result]) -> Result:
    """Compute once for each key, which must name everything that the result depends on."""
    return cast(Result, _results.get(mask.key(repr(key)), compute))


def _remembered_store(key: Hashable, read: Callable[[], Store]) -> Store:
    return cast(Store, _stores.get(repr(key), read))


def _named_store(name: str) -> Store:
    if name == TOURED:
        return read_sample(TOUR_SAMPLE)
    names = [launch().store, *launch().more] if name == LAUNCHED else [name]
    with st.spinner("Reading the store…"):
        return read_as_given(names, launch().options, workspace=launch().workspace)


def _recorded_store(name: str) -> Store:
    with st.spinner("Reading the workspace…"):
        return workspace().load(name)


def _recorded_names() -> list[str]:
    try:
        return workspace().names()
    except InputError:
        return []  # files and samples still open; `recorded.keep_up` reports the fault


@st.cache_resource(show_spinner=False)
def _launched_exam() -> Exam | None:
    path = launch().exam
    return None if path is None else load_exam(path)


def store_choices(view: View) -> dict[str, str]:
    """What the view's `store` may be, and how each is shown."""
    choices = {}
    if view.upload is not None and view.upload.store is not None:
        choices[UPLOADED] = f"{'Your store' if view.mask else view.upload.store.name} (uploaded)"
    if home_store() == LAUNCHED:
        choices[LAUNCHED] = "Your store" if view.mask else Path(launch().store).name
    recorded = _recorded_names()
    choices |= {WORKSPACE + name: f"{name} (workspace)" for name in recorded}
    return choices | {name: f"{name} (sample)" for name in SAMPLES if name not in recorded}


@dataclass(frozen=True)
class Study:
    """A store under a policy on a date, for one scope or, with `scope=None`, for all.

    Rankings are shared between caps, so read the cap from `policy` here and never from a ranking.
    """

    store: Store
    policy: Policy
    as_of: str | None
    scope: str | None
    exam: Exam | None
    what_ifs: tuple[Event, ...] = ()

    @cached_property
    def state_key(self) -> Hashable:
        # The cache outlives a tab, so "now" must not mean the first time that anyone asked.
        hour = f"{datetime.now(UTC):%F %H}" if str(self.as_of).strip().lower() == "now" else None
        return self.store.fingerprint, self.store.name, self.as_of, hour, self.scope, self.what_ifs

    @cached_property
    def key(self) -> Hashable:
        """Names everything but the cap."""
        return self.state_key, self.policy.ranking_fingerprint, self.exam and self.exam.fingerprint

    @cached_property
    def ranking(self) -> Ranking:
        key = ("ranking", self.state_key, self.policy.ranking_fingerprint)
        return remembered(key, lambda: self.lineup.rank(self.policy))

    @cached_property
    def lineup(self) -> Lineup:
        key = ("lineup", self.state_key, self.policy.lineup_fingerprint)
        return remembered(
            key, lambda: line_up(self.store, self.policy, self.as_of, self.scope, self.what_ifs)
        )

    @cached_property
    def plan(self) -> Plan:
        return cut(self.ranking, self.policy.cap)

    @cached_property
    def grading(self) -> Grading | None:
        """None if no question applies."""
        if (exam := self.exam) is None:
            return None
        evidence = remembered(
            ("evidence", self.state_key, exam.fingerprint), lambda: find_evidence(self.ranking, exam)
        )
        grading = remembered(("grading", self.key), lambda: grade_evidence(self.ranking, exam, evidence))
        return None if grading.questions.is_empty() else grading

    @property
    def searcher(self) -> Searcher:
        return remembered(("searcher", self.state_key), lambda: Searcher(self.ranking))


def given_store(view: View) -> Store:
    """Before any usage log or inference."""
    if view.store == UPLOADED and view.upload is not None and view.upload.store is not None:
        return view.upload.store
    if (name := recorded_name(view)) is not None:
        # Every write moves the head.
        return _remembered_store(("recorded", name, workspace().head()), lambda: _recorded_store(name))
    return _remembered_store(("named", view.store), lambda: _named_store(view.store))


def store_of(view: View) -> Store:
    given, usage = given_store(view), view.usage
    key = (
        "signals",
        given.fingerprint,
        given.name,
        given.exam and given.exam.fingerprint,
        view.infer,
        usage and hashlib.sha256(usage.data).digest(),
    )
    options = launch().options.model_copy(update={"infer": view.infer})
    return _remembered_store(key, lambda: with_signals(given, options, usage))


def study_of(view: View, *, every_scope: bool = False, what_ifs: bool = True) -> Study:
    """For the chosen scope, or the first if none is chosen.

    Whatever is recorded, or claims to be reproducible, passes `what_ifs=False`.
    """
    store = store_of(view)
    exam = view.exam or (_launched_exam() if view.store == home_store() else None) or store.exam
    scope = view.scope if view.scope in store.scopes else next(iter(store.scopes))
    several = every_scope and len(store.scopes) > 1
    return Study(
        store, view.policy, view.as_of, None if several else scope, exam, view.what_ifs if what_ifs else ()
    )
