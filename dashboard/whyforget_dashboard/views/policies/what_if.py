"""What if: try something on a memory, and see it climb back and whom it displaces."""

import streamlit as st

from whyforget.api.study import Study
from whyforget.model.text import count, quote
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.explore.memories import memory_chooser
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.what_ifs import try_controls

MOST_MOVED = 200


def what_if_section(view: View, study: Study) -> None:
    if study.scope is None:
        return show.answer("A what-if stays within one scope.", "Choose a scope above.")
    if (found := study.what_if_effect(view.memory)) is None:
        return show.answer("No memory is live on this date.", "Choose another as-of date above.")
    if any(event.scope == study.scope for event in study.what_ifs) or found.after.rank is None:
        show.answer(found.headline, found.detail, "good" if found.after.status == "kept" else "loss")
    else:
        headline = f"{quote(found.content, 60)} is {found.before.status}, at rank {found.before.rank:,}."
        show.answer(headline, "Try a use, a confirmation, a pin or another type. Nothing is saved.")
    memory, others = st.columns(2, gap="large")
    with memory:
        memory_chooser(view, study, "Memory to try", "Try another memory")
        show.text(redactor().text(found.content), "memory")
        try_controls(view, study, study.scope, found.id)
        st.dataframe(found.before_and_after)
    with others:
        for title, moved in (("▼ Went out", found.displaced), ("▲ Also came in", found.admitted)):
            if not moved.is_empty():
                show.text(f"{title}: {count(moved.height, 'memory')}", "heading")
                show.table(moved.head(MOST_MOVED).select(now="status", rank="rank", memory="content"), rows=4)
        _in_force(view, study)
    return None


def _in_force(view: View, study: Study) -> None:
    show.text("What-ifs in force", "heading")
    if not view.what_ifs:
        show.text("None yet. Each happens on the as-of date, in this tab only.", "note")
    for place, event in enumerate(view.what_ifs):
        named = study.store.records.filter(scope=event.scope, id=event.id)["content"]
        where = "" if event.scope == study.scope else f" (scope {redactor().user(event.scope)})"
        words, undo = st.columns([5, 1], vertical_alignment="center")
        with words:
            show.text(f"{quote(named[0] if len(named) else event.id, 50)}{where}: {event.described}")
        undo.button("Undo", key=f"undo-{place}", type="tertiary", on_click=view.undo_what_if, args=(place,))
