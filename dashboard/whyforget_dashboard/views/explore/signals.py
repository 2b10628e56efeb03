"""The settings that change who is evicted, and who moved when they last changed."""

from dataclasses import dataclass

import polars as pl
import streamlit as st

from whyforget.analysis.inspection import labels_in, weight_is_idle
from whyforget.api.study import Study
from whyforget.model.text import count, join_and, quote
from whyforget.policy.plan import Moves, moves
from whyforget.policy.scorer import TERM
from whyforget_dashboard.state.study import remembered
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import live, show
from whyforget_dashboard.widgets.controls import bound, bound_to_policy, popover
from whyforget_dashboard.widgets.mask import redactor

MOST_NAMED = 2
MOST_LISTED = 500


def signal_weights(view: View, study: Study) -> None:
    live.signal_slider(view)
    if reason := _why_idle(study, view.signal):
        show.text(f"No effect: the signal is {reason}.", "note")
    with st.container(horizontal=True, gap="xsmall"):
        popover("All weights", "all-weights", lambda: _all_weights(view, study), tall=True)
        popover("Protect", "protect", lambda: _protection(view, study), tall=True)
        st.button("Reset", on_click=view.reset)


def _all_weights(view: View, study: Study) -> None:
    idle: dict[str, list[str]] = {}
    for signal, _ in view.policy.salience:
        if reason := _why_idle(study, signal):
            idle.setdefault(reason, []).append(signal)
    notes = [f"No effect, {reason}: {join_and(signals)}." for reason, signals in idle.items()]
    live.signal_sliders(view, " ".join(notes))
    floor = view.baseline.tiers.long_term or type(view.policy)().tiers.long_term
    st.toggle(
        "Cap only: set the floor to 0, so that nothing fades",
        **bound(
            "cap-only",
            view.policy.tiers.long_term == 0,
            lambda on: view.change_policy({"tiers.long_term": 0 if on else floor}),
        ),
    )


def _why_idle(study: Study, signal: str) -> str | None:
    if TERM + signal not in study.ranking.memories.columns:
        return "not weighed by this policy"
    if weight_is_idle(study.ranking.memories, signal):
        return "absent from this store"
    return None


def _protection(view: View, study: Study) -> None:
    st.caption("Protected memories are treated as pinned: they stay, and others go in their place.")
    if view.mask:
        show.needs_real_text("choose topics or words")
        return
    found = remembered(("labels", study.state_key), lambda: labels_in(study.ranking.memories))
    for label, name in (("Topics", "topics"), ("Types", "types"), ("Words", "contains")):
        chosen = getattr(view.policy.protect, name)
        st.multiselect(
            label,
            list(dict.fromkeys([*found.get(name, []), *chosen])),
            accept_new_options=True,
            placeholder="Type a word" if name == "contains" else "Choose",
            **bound_to_policy(view, f"protect.{name}"),
        )


@dataclass(frozen=True)
class _Shown:
    study: Study
    moves: Moves | None


def last_moves(study: Study) -> Moves | None:
    """Who came in and went out with the last change. It stays until the next one."""
    last: _Shown | None = st.session_state.get("last-shown")
    if last is None or (last.study.store.fingerprint, last.study.scope) != (
        study.store.fingerprint,
        study.scope,
    ):
        last = _Shown(study, None)
    elif (last.study.ranking_key, last.study.policy.cap) != (study.ranking_key, study.policy.cap):
        last = _Shown(study, moves(last.study.plan(), study.plan()))
    st.session_state["last-shown"] = last
    return last.moves


def show_moves(moved: Moves | None) -> None:
    with st.container(key="moves", gap="xxsmall"):
        if moved is None:
            show.text("Signal weights do change who is evicted.", "note")
            return
        lines = f"▲ Came in: {_named(moved.came_in)}", f"▼ Went out: {_named(moved.went_out)}"
        st.html("".join(map(show.paragraph, lines)))
        if max(moved.came_in.height, moved.went_out.height) > MOST_NAMED:
            popover("Everyone who moved", "all-moves", lambda: _all_moves(moved), tall=True)


def _all_moves(moved: Moves) -> None:
    listed = pl.concat([moved.came_in.head(MOST_LISTED), moved.went_out.head(MOST_LISTED)])
    st.dataframe(redactor().table(listed.select(now="status", memory="content")), width=640)
    if listed.height < moved.came_in.height + moved.went_out.height:
        show.text(f"The first {MOST_LISTED} each way, by rank.", "note")


def _named(memories: pl.DataFrame) -> str:
    named = memories.height if memories.height <= MOST_NAMED else 1
    names = [quote(content, 44) for content in memories["content"].head(named)]
    rest = [count(memories.height - named, "other")] if memories.height > named else []
    return join_and(names + rest) or "nobody"
