"""Controls that answer during a drag, which `st.slider` cannot.

Each paints frames that the engine has worked out, and tells the server only on release. Their
scripts put text on the page through `textContent` alone.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from whyforget import Study
from whyforget.caps.tiers import forecast_lead
from whyforget.enforcement.status import held_sentence
from whyforget_dashboard.frames import cap_frame, cap_frames, question_frames
from whyforget_dashboard.memory_map import map_frame, trail
from whyforget_dashboard.server import ERASURES
from whyforget_dashboard.state import identity, recorded
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import mask, show
from whyforget_dashboard.widgets.controls import attempt
from whyforget_dashboard.widgets.mask import redactor

_HERE = Path(__file__).parent


def _read(*files: str) -> str:
    return "\n".join((_HERE / file).read_text(encoding="utf-8") for file in files if file)


def _component(name: str, *scripts: str, css: str = "") -> Callable[..., object]:
    html, js = _read(f"{name}.html"), _read("slider.js", *scripts, f"{name}.js")
    return st.components.v2.component(f"whyforget_{name}", html=html, css=_read("live.css", css), js=js)


_MAP = _component("map", "labels.js", "clock.js", css="map.css")
_VERDICT, _CAP, _WEIGHT, _SIGNALS = map(_component, ("verdict", "cap", "weight", "signals"))
_TAB = st.components.v2.component("whyforget_tab", js=_read("slider.js", "tab.js"))


def tab_script() -> None:
    """Draws nothing. It looks after clicks, keys, downloads, history, erasures and a lost connection."""
    run = get_script_run_ctx()
    erasures = identity.role() and {"address": ERASURES, "seen": recorded.erasures()}
    data = {"session": run and run.session_id, "erasures": erasures}
    _TAB(key="tab-script", data=data, on_rerun_change=lambda: None)


def _receiver(key: str, name: str, update: Callable[[Any], object]) -> Callable[[], None]:
    def receive() -> None:
        message = st.session_state[key][name]
        # The script takes the server's value only once its own last message has come back.
        st.session_state[f"{key}.{name}.received"] = message["stamp"]
        attempt(lambda: update(message["value"]))

    return receive


def verdict(study: Study, explained: str | None = None) -> None:
    """It also carries the server's cap and the explained memory to the slider and the map, whose own data
    must stay constant.
    """
    data = redactor().data(
        {"frame": cap_frame(study, study.cap), "followed": explained and trail(study, explained)}
    )
    data["recalls"] = study.scope is not None and not study.ranking.cuts_a_file
    data["lead"] = forecast_lead(study.ranking)
    received = st.session_state.get("cap.cap.received")
    _VERDICT(key="verdict", data=data | {"study": mask.key(study.ranking_key), "received": received})


def cap_slider(view: View, study: Study) -> None:
    data = redactor().data(cap_frames(study, view.baseline.cap)) | {"study": mask.key(study.ranking_key)}
    receive = _receiver("cap", "cap", lambda cap: view.change_policy({"cap": cap}))
    _CAP(key="cap", data=data, on_cap_change=receive)
    show.text(held_sentence(study), "note")


def memory_map(view: View, study: Study) -> None:
    def explain(row: int) -> None:
        view.memory = study.store.records["id"][row]

    drawn_for = view.store, view.scope, view.tour

    def move_to(date: str | None) -> None:
        if drawn_for == (view.store, view.scope, view.tour):  # Play's last date may come after the user left
            view.as_of = study.replace(as_of=date).as_of

    data = redactor().data(map_frame(study)) | {
        "study": mask.key(study.ranking_key),
        "store": mask.key((study.store.fingerprint, study.scope)),
        "isLatest": view.as_of is None,
        "received": st.session_state.get("map.date.received"),
    }
    on_memory, on_date = _receiver("map", "memory", explain), _receiver("map", "date", move_to)
    _MAP(key="map", data=data, on_memory_change=on_memory, on_date_change=on_date)


def weight_slider(view: View, study: Study, question: str) -> None:
    data = redactor().data(question_frames(study, question)) | {
        "weight": view.policy.recall.weight,
        "received": st.session_state.get("weight.weight.received"),
    }
    receive = _receiver("weight", "weight", lambda weight: view.change_policy({"recall.weight": weight}))
    _WEIGHT(key="weight", data=data, on_weight_change=receive)


def _weight_range(signal: str, weight: float) -> tuple[float, float]:
    """The usual range, stretched in whole steps to hold a policy file's weight."""
    lowest, highest = (0.0, 1.0) if signal == "base" else (-0.5, 0.5)
    return min(lowest, math.floor(weight * 100) / 100), max(highest, math.ceil(weight * 100) / 100)


def signal_sliders(view: View, note: str) -> None:
    """One element for them all: a Streamlit slider for each would slow every release."""
    receive = _receiver("signals", "weights", lambda weights: view.change_policy({"salience": weights}))
    weights = view.policy.salience.model_dump()
    data = {
        "weights": weights,
        "ranges": {signal: _weight_range(signal, weight) for signal, weight in weights.items()},
        "received": st.session_state.get("signals.weights.received"),
        "note": note,
    }
    _SIGNALS(key="signals", data=data, on_weights_change=receive)
