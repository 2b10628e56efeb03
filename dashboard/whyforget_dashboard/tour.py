"""A guided tour of the samples. Each step sets the real controls and the page works out the result,
so a caption says where to look and never gives a figure."""

from dataclasses import dataclass, field
from html import escape
from typing import Any
from urllib.parse import parse_qs, urlencode

import streamlit as st

from whyforget import InputError
from whyforget_dashboard.navigation import HOME, PAGES
from whyforget_dashboard.state.address import current, journey, restore
from whyforget_dashboard.state.view import TOURED, UPLOADED, Asked, View, home_store, opening_policy
from whyforget_dashboard.widgets import mask, show

_EARLIER = "view before the tour"
# The parts of a view that the tour leaves alone.
_OWN_TO_THE_TAB = {"upload", "problems", "mask_after_tour", "before_tour"}


@dataclass(frozen=True)
class Step:
    title: str
    caption: str
    spotlight: str | None = None
    """The key of the part to look at."""
    page: str = HOME
    settings: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, Any] = field(default_factory=dict)
    """Fields of the view."""
    complaint: str = ""


STEPS = (
    Step(
        "The cap that does not bind",
        "Each mark on the map is one of Priya's memories, and sinks as it ages. This cap has room to spare, "
        "so it evicts nothing. Every control is live.",
        "map",
        settings={"cap": 20},
    ),
    Step(
        "The cap that forgets the diet",
        "With a slightly lower cap the cut rises, and the weakest memories go. One of them is something "
        "Priya does not eat, so an exam question breaks.",
        "map",
        settings={"cap": 16},
    ),
    Step(
        "Why",
        "Signals add to a base, and age wears the sum down to strength. No signal speaks for this memory, "
        "so age alone sinks it. On the right is each step, and what would save it.",
        "why",
        settings={"cap": 16},
    ),
    Step(
        "The protection that loses the employer",
        "The cap is tighter, and the topic diet is protected. Protection makes no room: "
        "the diet stays, and other memories go in its place.",
        "map",
        settings={"cap": 10, "protect.topics": ["diet"]},
        choices={"memory": "m35"},  # the employer
    ),
    Step(
        "The salience weight that answers the wrong question",
        "Nothing is evicted, yet an important memory now outranks the relevant one. "
        "Drag the weight down to get the employer back.",
        "weight",
        settings={"cap": 20, "recall.weight": 2},
    ),
    Step(
        "The summary of a summary",
        "Naive summarises its last summary, and loses more claims every round. "
        "Re-derived goes back to the originals, and loses only once. Both lose the diet.",
        page="compaction",
        choices={"drop": "head"},
    ),
    Step(
        "The rule that a compaction lost",
        "This is a day with a coding agent. Each row follows something that the user said through "
        "the agent's own summaries. Click a row to see the evidence.",
        page="compaction",
        choices={"transcript": "long-session"},
    ),
    Step(
        "The proof, on traffic",
        "For a fleet of users, the backtest replays their searches night by night. "
        "It shows what this cap would have missed, and which cap to set.",
        page="choose",
        settings={"cap": 40, "tiers.long_term": 0},
        choices={"tour_sample": "support-fleet", "section": "Backtest"},
    ),
    Step(
        "An auditor's question",
        "Priya complains, and an auditor types her words. "
        "The answer names the memory and the cause, and says whether that was recorded or simulated.",
        page="audit",
        settings={"cap": 16},
        complaint="it forgot that I do not eat meat",
    ),
)


def resume(view: View, address: dict[str, list[str]]) -> None:
    """Go to the step in the address, or leave the tour if it has none."""
    written = address["tour"][-1] if "tour" in address else None
    if written and written in [str(number) for number in range(1, len(STEPS) + 1)]:
        if view.store != TOURED:
            view.mask |= "True" in (*address.get("mask", ()), *address.get("mask_after_tour", ()))
            _remember(view, HOME, address.get("before", [""])[-1])
            if journey().is_new:  # after a refresh, only the address knows the former view
                del st.session_state[_EARLIER]
        if "cap" not in address or view.tour != int(written):
            _go(view, int(written))
        if "cap" not in address:  # a step's number alone stands for its page and settings
            return
    else:
        if view.store == TOURED:
            _end(view)
        if written is not None:
            problem = f"tour={written[:40]} is not a step of the tour, so it was left out"
            view.problems.append(InputError("The address", problem, "Press Tour to start it"))
    view.destination = None


def lift_mask(view: View, page: str) -> None:
    """Only where nothing but the invented sample can show: other sections may hold the user's own files."""
    if view.store == TOURED:
        step = STEPS[view.tour - 1]
        in_section = view.section in (None, step.choices.get("section"))
        is_own = view.exam or view.transcript == UPLOADED
        on_step = page == step.page and in_section and not is_own
        view.mask = view.mask_after_tour and not on_step


def strip(view: View) -> None:
    """It takes the context bar's place, so that no page grows taller."""
    number, step = view.tour, STEPS[view.tour - 1]
    with show.row(key="tour"):
        sample = step.choices.get("transcript", view.tour_sample)
        place = f"Tour {number} of {len(STEPS)}<small>{sample} (sample)</small>"
        st.html(f'<p class="wf-tour-place">{place}</p>', width="content")
        st.html(
            f'<p class="wf-body" aria-live="polite"><b>{escape(step.title)}.</b> {escape(step.caption)}</p>'
        )
        # `live/tab.js` knows these keys, and presses them for Page Up and Page Down.
        st.button("Back", key="tour-back", disabled=number == 1, on_click=_turn, args=(view, -1))
        last = number == len(STEPS)
        st.button("Next", key="tour-next", type="primary", disabled=last, on_click=_turn, args=(view, 1))
        st.button("End", on_click=_end, args=(view,))
    if step.spotlight:
        st.html(f"<style>.st-key-{step.spotlight} {{ outline: var(--wf-spotlight); }}</style>")


def start(view: View, page: str) -> None:
    _remember(view, page, f"{page}?{urlencode(current(), doseq=True)}")
    _go(view, 1)


def _remember(view: View, page: str, address: str) -> None:
    st.session_state[_EARLIER] = _borrowed(view), page, mask.placeholders()
    view.mask_after_tour, view.before_tour = view.mask, address


def _borrowed(view: View) -> dict[str, Any]:
    return {name: value for name, value in vars(view).items() if name not in _OWN_TO_THE_TAB}


def _clear(view: View, number: int) -> None:
    vars(view).update(_borrowed(View(TOURED, opening_policy(TOURED), opening_policy(TOURED), tour=number)))
    st.session_state.pop("last-shown", None)  # who moved between two steps is no result


def _turn(view: View, by: int) -> None:
    if view.store == TOURED and 1 <= view.tour + by <= len(STEPS):
        _go(view, view.tour + by)


def _go(view: View, number: int) -> None:
    step = STEPS[number - 1]
    _clear(view, number)
    view.change_policy(step.settings)
    view.baseline = view.policy
    vars(view).update(step.choices)
    view.destination, view.asked = step.page, Asked(text=step.complaint)


def _end(view: View) -> None:
    if _EARLIER in st.session_state:
        earlier, page, session = st.session_state.pop(_EARLIER)
        st.session_state.update(session)
        vars(view).update(earlier)
    else:  # a refresh or an erasure has dropped every copy that this tab held
        _clear(view, 0)
        view.open_store(home_store())
        page, _, query = view.before_tour.partition("?")
        restore(view, parse_qs(query, keep_blank_values=True))
    view.destination = page if page in PAGES else HOME
    view.mask, view.mask_after_tour = view.mask_after_tour, False
    st.session_state.pop("last-shown", None)
