"""Ask why something was forgotten. The complaint stays out of the URL, since it may quote a memory."""

from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

import polars as pl
import streamlit as st

from whyforget.audit import audit_of, case_of
from whyforget.enforcement.restoring import restore
from whyforget.history.dossier import fates
from whyforget.history.fate import befell
from whyforget.model.errors import InputError, Notice
from whyforget.model.policy import LARGEST_CAP
from whyforget.model.record import Identity
from whyforget.model.text import quote
from whyforget.model.times import EARLIEST, LATEST
from whyforget.present.answer import Answer, Why
from whyforget.present.charts.time import memory_timeline
from whyforget.recall import models
from whyforget.recall.embedding import is_available, load_embedder
from whyforget.sources.opening import can_mark
from whyforget.study import Study
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.recorded import writes
from whyforget_dashboard.state.study import drop_caches
from whyforget_dashboard.state.view import View, workspace
from whyforget_dashboard.widgets import mask, show
from whyforget_dashboard.widgets.controls import bound, bound_to_policy, download
from whyforget_dashboard.widgets.judge import judge_in_use, offer_model
from whyforget_dashboard.widgets.mask import redactor

MOST_EVENTS = 8


def show_answer(answer: Answer, *, chosen: bool) -> None:
    said, fate = answer.reply, answer.inquiry.fate
    cause = answer.why.cause_label if answer.why else ""
    is_lost = fate and fate.is_lost and answer.verdict != "kept"
    show.answer(said.headline, f"{cause} {said.remedy}".strip(), "loss" if is_lost else "plain")
    if fate and fate.memory["matched"]:
        match = "The memory that you chose" if chosen else "Sure match"
        show.text(f"{match}: {quote(fate.memory['matched'], 200)}", "memory")
        show.in_full(fate.memory["matched"], 200)
    show.text(said.why)
    if answer.candidates:
        show.text(answer.search_sentence, "note")
    show.notices(Notice("caution", caution) for caution in said.cautions)


def _restore_and_pin(study: Study, name: str, why: Why) -> None:
    def write(actor: str) -> str:
        which: dict[str, Any] = {"name": name, "id": why.id, "scope": why.scope}
        done = restore(study.source, **which, workspace=workspace(), pin=True, yes=True, actor=actor)
        drop_caches()
        if done.left_alone:
            return "It is pinned. The agent changed it meanwhile, so the next sync will restore it."
        undone = [notice.message for notice in done.notices]
        return " ".join(["It is restored in the live store, and pinned so that it stays.", *undone])

    st.button("Restore and pin it", type="primary", **writes("restore", write))


def show_details(view: View, study: Study, answer: Answer) -> None:
    why, state = answer.why, study.enforcement
    if why and why.enforced and state and not can_mark(study.source) and not view.mask:
        show.text("To bring it back for good:")
        which = ["--scope", why.scope] * bool(why.scope) + ["--id", why.id, "--pin"]
        st.code(state.command("restore", *which), language=None, wrap_lines=True)
    events = answer.events()
    with st.container(horizontal=True, vertical_alignment="center"):
        restorable = why is not None and why.enforced and can_mark(study.source) and identity.may_change()
        if why and state and restorable:
            _restore_and_pin(study, state.name, why)
        place = st.container(width="content")
        has_reasons = not events.equals(answer.events(reasons=False))
        reasons = has_reasons and st.checkbox("With the ledger's reasons, which may quote other people")
        named = answer.is_unowned and st.checkbox("Put its text in the dossier")
        with place:
            download(
                "Download the dossier",
                lambda: answer.dossier(reasons=reasons, unowned_text=named),
                "dossier.html",
                "text/html",
                type="primary" if answer.why and not restorable else "secondary",
                on_click="ignore",
                disabled=redactor().on,
            )
    if (fate := answer.inquiry.fate) is None:
        return
    evidence, simulation = st.columns(2, gap="medium")
    with evidence:
        show.text("Evidence", "heading")
        for fact in fate.facts[-MOST_EVENTS:]:
            detail = "" if fact.detail == answer.reply.why else fact.detail  # it is said above
            show.text(f"{fact.kind.capitalize()}, {fact.dates}. {f'{detail} {fact.signed()}'.strip()}")
        for link, other in answer.reply.related:
            show.text(f"{link} {other}")
        if events.height > MOST_EVENTS:
            with st.expander(f"All {events.height:,} events"):
                show.table(events, own=[name.lower() for name in events.columns])
        show.text(f"From {answer.inquiry.audit.case.basis}.", "note")
    if answer.reply.simulation or answer.course.height:
        with simulation:
            show.text("Simulation, not evidence", "heading")
            show.text(answer.reply.simulation, "note")
            if answer.course.height:
                show.chart(memory_timeline(answer.inquiry, answer.course), "memory-timeline")


def model_in_use(study: Study, user: str) -> str | None:
    """Offers the model that suits the user's memories, unless it is the one in use."""
    if not is_available():
        st.caption('To search by meaning too, install the extra: `pip install ".[hybrid]"`.')
        return None
    texts = case_of(study, user).memories_of(user)["content"]
    chosen, offer = (
        models.chosen(),
        study.memo(("suggested model", user), lambda: models.suggested_model(texts)),
    )
    if chosen is None or (offer.multilingual and chosen != offer.name):
        action = "Search by meaning in other languages" if offer.multilingual else "Search by meaning too"
        cost = "" if offer.is_downloaded else f" (downloads {offer.megabytes} MB once)"
        if st.button(action + cost, key="ask-model", help=f"Runs {offer.name} on this machine."):
            try:
                with show.progress() as progress:
                    load_embedder(offer.name, progress)
                    models.choose(offer.name)
            except InputError as error:
                show.error(error)
            else:
                st.rerun()
    return chosen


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
    model, judge = model_in_use(study, user), judge_in_use()
    key = ("fates", user, judge.name, study.key)
    memories = study.memo(key, lambda: fates(audit_of(study, case_of(study, user)), user, judge))
    if asked.text.strip():
        with show.progress() as bar:
            answer = study.ask(
                asked.text, user=user, dates=asked.dates, meant=asked.meant, model=model, progress=bar
            )
        with top:
            show_answer(answer, chosen=asked.meant is not None)
        offer_model(int(answer.verdict == "unsure"))
        _candidates(answer, asked)
        show_details(view, study, answer)
    else:
        with top:
            _worst_loss(study, memories)
    _losses(study, user, memories)


def _complaint(view: View, study: Study, asked: Asked) -> str:
    """The controls. A user whom only an earlier export has is not a scope of the store in view."""
    users = case_of(study).scopes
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
            width=290,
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


def _worst_loss(study: Study, memories: pl.DataFrame) -> None:
    lost = memories.filter(~pl.col("status").is_in(["kept", "superseded", "reworded"]))
    detail = (
        f"These files {case_of(study).coverage}. "
        f"What they do not record is simulated under policy {study.policy.name} at {study.policy.cap_label}."
    )
    step = "Type the complaint below, in the user's own words."
    if memories.is_empty():
        return show.answer("The store held nothing of this user by that date.", detail)
    if lost.is_empty():
        return show.answer("This user has lost nothing.", detail, "good", step)
    worst = lost.row(0, named=True)
    which = quote(worst["content"], 60) if worst["content"] else "A memory"
    how = befell(worst["status"])
    if worst["cause"] == "simulated":
        how = "would have faded" if worst["status"] == "faded" else "would be evicted"
    among = f"the worst of this user's {lost.height:,} losses" if lost.height > 1 else "this user's only loss"
    return show.answer(f"{which} {how}, which is {among}.", detail, "loss", step)


def _losses(study: Study, user: str, memories: pl.DataFrame) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html('<p class="wf-heading">Lost or superseded, the worst first</p>', width="content")
        everything = st.toggle("Show what is kept too", key="ask-kept")
        download(
            "Download all that is held of this user",
            lambda: study.dossier(user).html(),
            "dossier.html",
            "text/html",
            on_click="ignore",
            disabled=redactor().on or memories.is_empty(),
        )
    rows = memories.filter(~pl.col("status").is_in(["kept", "reworded"]) | everything)
    if rows.height:
        shown = rows.select("status", "cause", "id", **{"safety fact": "safety"}, memory="content")
        show.table(shown, own=["cause"])
