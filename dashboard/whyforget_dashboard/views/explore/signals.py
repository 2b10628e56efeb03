"""The settings that change who is evicted, and who moved when they last changed."""

from dataclasses import dataclass

import polars as pl
import streamlit as st

from whyforget.analysis.inspection import labels_in, weight_is_idle
from whyforget.model.text import count, join_and, quote
from whyforget.policy.files import flatten
from whyforget.policy.plan import Moves, moves
from whyforget.policy.scorer import TERM
from whyforget.policy.settings import Salience
from whyforget_dashboard import mask, show
from whyforget_dashboard.controls import bound, bound_to_policy, bound_to_view
from whyforget_dashboard.study import Study, remembered
from whyforget_dashboard.view import View

SIGNALS = list(Salience.model_fields)
MOST_NAMED = 2


def signal_weights(view: View, study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        show.text("Signal weights", "heading")
        with st.popover("Protect"):
            _protection(view, study)
        st.button("Reset", on_click=view.reset)
    chooser, slider, rest = st.columns([1.35, 1.5, 0.75], vertical_alignment="center")
    in_view = view.signal
    chooser.selectbox("Signal", SIGNALS, label_visibility="collapsed", **bound_to_view(view, "signal"))
    with slider:
        _weight(view, in_view, "in-view", labelled=False)
    # Drawn only while open: every element adds to the wait after each release.
    if (folded := rest.popover("All", key="all-weights", on_change="rerun")).open:
        with folded:
            _all_weights(view, study)
    _say_if_idle(study, in_view)


def _all_weights(view: View, study: Study) -> None:
    for signal in SIGNALS:
        _weight(view, signal, "folded", labelled=True)
        _say_if_idle(study, signal)
    floor = view.baseline.tiers.long_term or type(view.policy)().tiers.long_term
    st.toggle(
        "Cap only: set the floor to 0, so that nothing fades",
        **bound(
            "cap-only",
            view.policy.tiers.long_term == 0,
            lambda on: view.change_policy({"tiers.long_term": 0 if on else floor}),
        ),
    )


def _weight(view: View, signal: str, place: str, *, labelled: bool) -> None:
    setting = f"salience.{signal}"
    value = flatten(view.policy)[setting]
    st.slider(
        f"Weight of {signal}",
        min(0.0 if signal == "base" else -0.5, value),
        max(1.0 if signal == "base" else 0.5, value),
        step=0.01,
        label_visibility="visible" if labelled else "collapsed",
        **bound_to_policy(view, setting, f"{place}-{signal}"),
    )


def _say_if_idle(study: Study, signal: str) -> None:
    if TERM + signal not in study.ranking.memories.columns:
        show.text(f"Policy {study.policy.name} does not weigh {signal}, so this changes nothing.", "note")
    elif weight_is_idle(study.ranking.memories, signal):
        show.text(f"The {signal} signal is absent from this store, so its slider changes nothing.", "note")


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


def last_moves(study: Study) -> None:
    """Who came in and went out with the last change. It stays until the next one."""
    last: _Shown | None = st.session_state.get("last-shown")
    if last is None or (last.study.store.fingerprint, last.study.scope) != (
        study.store.fingerprint,
        study.scope,
    ):
        last = _Shown(study, None)
    elif (last.study.key, last.study.policy.cap) != (study.key, study.policy.cap):
        last = _Shown(study, moves(last.study.plan, study.plan))
    st.session_state["last-shown"] = last
    with st.container(key="moves", gap="xxsmall"):
        if last.moves is None:
            show.text("Signal weights do change who is evicted.", "note")
            return
        show.text(f"▲ Came in: {_named(last.moves.came_in)}")
        show.text(f"▼ Went out: {_named(last.moves.went_out)}")
        if max(last.moves.came_in.height, last.moves.went_out.height) > MOST_NAMED:
            with st.popover("Everyone who moved"):
                moved = pl.concat([last.moves.came_in.head(500), last.moves.went_out.head(500)])
                st.dataframe(mask.frame(moved.select(now="status", memory="content")), width=640)


def _named(memories: pl.DataFrame) -> str:
    names = [quote(content, 44) for content in memories["content"].head(MOST_NAMED)]
    rest = [count(memories.height - MOST_NAMED, "other")] if memories.height > MOST_NAMED else []
    return join_and(names + rest) or "nobody"
