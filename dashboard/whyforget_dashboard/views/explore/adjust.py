"""The Adjust panel: the policy's further settings, and which memories the last change moved."""

from collections import defaultdict

import polars as pl
import streamlit as st

from whyforget import Explanation, Study
from whyforget.health import inspection
from whyforget.model.policy import LONGEST_GRACE
from whyforget.model.text import count, join_and, quote
from whyforget.policy.plan import moves
from whyforget.policy.scorer import TERM
from whyforget_dashboard.state.study import topics_and_types
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.adding import mark_panel
from whyforget_dashboard.widgets import live, show
from whyforget_dashboard.widgets.controls import bound_to_policy, popover, several
from whyforget_dashboard.widgets.what_ifs import what_if_panel

MOST_NAMED = 2
MOST_LISTED = 500
_GRACE = "For this long a new memory goes ahead of older ones, and cannot fade. The cap still holds."


def adjust(view: View, study: Study, explained: Explanation | None) -> None:
    with show.row(gap="xsmall"):
        popover("Adjust", "adjust", lambda: _parts(view, study, explained), tall=True)
        st.button("Reset", on_click=view.reset)


def _parts(view: View, study: Study, explained: Explanation | None) -> None:
    # An agent that loads a file has no weights, pins or uses.
    names = ["Exam"] if study.ranking.cuts_a_file else ["Signals", "Protect", "Grace", "What if", "Exam"]
    for name, tab in zip(names, st.tabs(names), strict=True):
        with tab:
            if name == "Signals":
                show.text("A signal's weight changes who is evicted.", "note")
                live.signal_sliders(view, _idle_weights(study))
            elif name == "Protect":
                _protection(view, study)
            elif name == "Grace":
                st.caption(_GRACE)
                st.number_input("Days of grace", 0, LONGEST_GRACE, **bound_to_policy(view, "grace_days"))
            elif explained is None:
                show.text("Choose a memory under Why first.")
            else:
                show.text(quote(explained.content, 70), "memory")
                (mark_panel if name == "Exam" else what_if_panel)(view, study, explained)


def _idle_weights(study: Study) -> str:
    """Names the signal weights that can change nothing here, with the reason."""
    idle, memories = defaultdict(list), study.ranking.memories
    for signal, _ in study.policy.salience:
        if TERM + signal not in memories.columns:
            idle["not weighed by this policy"].append(signal)
        elif inspection.weight_is_idle(memories, signal):
            idle["absent from this store"].append(signal)
    return " ".join(f"No effect, {reason}: {join_and(signals)}." for reason, signals in idle.items())


def _protection(view: View, study: Study) -> None:
    st.caption("Protected memories are treated as pinned: they stay, and others go in their place.")
    if view.mask:
        show.needs_real_text("choose topics or words")
        return
    found = topics_and_types(study)
    for label, name in (("Topics", "topics"), ("Types", "types"), ("Words", "contains")):
        offered = [*found.get(name, []), *getattr(view.policy.protect, name)]
        hint = "Type a word" if name == "contains" else "Choose"
        tie = bound_to_policy(view, f"protect.{name}")
        several(label, offered, accept_new_options=True, placeholder=hint, **tie)


def show_moves(study: Study) -> None:
    """Who came in and went out with the last change. It stays until the next one."""
    last, moved = st.session_state.get("last-shown", (study, None))
    if (last.store.fingerprint, last.scope) != (study.store.fingerprint, study.scope):
        moved = None
    elif (last.ranking_key, last.cap) != (study.ranking_key, study.cap):
        moved = moves(last.plan(), study.plan())
    st.session_state["last-shown"] = study, moved
    with st.container(key="moves", gap="xxsmall"):
        if moved is None:
            return
        came_in, went_out = moved.came_in, moved.went_out
        said = f"▲ Came in: {_named(came_in)}", f"▼ Went out: {_named(went_out)}"
        st.html("".join(map(show.paragraph, said)))
        if max(came_in.height, went_out.height) > MOST_NAMED:
            popover("Everyone who moved", "all-moves", lambda: _all_moves(came_in, went_out), tall=True)


def _all_moves(came_in: pl.DataFrame, went_out: pl.DataFrame) -> None:
    listed = pl.concat([came_in.head(MOST_LISTED), went_out.head(MOST_LISTED)])
    show.cells(listed.select(now="status", memory="content"), width=640)
    if listed.height < came_in.height + went_out.height:
        show.text(f"The first {MOST_LISTED} each way, by rank.", "note")


def _named(memories: pl.DataFrame) -> str:
    named = memories.height if memories.height <= MOST_NAMED else 1
    names = [quote(content, 44) for content in memories["content"].head(named)]
    rest = [count(memories.height - named, "other")] if memories.height > named else []
    return join_and(names + rest) or "nobody"
