"""Try: controls that add what-ifs, their effect, and the flag that shows while any is in force."""

from functools import partial

import streamlit as st

from whyforget.model.record import Event, EventKind
from whyforget.model.text import count, quote
from whyforget.policy.explain import Effect, Explanation, Remedy, effect, first_outside
from whyforget.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, once
from whyforget_dashboard.widgets.mask import redactor

_BUTTONS: dict[str, EventKind] = {"Use it": "use", "Confirm it": "confirm", "Pin it": "pin"}


def try_panel(view: View, study: Study, explanation: Explanation) -> None:
    """Try something on a memory, and see it climb back and whom it displaces."""
    show.text("A what-if happens on the as-of date, in this tab only. Nothing is saved.", "note")
    scope, id = explanation.scope, explanation.id
    if explanation.remedies:
        with st.container(key="remedies", horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.html(show.paragraph("What would save it:"), width="content")
            for remedy in explanation.remedies:
                apply = partial(_apply, view, explanation, remedy)
                st.button(remedy.action, **once(f"remedy-{remedy.kind}", apply))
    _controls(view, study, scope, id, {each.kind for each in explanation.remedies if (each.value or 1) == 1})
    found = _effect(study, id) if any(event.scope == scope for event in study.what_ifs) else None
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
        where = "" if event.scope == study.scope else f" (user {redactor().user(event.scope)})"
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            show.text(f"{quote(named[0] if len(named) else event.id, 50)}{where}: {event.described}")
            st.button("Undo", type="tertiary", **once(f"undo-{place}", partial(view.undo_what_if, place)))


def _controls(view: View, study: Study, scope: str, id: str, offered: set[str]) -> None:
    memory = study.ranking.memories.filter(scope=scope, id=id).row(0, named=True)
    retired = memory["retired"] is not None

    def retype(name: str | None) -> None:
        if name is not None:
            view.try_out(Event(scope, id, "retype", value=name))

    with st.container(horizontal=True, vertical_alignment="center"):
        for label, kind in _BUTTONS.items():
            if kind in offered:
                continue
            idle = (kind == "pin" and memory["pinned"]) or (kind == "confirm" and memory["as_of"] is None)
            event = Event(scope, id, kind)
            st.button(label, disabled=retired or idle, **once(f"try-{kind}", partial(view.try_out, event)))
        st.selectbox(
            "Another type",
            [name for name in study.policy.half_life_days if name != memory["type"]],
            index=None,
            placeholder="Another type",
            label_visibility="collapsed",
            width=180,
            disabled=retired,
            **bound("try-type", None, retype),
        )
    if retired:
        show.text(
            "It is not live on this date, so there is nothing to try. Choose an as-of date when it is.",
            "note",
        )


def what_if_flag(view: View) -> None:
    if view.what_ifs:
        st.button(
            f"{count(len(view.what_ifs), 'what-if')} · Clear",
            key="clear-what-ifs",
            type="primary",
            on_click=view.clear_what_ifs,
        )


def say_left_out(view: View) -> None:
    """For a page that shows the store as it really is."""
    if view.what_ifs:
        show.text("What-ifs are left out here: this is the store as it is.", "note")


def _effect(study: Study, id: str | None = None) -> Effect | None:
    """What the `what_ifs` do to a memory of one scope, and to the others.

    Without the `id` of one, it is the best memory that is not kept. None if none is live.
    """
    one = study.replace(scope=study.store.one_scope(study.scope))
    before = one.replace(what_ifs=()).plan()
    is_stored = id is not None and (one.ranking.memories["id"] == id).any()
    chosen = (str(one.scope), str(id)) if is_stored else first_outside(before)
    return None if chosen is None else effect(before, one.plan(), *chosen)
