"""Widgets that read and write the tab's `View`, and the question before unsaved work is dropped."""

import mimetypes
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

import polars as pl
import streamlit as st
from streamlit.delta_generator_singletons import context_dg_stack

from whyforget import InputError
from whyforget.model.policy import LARGEST_CAP, flatten
from whyforget.model.reading import Upload
from whyforget.model.secrets import HIDDEN, without_secrets
from whyforget.model.times import EARLIEST, LATEST
from whyforget_dashboard.state.view import View, current_view, workspace
from whyforget_dashboard.widgets import mask, show

Option = TypeVar("Option")
ERASURES_SEEN = "erasures seen"
"""How many the workspace had when this tab was drawn; missing if it could not be read."""
date_box = partial(st.date_input, min_value=EARLIEST, max_value=LATEST, format="YYYY-MM-DD")


def attempt(action: Callable[[], object]) -> None:
    """Run a callback, keeping any bad input for the page to report."""
    try:
        action()
    except InputError as error:
        current_view().problems.append(error)


def show_problems(view: View) -> None:
    """Those of callbacks and of the address, once."""
    while view.problems:
        show.error(view.problems.pop(0))


def keep(key: str, value: object) -> None:
    """For a choice that is no part of the view. It outlives its widget, but not an erasure."""
    st.session_state[key] = value


def bound(key: str, value: Any, update: Callable[[Any], object]) -> dict[str, Any]:
    """Keyword arguments that make a widget show `value` and hand what the user picks to `update`."""
    if any("popover" in block._ancestor_block_types for block in context_dg_stack.get()):
        key = _renewed(key, value)
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: attempt(lambda: update(st.session_state[key]))}


def _renewed(key: str, value: Any) -> str:
    """A closed popover's widget never hears of a new value, and sends the old one back. So replace it."""
    current: str = st.session_state.get(f"{key} key", key)
    if st.session_state.get(current, value) != value:
        current = st.session_state[f"{key} key"] = f"{key}-{uuid4().hex}"
    return current


def bound_to_view(view: View, name: str) -> dict[str, Any]:
    return bound(name, getattr(view, name), partial(setattr, view, name))


def bound_to_policy(view: View, setting: str, key: str | None = None) -> dict[str, Any]:
    value = flatten(view.policy)[setting]
    return bound(key or setting, value, lambda new: view.change_policy({setting: new}))


def bound_to_part(view: View, key: str, options: Sequence[Option], default: Option | None) -> dict[str, Any]:
    """For the choice within a section. One that is left over from another page gives the default."""

    def choose(option: Option | None) -> None:
        view.part = None if option in (None, default) else str(option)

    return bound(key, next((option for option in options if str(option) == view.part), default), choose)


def cap_box(view: View, label: str, key: str, **options: Any) -> None:
    st.number_input(label, 1, LARGEST_CAP, width=150, **bound_to_policy(view, "cap", key), **options)


def policy_button(view: View, label: str, changes: dict[str, Any], *, primary: bool = True) -> None:
    st.button(label, type="primary" if primary else "secondary", on_click=view.change_policy, args=(changes,))


def select(label: str, names: Mapping[Option, str], **options: Any) -> Any:
    """Each option reads as its name. These are made beforehand, since Streamlit may ask after the run."""
    return st.selectbox(label, list(names), format_func=lambda option: names.get(option, ""), **options)


def pick(label: str, options: Iterable[Any], tie: dict[str, Any], **more: Any) -> None:
    """A select box that may be empty, with a placeholder in place of its label. `tie` is from `bound`."""
    more.setdefault("placeholder", label)
    st.selectbox(label, list(options), index=None, label_visibility="collapsed", **tie, **more)


def several(label: str, options: Iterable[str], **more: Any) -> None:
    """A multiselect of a user's words. Its labels hide secrets, and its values are the real words."""
    hidden = enumerate({option: without_secrets(option) for option in options}.items(), 1)
    names = {real: real if name == real else f"{name} ({n})" for n, (real, name) in hidden}  # to tell apart
    st.multiselect(label, list(names), format_func=lambda option: names.get(option, option), **more)


def as_meant(typed: str, real: str) -> str:
    """What to save from a box that showed `real` without its secrets."""
    if typed == without_secrets(real):
        return real
    if HIDDEN in typed and without_secrets(real) != real:
        raise InputError(
            "The text", "it holds a hidden secret, so nothing changed", f"Type over {HIDDEN} too"
        )
    return typed


def user_table(view: View, users: pl.DataFrame, key: str, rows: int, **options: Any) -> None:
    """A click opens the row's `user`."""

    def open_user() -> None:
        if cells := st.session_state[key]["selection"]["cells"]:
            view.open_scope(users["user"][cells[0][0]])

    height = 38 + 35 * rows if users.height > rows else "content"
    show.cells(users, height=height, on_select=open_user, selection_mode="single-cell", key=key, **options)


def uploader(label: str, use: Callable[[list[Upload]], object], *, several: bool = False) -> None:
    """Hands files over once and then empties itself, so that the next upload is not added to the last."""
    turn = st.session_state.setdefault(f"{label} turn", 0)
    key = f"{label} {turn}"

    def uploaded() -> None:
        files = st.session_state[key] if several else [st.session_state[key]]
        if sources := [Upload(file.name, file.getvalue()) for file in files if file is not None]:
            st.session_state[f"{label} turn"] += 1
            attempt(lambda: use(sources))

    st.file_uploader(label, accept_multiple_files=several, key=key, on_change=uploaded)


def download(label: str, make: Callable[[], str | bytes], name: str, **options: Any) -> None:
    """It is disabled under Mask, and gives nothing if a memory was erased after the tab was drawn."""
    opened, seen = workspace(), st.session_state.get(ERASURES_SEEN)

    def checked() -> str | bytes:  # on a click, outside the script: only what is captured here can be read
        made = make()
        if seen is not None and opened.erasures() != seen:
            raise InputError(label, "a memory was erased after this page was drawn", "Reload the page")
        return made

    options = {"on_click": "ignore", "disabled": mask.redactor().on, **options}
    st.download_button(label, checked, name, mimetypes.guess_type(name)[0], **options)  # noqa: TID251


def expander(label: str, key: str, draw: Callable[[], object], **options: Any) -> None:
    """For content that is slow to work out: it is drawn only while open."""
    options.setdefault("on_change", "rerun")
    section = st.expander(label, key=key, **options)
    if section.open:
        with section:
            draw()


def popover(label: str, key: str, draw: Callable[[], object], *, tall: bool = False) -> None:
    """As `expander`. Not for a label that changes, which would close it, nor an upload, which that drops."""
    panel = st.popover(label, key=key, on_change="rerun")
    if panel.open:
        with panel.container(key=f"tall-{key}") if tall else panel:
            draw()


def section_chooser(view: View, sections: Sequence[str], opening: str | None = None) -> str:
    """Like tabs, but only the chosen section is computed, and the choice lives in the URL."""
    opening = opening or sections[0]
    current = view.section if view.section in sections else opening

    chosen = bound("section", current, lambda new: view.open_section(None if new == opening else new))
    st.segmented_control("Section", sections, required=True, label_visibility="collapsed", **chosen)
    return str(current)


def once(key: str, action: Callable[[], object]) -> dict[str, Any]:
    """Keyword arguments for a button that writes. Each click changes its key, so a double click is one.

    `live/tab.js` knows the key's prefix, and stops a second click that would land on the next drawing.
    """
    turn = st.session_state.setdefault(f"{key} turn", 0)

    def clicked() -> None:
        if st.session_state.get(f"{key} turn") == turn:
            st.session_state[f"{key} turn"] += 1
            attempt(action)

    return {"key": f"once-{key}-{turn}", "on_click": clicked}


_ASKED = "asked first"
REPLACING = "The {} in view has edits that are not saved. Replace it with the file?"


def ask_first(view: View, question: str, answers: Mapping[str, Callable[[], object]]) -> None:
    """For callbacks. With no question, the first answer is carried out at once."""
    if question:
        st.session_state[_ASKED] = view.store, question, answers
    else:
        next(iter(answers.values()))()


def open_question(view: View) -> None:
    if _ASKED in st.session_state and st.session_state[_ASKED][0] == view.store:
        _dialog()
    else:  # the answers were about the store that was in view
        _close()


def _close() -> None:
    st.session_state.pop(_ASKED, None)


def _answer(action: Callable[[], object]) -> None:
    if st.session_state.pop(_ASKED, None):
        action()


@st.dialog("Before you go on", width="medium", on_dismiss=_close)
def _dialog() -> None:
    if _ASKED not in st.session_state:
        st.rerun()  # an answer reruns the dialog alone
    _, question, answers = st.session_state[_ASKED]
    with st.container(key="question-first"):
        show.text(question)
        with st.container(horizontal=True):
            for number, (label, action) in enumerate({**answers, "Cancel": _close}.items()):
                st.button(label, **once(f"answer-{number}", partial(_answer, action)))
