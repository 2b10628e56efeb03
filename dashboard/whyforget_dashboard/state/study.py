"""The study that a view stands for. Opened stores are shared between tabs, and with them their results."""

import dataclasses
from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import Path
from threading import Condition
from typing import cast

import streamlit as st
from cachetools import LRUCache, cached

from whyforget.caps.capacity import FLEET_FROM
from whyforget.caps.estimate import Correction, corrected
from whyforget.fleet import LargeStore
from whyforget.health import inspection
from whyforget.model.errors import InputError, Progress
from whyforget.model.memo import for_every_policy
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.store import Store
from whyforget.sources.opening import source_of
from whyforget.study import Study
from whyforget_dashboard.state.view import (
    LAUNCHED,
    TOURED,
    UPLOADED,
    WORKSPACE,
    View,
    home_store,
    launch,
    live_name,
    workspace,
)
from whyforget_samples import SAMPLES

ROOM_BYTES = 2**31


def _weight(study: Study) -> int:
    """So that there is room for two stores of any size, and never for more than 32."""
    return min(max(int(study.store.records.estimated_size()), ROOM_BYTES // 32), ROOM_BYTES // 2)


_studies = LRUCache[Hashable, Study](ROOM_BYTES, _weight)
_remembered = cached(_studies, key=lambda key, _: key, condition=Condition())(lambda _, read: read())
_large = cached(LRUCache[Hashable, LargeStore | None](4), key=lambda key, _: key, condition=Condition())(
    lambda _, read: read()
)


def drop_caches() -> None:
    _remembered.cache_clear()
    _large.cache_clear()


def opened(
    names: tuple[str | Upload, ...],
    options: ReadOptions,
    log: str | Upload | None = None,
    exam: str | None = None,
    progress: Progress | None = None,
) -> Study:
    source = source_of(*names, options=options, workspace=launch().workspace)

    def read() -> Study:
        with st.spinner("Reading the store…"):
            return Study.open(
                source,
                policy="default",
                options=options,
                log=log,
                exam=exam,
                workspace=launch().workspace,
                progress=progress,
            )

    return cast(Study, _remembered((source.key(), options.infer, log, exam), read))


def files_in_view(view: View) -> tuple[tuple[str | Upload, ...], ReadOptions]:
    """The store's names, and how to read them."""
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
        bar = st.empty()

        def tell(done: float, doing: str) -> None:
            bar.progress(done, doing)

        try:
            return LargeStore.open(source, options, view.usage, launch().exam, tell)
        finally:
            bar.empty()

    return cast(LargeStore | None, _large((source.key(), view.usage), read))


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
    names, options = files_in_view(view)
    exam = launch().exam if view.store == home_store() else None
    return opened(names, options.model_copy(update={"infer": view.infer}), view.usage, exam)


def store_of(view: View) -> Store:
    return _opened(view).store


def study_of(view: View, *, every_scope: bool = False, what_ifs: bool = True) -> Study:
    """For the chosen scope, or the first if none is chosen.

    Whatever is recorded, or claims to be reproducible, passes `what_ifs=False`.
    """
    study = corrected_study(_opened(view), view.corrections)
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
        uses_only=launch().uses_only if view.usage and view.usage == launch().usage else study.uses_only,
    )


def has_unsaved_exam(view: View) -> bool:
    """Whether the exam in view is in no file and no store."""
    if (
        view.exam is None
        or view.exam is view.exam_as_uploaded
        or view.exam.fingerprint == view.exam_downloaded
        or not (view.exam.questions or view.exam.rules)
    ):
        return False
    own = _opened(view).exam
    return own is None or own.fingerprint != view.exam.fingerprint


def store_choices(view: View) -> dict[str, str]:
    """What the view's `store` may be, and how each is shown."""
    choices = {}
    if view.upload is not None:
        choices[UPLOADED] = f"{'Your store' if view.mask else view.upload.name} (uploaded)"
    if home_store() == LAUNCHED:
        # The source's own name for it holds no password.
        source = source_of(launch().store, options=launch().options, workspace=launch().workspace)
        choices[LAUNCHED] = "Your store" if view.mask else Path(source.names()[0]).name
        choices[LAUNCHED] += f" ({live_name()})" if live_name() else ""
    try:
        saved = workspace().names()
    except InputError:
        saved = []  # files and samples still open; `recorded.keep_up` reports the fault
    choices |= {WORKSPACE + name: f"{name} (workspace)" for name in saved if name != live_name()}
    return choices | {name: f"{name} (sample)" for name in SAMPLES if name not in saved}


@for_every_policy
def topics_and_types(study: Study) -> dict[str, list[str]]:
    """The commonest `topics` and `types`."""
    return inspection.labels_in(study.ranking.memories)


def is_fleet(study: Study) -> bool:
    """The store has too many users to look at each in turn."""
    return len(study.store.scopes) >= FLEET_FROM


def corrected_study(study: Study, corrections: Sequence[Correction]) -> Study:
    """This study, with what some messages really needed in place of the estimates."""
    if not corrections:
        return study
    key = "corrected", study.store.fingerprint, tuple(corrections)
    return dataclasses.replace(study, store=study.memo(key, lambda: corrected(study.store, corrections)))
