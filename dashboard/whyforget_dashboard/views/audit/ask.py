"""Ask why something was forgotten. The complaint stays out of the URL, since it may quote a memory."""

from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import polars as pl
import streamlit as st

from whyforget.api.asking import Answer
from whyforget.api.study import Study
from whyforget.model.policy import LARGEST_CAP
from whyforget.model.record import Identity
from whyforget.model.text import count, quote
from whyforget.model.times import EARLIEST, LATEST
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.audit.ask_answer import show_answer, show_details
from whyforget_dashboard.views.audit.ask_meaning import model_in_use
from whyforget_dashboard.widgets import mask, show
from whyforget_dashboard.widgets.controls import bound, bound_to_policy, download
from whyforget_dashboard.widgets.mask import redactor


@dataclass
class Asked:
    user: str | None = None
    text: str = ""
    dates: tuple[date, ...] = ()
    meant: Identity | None = None


def ask_section(view: View, study: Study) -> None:
    asked: Asked = st.session_state.setdefault("asked", Asked())
    top = st.container()
    user = _complaint(view, study, asked)
    model = model_in_use(study, user)
    if asked.text.strip():
        with show.progress() as bar:
            answer = study.ask(
                asked.text, user=user, dates=asked.dates, meant=asked.meant, model=model, progress=bar
            )
        with top:
            show_answer(answer, chosen=asked.meant is not None)
        _candidates(answer, asked)
        show_details(view, study, answer)
    else:
        with top:
            _worst_loss(study, user)
    _losses(study, user)


def _complaint(view: View, study: Study, asked: Asked) -> str:
    """The controls. A user whom only an earlier export has is not a scope of the store in view."""
    users = study.case().scopes
    user = next(each for each in (view.scope, asked.user, users[0]) if each in users)

    def choose(chosen: str) -> None:
        asked.user, asked.meant = chosen, None
        view.open_scope(chosen if chosen in study.store.scopes else None)

    def field(name: str) -> dict[str, Any]:
        return bound(
            f"ask-{name}", getattr(asked, name), lambda to: vars(asked).update({name: to, "meant": None})
        )

    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = mask.labels(users, redactor().user)
        st.selectbox("User", users, format_func=names, width=170, **bound("ask-user", user, choose))
        st.text_input("What was forgotten?", placeholder="it forgot my allergy in March", **field("text"))
        st.date_input(
            "Dates, if not in the complaint",
            min_value=EARLIEST,
            max_value=LATEST,
            format="YYYY-MM-DD",
            width=240,
            **field("dates"),
        )
        cap = bound_to_policy(view, "cap", "ask-cap")
        st.number_input(f"Cap, in {study.policy.unit}", 1, LARGEST_CAP, width=150, **cap)
    return str(user)


def _candidates(answer: Answer, asked: Asked) -> None:
    offered = {(each["scope"], each["id"]): each["content"] for each in answer.candidates}
    if answer.match == "weak":
        show.table(pl.DataFrame(answer.candidates).select(candidate="content", id="id"))
    elif len(offered) < 2:
        return
    names = {
        each: f"{redactor().text(text, 90)} [{redactor().id(each[1])}]" for each, text in offered.items()
    }
    st.selectbox(
        "Memory meant",
        list(offered),
        index=None,
        format_func=lambda each: names.get(each, ""),
        placeholder="Choose one to get its verdict",
        **bound("ask-match", next(iter(offered)) if answer.why else None, partial(setattr, asked, "meant")),
    )


def _worst_loss(study: Study, user: str) -> None:
    lost = study.standing(user).filter(~pl.col("status").is_in(["kept", "superseded"]))
    detail = (
        f"Why did you forget that? Ask in the user's own words. These files {study.case().coverage}; "
        f"what they do not record is simulated under policy {study.policy.name} at {study.cap_label}."
    )
    if study.standing(user).is_empty():
        return show.answer("The store held nothing of this user by that date.", detail)
    if lost.is_empty():
        return show.answer("This user has lost nothing.", detail, "good")
    worst = lost.row(0, named=True)
    which = f"{quote(worst['content'], 60)}, {worst['status']}" if worst["content"] else worst["status"]
    which += " (simulated)" * (worst["cause"] == "simulated")
    return show.answer(
        f"This user has lost {count(lost.height, 'memory')}. The worst: {which}.", detail, "loss"
    )


def _losses(study: Study, user: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html('<p class="wf-heading">Lost or superseded, the worst first</p>', width="content")
        everything = st.toggle("Show what is kept too", key="ask-kept")
        download(
            "Download all that is held of this user",
            lambda: study.dossier(user).html(),
            "dossier.html",
            "text/html",
            on_click="ignore",
            disabled=redactor().on or study.standing(user).is_empty(),
        )
    rows = study.standing(user).filter((pl.col("status") != "kept") | everything)
    if rows.height:
        shown = rows.select("status", "cause", "id", **{"safety fact": "safety"}, memory="content")
        show.table(shown, own=["cause"])
