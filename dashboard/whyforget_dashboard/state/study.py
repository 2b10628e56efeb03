"""Opens the `Study` for a tab's view. Tabs share opened stores, and the results worked out on them."""

import dataclasses
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from threading import Condition
from typing import Any, TypeVar

import streamlit as st
from cachetools import LRUCache, cached

from whyforget import InputError, Ranking, ReadOptions, Store, Study
from whyforget.caps.capacity import FLEET_FROM
from whyforget.caps.estimate import corrected
from whyforget.health.inspection import labels_in
from whyforget.model.errors import Progress
from whyforget.model.memo import for_every_cap, for_every_policy
from whyforget.model.reading import Upload
from whyforget.sources.opening import source_of
from whyforget_dashboard.state.large import LargeStore
from whyforget_dashboard.state.view import (
    LAUNCHED,
    TOURED,
    UPLOADED,
    WORKSPACE,
    View,
    home_store,
    launch,
    launched_source,
    live_name,
    workspace,
)
from whyforget_dashboard.widgets import show
from whyforget_samples import SAMPLES

Result = TypeVar("Result")
Files = tuple[tuple[str | Upload, ...], ReadOptions]
"""A store's names, and how to read them."""
ROOM_BYTES = 2**31


def _weight(held: Study | LargeStore | None) -> int:
    """So that there is room for two studies of any size, and never for more than 32."""
    if not isinstance(held, Study):
        return ROOM_BYTES // 4 if held else 1
    return min(max(int(held.store.records.estimated_size()), ROOM_BYTES // 32), ROOM_BYTES // 2)


@cached(LRUCache(ROOM_BYTES, _weight), key=lambda key, _: key, condition=Condition())
def _shared(key: Hashable, read: Callable[[], Any]) -> Any:
    return read()


drop_caches = _shared.cache_clear


def opened(
    view: View,
    files: Files,
    log: str | Upload | None = None,
    exam: str | None = None,
    progress: Progress | None = None,
) -> Study:
    options, place = files[1].model_copy(update={"infer": view.infer}), launch().workspace
    source = source_of(*files[0], options=options, workspace=place)

    def read() -> Study:
        with st.spinner("Reading the store…"):
            given: dict[str, Any] = {"options": options, "log": log, "exam": exam, "workspace": place}
            return Study.open(source, policy="default", progress=progress, **given)

    study: Study = _shared((source.key(), view.infer, log, exam), read)
    return study


def files_in_view(view: View) -> Files:
    if view.store == UPLOADED and view.upload is not None:
        return view.upload.files, view.upload.options
    if view.store == LAUNCHED:
        return view.launched or ((launch().store, *launch().more), launch().options)
    sample = f"sample:{view.tour_sample if view.store == TOURED else view.store}"
    return (view.store if view.store.startswith(WORKSPACE) else sample,), launch().options


def large_store(view: View) -> LargeStore | None:
    """The store in view, if it is read one user at a time."""
    if view.store != LAUNCHED:
        return None
    names, options = files_in_view(view)
    options = options.model_copy(update={"infer": view.infer})
    source = source_of(*names, options=options, workspace=launch().workspace)

    def read() -> LargeStore | None:
        with show.progress() as progress:
            return LargeStore.open(source, options, view.log, launch().exam, progress)

    large: LargeStore | None = _shared(("large", source.key(), view.log), read)
    return large


def awaits_a_user(view: View) -> bool:
    large = large_store(view)
    return large is not None and view.scope not in large.outline.store.scopes


def _opened(view: View) -> Study:
    if large := large_store(view):
        if view.scope is None or awaits_a_user(view):
            return large.outline
        try:
            return large.study(view.scope, partial(st.spinner, "Reading this user…"))
        except InputError as error:  # one user's bad row must not shut the way to the others
            view.problems.append(error)
            view.open_scope(None)
            return large.outline
    return opened(view, files_in_view(view), view.log, launch().exam if view.store == home_store() else None)


def store_of(view: View) -> Store:
    return _opened(view).store


def study_of(view: View, *, every_scope: bool = False, what_ifs: bool = True) -> Study:
    """For the chosen scope, or the first if none is chosen.

    Whatever is recorded, or claims to be reproducible, passes `what_ifs=False`.
    """
    study = _opened(view)
    if view.corrections:  # what some searches really needed, in place of the estimates
        key = "corrected", study.store.fingerprint, view.corrections
        store = study.memo(key, partial(corrected, study.store, view.corrections))
        study = dataclasses.replace(study, store=store)
    scopes = study.store.scopes
    every_scope = every_scope and not study.store.is_partial  # the others are not at hand
    scope = view.scope if view.scope in scopes else next(iter(scopes), None)
    return study.replace(
        policy=view.policy,
        exam=view.exam or study.exam,
        as_of=view.as_of,
        scope=None if every_scope and len(scopes) > 1 else scope,
        what_ifs=view.what_ifs if what_ifs else (),
        target=view.target,
        margin=view.margin,
        confidence=view.confidence,
        uses_only=launch().uses_only if view.log and view.log == launch().usage else study.uses_only,
    )


def has_unsaved_exam(view: View) -> bool:
    """Whether the exam in view is in no file and no store."""
    exam, own = view.exam, _opened(view).exam
    if exam is None or exam is view.exam_as_uploaded or not (exam.questions or exam.rules):
        return False
    return exam.fingerprint not in (view.exam_downloaded, own and own.fingerprint)


def store_choices(view: View) -> dict[str, str]:
    """What the view's `store` may be, and how each is shown."""
    choices = {}
    if view.upload is not None:
        choices[UPLOADED] = f"{'Your store' if view.mask else view.upload.name} (uploaded)"
    if home_store() == LAUNCHED:
        # The source's own name for it holds no password.
        choices[LAUNCHED] = "Your store" if view.mask else Path(launched_source().names()[0]).name
        choices[LAUNCHED] += f" ({live_name()})" if live_name() else ""
    try:
        saved = workspace().names()
    except InputError:
        saved = []  # files and samples still open; `recorded.keep_up` reports the fault
    choices |= {WORKSPACE + name: f"{name} (workspace)" for name in saved if name != live_name()}
    return choices | {name: f"{name} (sample)" for name in SAMPLES if name not in saved}


def is_fleet(study: Study) -> bool:
    """The store has too many users to look at each in turn."""
    return len(study.store.scopes) >= FLEET_FROM


@for_every_cap
def of_ranking(study: Study, work: Callable[..., Result], *arguments: Hashable) -> Result:
    """`work(ranking, *arguments)`, kept for every cap. It is known by its identity, so is no lambda."""
    return work(study.ranking, *arguments)


@for_every_policy
def of_memories(study: Study, work: Callable[[Ranking], Result]) -> Result:
    """As `of_ranking`, for work that no policy alters."""
    return work(study.ranking)


@for_every_policy
def topics_and_types(study: Study) -> dict[str, list[str]]:
    """The commonest `topics` and `types`."""
    return labels_in(study.ranking.memories)
