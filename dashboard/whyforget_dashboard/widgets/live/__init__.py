"""Controls that answer during a drag, which `st.slider` cannot.

Each paints frames that the engine has worked out, and tells the server only on release. Their
scripts put text on the page through `textContent` alone.
"""

import math
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson
import streamlit as st

from whyforget.analysis.cap_frames import CapFrames, Frame
from whyforget.analysis.fleet import Fleet
from whyforget.analysis.weight_frames import WeightFrames
from whyforget.api.study import Study
from whyforget.model.text import unit_label
from whyforget_dashboard.state.study import remembered
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import mask
from whyforget_dashboard.widgets.controls import attempt
from whyforget_dashboard.widgets.mask import redactor

_HERE = Path(__file__).parent


def _component(name: str) -> Callable[..., object]:
    def read(*files: str) -> str:
        return "\n".join((_HERE / file).read_text(encoding="utf-8") for file in files)

    return st.components.v2.component(
        f"whyforget_{name}",
        html=read(f"{name}.html"),
        css=read("live.css"),
        js=read("slider.js", f"{name}.js"),
    )


_VERDICT, _CAP, _WEIGHT = map(_component, ("verdict", "cap", "weight"))
_SIGNAL, _SIGNALS = map(_component, ("signal", "signals"))


def _receiver(key: str, name: str, update: Callable[[Any], object]) -> Callable[[], None]:
    def receive() -> None:
        message = st.session_state[key][name]
        # The script takes the server's value only once its own last message has come back.
        st.session_state[f"{key}.{name}.received"] = message["stamp"]
        attempt(lambda: update(message["value"]))

    return receive


def _frames(study: Study) -> CapFrames:
    return remembered(("cap frames", study.ranking_key), lambda: CapFrames(study.ranking, study.grading))


def verdict(study: Study, explained: str | None) -> None:
    _verdict(study, _frames(study).at(study.policy.cap), explained)


def fleet_verdict(study: Study, fleet: Fleet) -> None:
    _verdict(study, asdict(fleet.at(study.policy.cap)), None)


def _verdict(study: Study, frame: Frame, explained: str | None) -> None:
    """It also carries the server's cap to the slider, whose own data must stay constant."""
    data = {
        "study": mask.key(study.ranking_key),
        "frame": frame,
        "received": st.session_state.get("cap.cap.received"),
        "explained": explained,
    }
    _VERDICT(key="verdict", data=redactor().data(data))


def scope_stops(view: View, study: Study) -> Frame:
    """What the cap slider is sent."""
    frames = _frames(study)

    def prepare(largest: int) -> Frame:
        questions = {"questions": frames.questions(), "questionCount": frames.question_count}
        return {"stops": frames.stops(largest), **questions}

    return _stops(view, study, frames.largest_cap, prepare)


def fleet_stops(view: View, study: Study, fleet: Fleet) -> Frame:
    def prepare(largest: int) -> Frame:
        stops = [asdict(fleet.at(cap)) for cap in fleet.stops(largest)]
        return {"stops": stops, "users": fleet.capacity.users, "questions": [], "questionCount": 0}

    return _stops(view, study, fleet.largest_cap, prepare)


def _stops(view: View, study: Study, enough: int, prepare: Callable[[int], Frame]) -> Frame:
    largest = max(enough, view.baseline.cap if view.baseline.cap < 3 * enough else 0)
    unit = unit_label(study.policy.unit)

    def encode() -> Frame:
        # Once, since Streamlit would encode it all twice at every rerun.
        encoded = orjson.dumps({"unit": unit} | redactor().data(prepare(largest))).decode()
        return {"study": mask.key(study.ranking_key), "largest": largest, "encoded": encoded}

    return remembered(("cap stops", study.ranking_key, largest), encode)


def cap_slider(view: View, stops: Frame) -> None:
    def set_cap(cap: int) -> None:
        view.change_policy({"cap": cap})
        view.memory = None

    _CAP(
        key="cap",
        data=stops,
        on_cap_change=_receiver("cap", "cap", set_cap),
        on_memory_change=_receiver(
            "cap",
            "memory",
            lambda id: setattr(view, "memory", redactor().original(str(id)) if view.mask else str(id)),
        ),
    )


def weight_slider(view: View, frames: WeightFrames) -> None:
    data = redactor().data(asdict(frames)) | {
        "weight": view.policy.recall.weight,
        "received": st.session_state.get("weight.weight.received"),
    }
    receive = _receiver("weight", "weight", lambda weight: view.change_policy({"recall.weight": weight}))
    _WEIGHT(key="weight", data=data, on_weight_change=receive)


def _weight_range(signal: str, weight: float) -> tuple[float, float]:
    """The usual range, stretched in whole steps to hold a policy file's weight."""
    lowest, highest = (0.0, 1.0) if signal == "base" else (-0.5, 0.5)
    return min(lowest, math.floor(weight * 100) / 100), max(highest, math.ceil(weight * 100) / 100)


def _weights(view: View, key: str) -> Frame:
    weights = view.policy.salience.model_dump()
    return {
        "weights": weights,
        "ranges": {signal: _weight_range(signal, weight) for signal, weight in weights.items()},
        "received": st.session_state.get(f"{key}.weights.received"),
    }


def signal_slider(view: View) -> None:
    data = _weights(view, "signal") | {"signal": view.signal}

    def change(message: dict[str, Any]) -> None:
        view.change_policy({"salience": message["weights"]})
        if message["signal"] in data["weights"]:
            view.signal = message["signal"]

    _SIGNAL(key="signal", data=data, on_weights_change=_receiver("signal", "weights", change))


def signal_sliders(view: View, note: str) -> None:
    """One element for them all: a Streamlit slider for each would slow every release."""
    receive = _receiver("signals", "weights", lambda weights: view.change_policy({"salience": weights}))
    _SIGNALS(key="signals", data=_weights(view, "signals") | {"note": note}, on_weights_change=receive)
