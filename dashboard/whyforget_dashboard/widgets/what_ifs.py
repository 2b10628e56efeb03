"""What-ifs: trying something on a memory, to see it climb back and whom it displaces."""

from functools import partial
from typing import Any

import polars as pl
import streamlit as st

from whyforget import Event, Explanation, Study
from whyforget.model.text import count, quote
from whyforget.policy.plan import moves
from whyforget.policy.remedies import Remedy
from whyforget.policy.scorer import Row
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import mask, show
from whyforget_dashboard.widgets.controls import bound, once, pick

_BUTTONS: dict[Any, str] = {"use": "Use it", "confirm": "Confirm it", "pin": "Pin it"}
_NOUNS = {"use": "a use", "confirm": "a confirmation", "pin": "a pin"}


def what_if_panel(view: View, study: Study, explanation: Explanation) -> None:
    show.text("A what-if happens on the as-of date, in this tab only. Nothing is saved.", "note")
    scope, id = explanation.scope, explanation.id
    if explanation.remedies:
        with show.row(key="remedies", gap="xsmall"):
            show.label("What would save it:", "body")
            for remedy in explanation.remedies:
                apply = partial(_apply, view, explanation, remedy)
                st.button(_action(remedy), **once(f"remedy-{remedy.kind}", apply))
    _controls(view, study, scope, id, {each.kind for each in explanation.remedies if (each.value or 1) == 1})
    if not any(event.scope == scope for event in study.what_ifs):
        return _in_force(view, study)
    plans = study.replace(what_ifs=()).plan(), study.plan()
    before, after = (plan.memories.filter(scope=scope, id=id).row(0, named=True) for plan in plans)
    moved, others = moves(*plans), (pl.col("scope") == scope) & (pl.col("id") != id)
    displaced = moved.went_out.filter(others)
    show.text(_change(before, after), "memory")
    show.text(_displaced(displaced["content"]))
    _in_force(view, study)
    sides = {"as it is": _figures(before), "with what-ifs": _figures(after)}
    st.dataframe(pl.DataFrame({"": ["status", "rank", "strength", "type"]} | sides))
    for title, rows in (("▼ Went out", displaced), ("▲ Also came in", moved.came_in.filter(others))):
        if not rows.is_empty():
            show.text(f"{title}: {count(rows.height, 'memory')}", "heading")
            show.table(rows.select(now="status", rank="rank", memory="content"), rows=4)
    return None


def _change(before: Row, after: Row) -> str:
    name, status, rank = quote(after["content"], 60), after["status"], after["rank"]
    if rank is None:
        state = "not yet created" if status == "future" else status
        return f"{name} is {state} on this date, and no what-if changes that."
    if before["status"] == status:
        place = "at" if before["rank"] == rank else f"going from rank {before['rank']:,} to"
        return f"{name} stays {status}, {place} rank {rank:,}."
    verb = "climbs back" if status == "kept" else "goes"
    return f"{name} {verb} from {before['status']} to {status}, at rank {rank:,}."


def _displaced(texts: pl.Series) -> str:
    rest = f" and {count(len(texts) - 1, 'other')}" if len(texts) > 1 else ""
    return f"Displaced: {quote(texts[0], 80)}{rest}." if len(texts) else "Nobody is displaced."


def _figures(row: Row) -> list[str]:
    return [row["status"], f"{row['rank']:,}" if row["rank"] else "–", f"{row['strength']:.3f}", row["type"]]


def _action(remedy: Remedy) -> str:
    if remedy.kind == "use":
        return "Use it once" if remedy.value == 1 else f"Use it {remedy.value:,} times"
    return _BUTTONS.get(remedy.kind, f"Set {remedy.text}")


def _apply(view: View, explanation: Explanation, remedy: Remedy) -> None:
    view.memory = explanation.id
    if remedy.kind == "cap":
        view.change_policy({"cap": remedy.value})
    elif remedy.kind in ("use", "confirm", "pin"):
        for _ in range(remedy.value or 1):
            view.try_out(Event(explanation.scope, explanation.id, remedy.kind))


def _in_force(view: View, study: Study) -> None:
    if view.what_ifs:
        show.text("What-ifs in force", "heading")
    for place, event in enumerate(view.what_ifs):
        named = study.store.records.filter(scope=event.scope, id=event.id)["content"]
        where = "" if event.scope == study.scope else f" (user {mask.redactor().user(event.scope)})"
        with show.row(wrap=False):
            what = f"the type {event.value}" if event.kind == "retype" else _NOUNS.get(event.kind, event.kind)
            show.text(f"{quote(named[0] if len(named) else event.id, 50)}{where}: {what}")
            st.button("Undo", type="tertiary", **once(f"undo-{place}", partial(view.undo_what_if, place)))


def _controls(view: View, study: Study, scope: str, id: str, offered: set[str]) -> None:
    memory = study.ranking.memories.filter(scope=scope, id=id).row(0, named=True)
    retired = memory["retired"] is not None

    def retype(name: str | None) -> None:
        if name is not None:
            view.try_out(Event(scope, id, "retype", value=name))

    with show.row():
        for kind, label in _BUTTONS.items():
            if kind in offered:
                continue
            idle = (kind == "pin" and memory["pinned"]) or (kind == "confirm" and memory["as_of"] is None)
            event = Event(scope, id, kind)
            st.button(label, disabled=retired or idle, **once(f"try-{kind}", partial(view.try_out, event)))
        types = [name for name in study.policy.half_life_days if name != memory["type"]]
        pick("Another type", types, bound("try-type", None, retype), width=180, disabled=retired)
    if retired:
        nothing = "It is not live on this date, so there is nothing to try."
        show.text(f"{nothing} Choose an as-of date when it is.", "note")


def say_left_out(view: View) -> None:
    """For a page that shows the store as it really is."""
    if view.what_ifs:
        show.text("What-ifs are left out here: this is the store as it is.", "note")
