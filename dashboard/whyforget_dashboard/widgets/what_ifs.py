"""What-ifs: trying something on a memory, to see it climb back and whom it displaces."""

from functools import partial

import streamlit as st

from whyforget import Event, Explanation, Study
from whyforget.model.record import EventKind
from whyforget.model.text import count, quote
from whyforget.policy.explain import Remedy, effect
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import mask, show
from whyforget_dashboard.widgets.controls import once, prompt

_BUTTONS: dict[str, EventKind] = {"Use it": "use", "Confirm it": "confirm", "Pin it": "pin"}


def what_if_panel(view: View, study: Study, explanation: Explanation) -> None:
    show.text("A what-if happens on the as-of date, in this tab only. Nothing is saved.", "note")
    scope, id = explanation.scope, explanation.id
    if explanation.remedies:
        with show.row(key="remedies", gap="xsmall"):
            show.label("What would save it:", "body")
            for remedy in explanation.remedies:
                apply = partial(_apply, view, explanation, remedy)
                st.button(remedy.action, **once(f"remedy-{remedy.kind}", apply))
    _controls(view, study, scope, id, {each.kind for each in explanation.remedies if (each.value or 1) == 1})
    is_tried = any(event.scope == scope for event in study.what_ifs)
    found = effect(study.replace(what_ifs=()).plan(), study.plan(), scope, id) if is_tried else None
    if found:
        show.text(found.headline, "memory")
        show.text(found.detail)
    _in_force(view, study)
    if found:
        st.dataframe(found.before_and_after)
        for title, moved in (("▼ Went out", found.displaced), ("▲ Also came in", found.admitted)):
            if not moved.is_empty():
                show.text(f"{title}: {count(moved.height, 'memory')}", "heading")
                show.table(moved.select(now="status", rank="rank", memory="content"), rows=4)


def _apply(view: View, explanation: Explanation, remedy: Remedy) -> None:
    view.memory = explanation.id
    if remedy.kind == "cap":
        view.change_policy({"cap": remedy.value})
    for event in remedy.events(explanation.scope, explanation.id):
        view.try_out(event)


def _in_force(view: View, study: Study) -> None:
    if view.what_ifs:
        show.text("What-ifs in force", "heading")
    for place, event in enumerate(view.what_ifs):
        named = study.store.records.filter(scope=event.scope, id=event.id)["content"]
        where = "" if event.scope == study.scope else f" (user {mask.redactor().user(event.scope)})"
        with show.row(wrap=False):
            show.text(f"{quote(named[0] if len(named) else event.id, 50)}{where}: {event.described}")
            st.button("Undo", type="tertiary", **once(f"undo-{place}", partial(view.undo_what_if, place)))


def _controls(view: View, study: Study, scope: str, id: str, offered: set[str]) -> None:
    memory = study.ranking.memories.filter(scope=scope, id=id).row(0, named=True)
    retired = memory["retired"] is not None

    def retype(name: str | None) -> None:
        if name is not None:
            view.try_out(Event(scope, id, "retype", value=name))

    with show.row():
        for label, kind in _BUTTONS.items():
            if kind in offered:
                continue
            idle = (kind == "pin" and memory["pinned"]) or (kind == "confirm" and memory["as_of"] is None)
            event = Event(scope, id, kind)
            st.button(label, disabled=retired or idle, **once(f"try-{kind}", partial(view.try_out, event)))
        types = [name for name in study.policy.half_life_days if name != memory["type"]]
        st.selectbox(
            "Another type", types, width=180, disabled=retired, **prompt("Another type", "try-type", retype)
        )
    if retired:
        nothing = "It is not live on this date, so there is nothing to try."
        show.text(f"{nothing} Choose an as-of date when it is.", "note")


def say_left_out(view: View) -> None:
    """For a page that shows the store as it really is."""
    if view.what_ifs:
        show.text("What-ifs are left out here: this is the store as it is.", "note")
