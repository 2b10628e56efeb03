"""An answer on the page: the verdict, the evidence, and only then the simulation."""

from typing import Any

import streamlit as st

from whyforget.api.asking import Answer, Why
from whyforget.api.passes import restore
from whyforget.api.study import Study
from whyforget.model.errors import Notice
from whyforget.model.text import quote
from whyforget.present.charts.timeline import memory_timeline
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.recorded import writes
from whyforget_dashboard.state.study import drop_caches
from whyforget_dashboard.state.view import View, workspace
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import download
from whyforget_dashboard.widgets.mask import redactor

MOST_EVENTS = 8


def show_answer(answer: Answer, *, chosen: bool) -> None:
    said, verdict = answer.wording, answer.found.verdict
    cause = answer.why.cause_label if answer.why else ""
    show.answer(
        said.headline, f"{cause} {said.remedy}".strip(), "loss" if verdict and verdict.is_lost else "plain"
    )
    if verdict and verdict.memory["matched"]:
        match = "The memory that you chose" if chosen else "Sure match"
        show.text(f"{match}: {quote(verdict.memory['matched'], 200)}", "memory")
        show.in_full(verdict.memory["matched"], 200)
    show.text(said.why)
    if answer.candidates:
        show.text(answer.search_sentence, "note")
    show.notices(Notice("caution", caution) for caution in said.cautions)


def _restore_and_pin(study: Study, name: str, why: Why) -> None:
    def write(actor: str) -> str:
        which: dict[str, Any] = {"name": name, "id": why.id, "scope": why.scope}
        done = restore(study.source, **which, workspace=workspace(), pin=True, yes=True, actor=actor)
        drop_caches()
        if done.left_alone:
            return "It is pinned. The agent changed it meanwhile, so the next sync will restore it."
        undone = [notice.message for notice in done.notices]
        return " ".join(["It is restored in the live store, and pinned so that it stays.", *undone])

    st.button("Restore and pin it", type="primary", **writes("restore", write))


def show_details(view: View, study: Study, answer: Answer) -> None:
    why, state = answer.why, study.enforcement
    if why and why.enforced and state and not study.can_mark and not view.mask:
        show.text("To bring it back for good:")
        which = ["--scope", why.scope] * bool(why.scope) + ["--id", why.id, "--pin"]
        st.code(state.command("restore", *which), language=None, wrap_lines=True)
    events = answer.events()
    with st.container(horizontal=True, vertical_alignment="center"):
        restorable = why is not None and why.enforced and study.can_mark and identity.may_change()
        if why and state and restorable:
            _restore_and_pin(study, state.name, why)
        place = st.container(width="content")
        has_reasons = not events.equals(answer.events(reasons=False))
        reasons = has_reasons and st.checkbox("With the ledger's reasons, which may quote other people")
        named = answer.is_unowned and st.checkbox("Put its text in the dossier")
        with place:
            download(
                "Download the dossier",
                lambda: answer.dossier(reasons=reasons, unowned_text=named),
                "dossier.html",
                "text/html",
                type="primary" if answer.why and not restorable else "secondary",
                on_click="ignore",
                disabled=redactor().on,
            )
    if answer.why is None:
        return
    evidence, simulation = st.columns(2, gap="medium")
    with evidence:
        show.text("Evidence", "heading")
        for when, what, _, detail in events.tail(MOST_EVENTS).iter_rows():
            show.text(f"{what.capitalize()}, {when}. {detail.removeprefix(answer.wording.why)}")
        for link, other in answer.wording.related:
            show.text(f"{link} {other}")
        if events.height > MOST_EVENTS:
            with st.expander(f"All {events.height:,} events"):
                show.table(events, own=[name.lower() for name in events.columns])
        show.text(f"From {answer.simulation.case.basis}.", "note")
    if answer.wording.simulation or answer.course.height:
        with simulation:
            show.text("Simulation, not evidence", "heading")
            show.text(answer.wording.simulation, "note")
            if answer.course.height:
                show.chart(memory_timeline(answer.found, answer.course), "memory-timeline")
