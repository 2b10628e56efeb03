"""The view, mirrored in the URL. It carries names and numbers, never paths or memory text."""

import json
import math
from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from whyforget.compaction.loops import DROP_RULES
from whyforget.model.errors import InputError
from whyforget.model.policy import Salience
from whyforget.model.settings import differences, parse_settings
from whyforget.model.times import parse_as_of
from whyforget.policy.registry import SCORERS
from whyforget_dashboard.state.study import store_choices, store_of
from whyforget_dashboard.state.view import LAUNCHED, TOURED, UPLOADED, WORKSPACE, View, opening_policy

MOST_ROUNDS = 12
_OWN_PARAMETER = {
    "name": "policy",
    "cap": "cap",
    "unit": "unit",
    "recall.weight": "weight",
    "compared": "compared",
}
_MAY_HOLD_MEMORY_TEXT = "protect.contains"
_HOLD_TOPICS = ("protect.topics", "recall.always_topics")


def _within(read: Callable[[str], Any], lowest: float = 0, highest: float = math.inf) -> Callable[[str], Any]:
    def check(written: str) -> Any:
        if not lowest <= (value := read(written)) <= highest:
            raise ValueError(written)
        return value

    return check


def _one_of(names: Iterable[str]) -> Callable[[str], str]:
    return {name: name for name in names}.__getitem__


def _switch(written: str) -> bool:
    return {"True": True, "False": False}[written]


def _date(written: str) -> str:
    parse_as_of(written)
    return written


# Fields of the view that have a parameter of the same name, and how each is read.
_FIELDS: dict[str, Callable[[str], Any]] = {
    "scope": str,
    "as_of": _date,
    "question": _within(int),
    "memory": str,
    "infer": _switch,
    "mask": _switch,
    "mask_after_tour": _switch,
    "section": str,
    "part": str,
    "target": _within(float, 0.5, 1),
    "margin": _within(float, 0, 1),
    "confidence": _within(float, 0.5, 0.99),
    "keep": _within(float, 0.05, 1),
    "rounds": _within(int, 1, MOST_ROUNDS),
    "drop": _one_of(DROP_RULES),
    "evicted_only": _switch,
    "compare": _one_of(SCORERS),
    "against": _one_of(SCORERS),
    "archive": _switch,
    "shared_days": _within(float, 1e-9, 1e9),
    "ebbinghaus": _switch,
    "signal": _one_of(Salience.model_fields),
}


def restore(view: View) -> None:
    """Read a new tab's URL. A parameter that makes no sense is reported and left out."""
    for name in ("store", *_FIELDS, "user", "row", "topic", *_OWN_PARAMETER.values(), "set"):
        for written in st.query_params.get_all(name):
            try:
                _apply(view, name, written)
            except (ValueError, KeyError):
                problem = f"{name}={written[:40]} cannot be used, so it was left out"
                view.problems.append(InputError("The address", problem, "Set it on the page instead"))


def _apply(view: View, name: str, written: str) -> None:
    if name == "store":
        view.open_store({store.removeprefix(WORKSPACE): store for store in store_choices(view)}[written])
    elif name == "user":
        scopes = list(store_of(view).scopes)
        view.scope = scopes[_within(int, 1, len(scopes))(written) - 1]
    elif name == "row":
        ids = store_of(view).records["id"]
        view.memory = ids[_within(int, 1, len(ids))(written) - 1]
    elif name == "topic":
        view.topics = (*view.topics, written)
    elif name == "set":
        view.change_policy(parse_settings([written]))
    elif name in _FIELDS:
        setattr(view, name, _FIELDS[name](written))
    else:
        view.change_policy({key: written for key, own in _OWN_PARAMETER.items() if own == name})


def _number_the_names(view: View, wanted: dict[str, list[str]]) -> None:
    """A user goes by their place in the store, and so does a memory, whose id may name the user."""
    if not any([wanted.pop("scope", None), wanted.pop("memory", None)]):
        return
    store = store_of(view)
    if view.scope in store.scopes:
        wanted["user"] = [str(list(store.scopes).index(view.scope) + 1)]
    if view.memory is not None and (row := store.records["id"].index_of(view.memory)) is not None:
        wanted["row"] = [str(row + 1)]


def mirror(view: View) -> None:
    fresh = View(view.store, view.baseline, view.baseline)
    wanted = {} if view.store in (LAUNCHED, UPLOADED) else {"store": [view.store.removeprefix(WORKSPACE)]}
    if view.store == TOURED:
        wanted = {"tour": [str(view.tour)]}
    changes = {"cap": view.policy.cap} | differences(view.policy, opening_policy(view.store))
    for private in (_MAY_HOLD_MEMORY_TEXT, *(_HOLD_TOPICS if view.mask else ())):
        changes.pop(private, None)
    wanted |= {name: [str(changes.pop(key))] for key, name in _OWN_PARAMETER.items() if key in changes}
    if changes:
        wanted["set"] = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in changes.items()]
    for name in _FIELDS:
        value = getattr(view, name)
        typed_text = name == "question" and isinstance(value, str)
        if value != getattr(fresh, name) and not typed_text:
            wanted[name] = [str(value)]
    if view.mask:
        _number_the_names(view, wanted)
    elif view.topics:
        wanted["topic"] = list(view.topics)
    if wanted != {name: st.query_params.get_all(name) for name in st.query_params}:
        st.query_params.from_dict(wanted)
