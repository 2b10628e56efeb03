"""The view, mirrored in the URL. It carries names and numbers, never paths or memory text.

Of anything else in the view it says only that it was there, so that a tab which lacks it can say so.
"""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from whyforget import InputError
from whyforget.compaction.loops import DROP_RULES
from whyforget.model.policy import differences, parse_settings
from whyforget.model.times import parse_as_of
from whyforget.policy.registry import SCORERS
from whyforget_dashboard.state.study import store_choices, store_of
from whyforget_dashboard.state.view import (
    LAUNCHED,
    TOURED,
    UPLOADED,
    WORKSPACE,
    View,
    home_store,
    launch,
    live_name,
    opening_policy,
    opening_view,
)
from whyforget_samples import TRANSCRIPTS

Address = dict[str, list[str]]

MOST_ROUNDS = 12
_OWN_PARAMETER = {
    "name": "policy",
    "cap": "cap",
    "unit": "unit",
    "recall.weight": "weight",
    "compared": "compared",
}
_MAY_HOLD_MEMORY_TEXT = {"protect.contains": "words"}
_HOLD_TOPICS = {"protect.topics": "topics", "recall.always_topics": "always"}


@dataclass
class Journey:
    """The addresses that a tab has been at, so that Back and Forward can be followed."""

    arrival: tuple[Address, Address | None] = ({}, {})
    """The address that was followed last, and how `mirror` would have put it."""
    awaited: Address | None = None
    """An address that cannot be followed until its store is uploaded again."""
    lost: set[str] = field(default_factory=set)
    """Unsaved things that an address told of, and this tab has never had."""
    known: set[str] = field(default_factory=set)
    """Those that it has had, or has gone on without."""

    @property
    def is_new(self) -> bool:
        return not any(self.arrival)

    def give_up(self) -> None:
        self.known |= self.lost
        self.awaited, self.lost = None, set()


def journey() -> Journey:
    held: Journey = st.session_state.setdefault("journey", Journey())
    return held


def _within(read: Callable[[str], Any], lowest: float = 0, highest: float = math.inf) -> Callable[[str], Any]:
    def check(written: str) -> Any:
        if not lowest <= (value := read(written)) <= highest:
            raise ValueError(written)
        return value

    return check


def _one_of(names: Iterable[str]) -> Callable[[str], str]:
    return {name: name for name in names}.__getitem__


_switch = {"True": True, "False": False}.__getitem__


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
    "transcript": _one_of([UPLOADED, *TRANSCRIPTS]),
    "target": _within(float, 0.5, 1),
    "margin": _within(float, 0, 1),
    "confidence": _within(float, 0.5, 0.99),
    "keep": _within(float, 0.05, 1),
    "rounds": _within(int, 1, MOST_ROUNDS),
    "drop": _one_of(tuple(DROP_RULES)),
    "evicted_only": _switch,
    "compare": _one_of(SCORERS),
    "against": _one_of(SCORERS),
    "archive": _switch,
    "shared_days": _within(float, 1e-9, 1e9),
    "ebbinghaus": _switch,
}
# Back must not put a memory's text on the projector.
_MASKS = {"mask", "mask_after_tour"}


def current() -> Address:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def to_follow() -> Address | None:
    """The address leads in a new tab and after Back or Forward. At any other time the view does."""
    run = get_script_run_ctx()
    if "view" not in st.session_state or (run and run.is_history_navigation):
        return current()
    return journey().awaited if st.session_state["view"].upload else None


def _private_settings(view: View) -> dict[str, str]:
    return _MAY_HOLD_MEMORY_TEXT | (_HOLD_TOPICS if view.mask else {})


def _unsaved(view: View) -> set[str]:
    changed = differences(view.policy, opening_policy(view.store))
    held = {
        "what-ifs": view.what_ifs,
        "exam": view.exam is not None,
        "log": view.log not in (None, launch().usage),
        "filter": view.mask and view.topics,
    } | {name: setting in changed for setting, name in _private_settings(view).items()}
    return {name for name, is_held in held.items() if is_held}


def _start_over(view: View, store: str) -> None:
    """Clear whatever an address can hold, and keep the rest."""
    if store != view.store:
        view.open_store(store)
    opening = opening_view(store)
    for name in _FIELDS.keys() - _MASKS:
        setattr(view, name, getattr(opening, name))
    changed = differences(view.policy, opening.policy)
    view.policy, view.topics = opening.policy, view.topics if view.mask else ()
    view.change_policy({name: changed[name] for name in _private_settings(view) if name in changed})


def restore(view: View, address: Address) -> None:
    """A parameter that makes no sense is reported and left out."""
    stores = {store.removeprefix(WORKSPACE): store for store in store_choices(view)}
    named = address.get("store", [""])[-1]
    if named == live_name():
        address = {name: written for name, written in address.items() if name != "store"}
    journey().arrival, journey().awaited = (address, None), None
    journey().lost = set(address.get("unsaved", ())) - journey().known
    view.mask |= "True" in address.get("mask", ())
    if named == UPLOADED and view.upload is None:
        journey().awaited = address | ({"mask": ["True"]} if view.mask else {})
        return
    if view.store != TOURED:
        _start_over(view, stores.get(named, home_store()))
    elif "cap" in address:
        _start_over(view, TOURED)
    for name in ("store", *_FIELDS, "user", "row", "topic", *_OWN_PARAMETER.values(), "set"):
        for written in address.get(name, ()):
            try:
                _apply(view, name, written)
            except (ValueError, KeyError):
                problem = f"{name}={written[:40]} cannot be used, so it was left out"
                view.problems.append(InputError("The address", problem, "Set it on the page instead"))


def _apply(view: View, name: str, written: str) -> None:
    if name == "store":
        _one_of([view.store.removeprefix(WORKSPACE)])(written)  # it is open by now, if it exists
    elif name in _MASKS:
        setattr(view, name, _switch(written) or getattr(view, name))
    elif name in ("scope", "as_of") and not written:
        setattr(view, name, None)
    elif name == "user":
        scopes = list(store_of(view).scopes)
        view.scope = scopes[_within(int, 1, len(scopes))(written) - 1]
    elif name == "row":
        ids = store_of(view).records["id"]
        view.memory = ids[_within(int, 1, len(ids))(written) - 1]
    elif name == "topic":
        view.topics = tuple(dict.fromkeys((*view.topics, written)))
    elif name == "set":
        view.change_policy(parse_settings([written]))
    elif name in _FIELDS:
        setattr(view, name, _FIELDS[name](written))
    else:
        view.change_policy({key: written for key, own in _OWN_PARAMETER.items() if own == name})


def _number_the_names(view: View, wanted: Address) -> None:
    """A user goes by their place in the store, and so does a memory, whose id may name the user."""
    if not [wanted.pop(name) for name in ("scope", "memory") if getattr(view, name) is not None]:
        return
    store = store_of(view)
    if view.scope in store.scopes:
        wanted["user"] = [str(list(store.scopes).index(view.scope) + 1)]
    if view.memory is not None and (row := store.records["id"].index_of(view.memory)) is not None:
        wanted["row"] = [str(row + 1)]


def _address_of(view: View) -> Address:
    bare, opening = View(view.store, view.baseline, view.baseline), opening_view(view.store)
    wanted = {} if view.store == LAUNCHED else {"store": [view.store.removeprefix(WORKSPACE)]}
    if view.store == TOURED:
        # Back can lead to a tour that began before Mask was on, from an address that names someone.
        is_safe = not view.mask_after_tour or "mask=True" in view.before_tour
        before = view.before_tour if is_safe else ""
        wanted = {"tour": [str(view.tour)]} | ({"before": [before]} if before else {})
    changes = {"cap": view.policy.cap} | differences(view.policy, opening.policy)
    for private in _private_settings(view):
        changes.pop(private, None)
    wanted |= {name: [str(changes.pop(key))] for key, name in _OWN_PARAMETER.items() if key in changes}
    if changes:
        wanted["set"] = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in changes.items()]
    for name in _FIELDS:
        value = getattr(view, name)
        typed_text = name == "question" and isinstance(value, str)
        if not (value == getattr(bare, name) == getattr(opening, name) or typed_text):
            wanted[name] = ["" if value is None else str(value)]
    if view.mask:
        _number_the_names(view, wanted)
    elif view.topics:
        wanted["topic"] = list(view.topics)
    if unsaved := _unsaved(view) | journey().lost:
        wanted["unsaved"] = sorted(unsaved)
    return wanted


def mirror(view: View) -> None:
    kept = journey()
    kept.known |= _unsaved(view)
    kept.lost -= kept.known
    wanted, shown = kept.awaited or _address_of(view), current()
    if kept.arrival[1] is None:
        kept.arrival = kept.arrival[0], wanted
    # To spell out the address that the tab came by would add an entry to its history.
    names_someone = view.mask and shown.keys() & {"scope", "memory", "topic", "set"}
    # Back leaves Mask on, so the address must say so, or a refresh or a copy of it would unmask.
    unmasks = any(shown.get(name) != wanted[name] for name in _MASKS & wanted.keys())
    if wanted != shown and (names_someone or unmasks or (shown, wanted) != kept.arrival):
        st.query_params.from_dict(wanted)
