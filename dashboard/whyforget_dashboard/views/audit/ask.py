"""Ask why something was forgotten."""

from functools import partial
from typing import Any

import polars as pl
import streamlit as st

from whyforget import Study
from whyforget.audit import audit_of, case_of
from whyforget.claims.judge import judge_named
from whyforget.history.dossier import fates
from whyforget.history.fate import befell
from whyforget.model.errors import Notice, Progress
from whyforget.model.text import quote
from whyforget.present.answer import Answer, Why
from whyforget.present.charts.time import memory_timeline
from whyforget.recall import embedding, models
from whyforget.recall.embedding import load_embedder
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.recorded import restore_in, writes
from whyforget_dashboard.state.view import Asked, View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, cap_box, date_box, download, select
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.offers import can_search_by_meaning, offer_a_judge, offer_a_model

MOST_EVENTS = 8


def ask_section(view: View, study: Study) -> None:
    asked, top = view.asked, st.container()
    user = _complaint(view, study, asked)
    model, judge = models.chosen() if embedding.is_available() else None, judge_named(None)
    key = ("fates", user, judge.name, study.key)
    memories = study.memo(key, lambda: fates(audit_of(study, case_of(study, user)), user, judge))
    if asked.text.strip():
        with show.progress() as bar:
            answer = study.ask(
                asked.text, user=user, dates=asked.dates, meant=asked.meant, model=model, progress=bar
            )
        with top:
            _answer(study, answer, chosen=asked.meant is not None)
        offer_a_judge(int(answer.verdict == "unsure"))
        _candidates(answer, asked)
        _details(view, study, answer, user)
    else:
        with top:
            _worst_loss(study, memories)
    _losses(study, user, memories)


def _answer(study: Study, answer: Answer, *, chosen: bool) -> None:
    said, fate = answer.reply, answer.inquiry.fate
    cause = answer.why.cause_label if answer.why else ""
    is_lost = fate and fate.is_lost and answer.verdict != "kept"
    step = "Download the dossier." if fate else "Choose one." if answer.candidates else "Try other words."
    of = study if answer.why and answer.why.cause == "simulated" else None
    show.answer(said.headline, f"{cause} {said.remedy}".strip(), "loss" if is_lost else "plain", step, of)
    if fate and fate.memory["matched"]:
        match = "The memory that you chose" if chosen else "Sure match"
        show.text(f"{match}: {quote(fate.memory['matched'], 200)}", "memory")
        show.in_full(fate.memory["matched"], 200)
    show.text(said.why)
    if answer.candidates:
        show.text(answer.search_sentence, "note")
    show.notices(Notice("caution", caution) for caution in said.cautions)


def _restore_and_pin(study: Study, why: Why, actor: str) -> str:
    done = restore_in(study, actor=actor, id=why.id, scope=why.scope, pin=True)
    if done.left_alone:
        return "It is pinned. The agent changed it meanwhile, so the next sync will restore it."
    undone = [notice.message for notice in done.notices]
    return " ".join(["It is restored in the live store, and pinned so that it stays.", *undone])


def _details(view: View, study: Study, answer: Answer, user: str) -> None:
    why, state, events = answer.why, study.enforcement, answer.events()
    if why and why.enforced and state and not study.source.can_mark and not view.mask:
        show.text("To bring it back for good:")
        which = ["--scope", why.scope] * bool(why.scope) + ["--id", why.id, "--pin"]
        show.command(state.command("restore", *which))
    with show.row():
        restorable = why is not None and why.enforced and study.source.can_mark and identity.may_change()
        if why and state and restorable:
            restoring = writes("restore", partial(_restore_and_pin, study, why))
            st.button("Restore and pin it", type="primary", **restoring)
        place = st.container(width="content")
        has_reasons = not events.equals(answer.events(reasons=False))
        reasons = has_reasons and st.checkbox("With the ledger's reasons, which may quote other people")
        named = answer.is_unowned and st.checkbox("Put its text in the dossier")
        dossier = partial(answer.dossier, reasons=reasons, unowned_text=named)
        with place:
            look = "primary" if why and not restorable else "secondary"
            download("Download the dossier", dossier, "dossier.html", type=look)
        _offer_meaning(study, user)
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


def _offer_meaning(study: Study, user: str) -> None:
    """Offers the model that suits the user's memories, unless it is the one in use."""
    if not can_search_by_meaning():
        return
    chosen, texts = models.chosen(), case_of(study, user).memories_of(user)["content"]
    offer = study.memo(("suggested model", user), lambda: models.suggested_model(texts))

    def prepare(progress: Progress) -> None:
        load_embedder(offer.name, progress)
        models.choose(offer.name)

    if chosen is None or (offer.multilingual and chosen != offer.name):
        action = "Search by meaning in other languages" if offer.multilingual else "Search by meaning too"
        cost = "" if offer.is_downloaded else f" (downloads {offer.megabytes} MB once)"
        offer_a_model(action + cost, "ask-model", offer.name, prepare)


def _complaint(view: View, study: Study, asked: Asked) -> str:
    """The controls. A user whom only an earlier export has is not a scope of the store in view."""
    users = case_of(study).scopes
    user = next(each for each in (view.scope, asked.user, users[0]) if each in users)

    def choose(chosen: str) -> None:
        asked.user, asked.meant = chosen, None
        view.open_scope(chosen if chosen in study.store.scopes else None)

    def field(name: str) -> dict[str, Any]:
        return bound(f"ask-{name}", vars(asked)[name], lambda to: vars(asked).update({name: to}, meant=None))

    with show.row(vertical_alignment="bottom"):
        names = {each: redactor().user(each) for each in users}
        select("User", names, width=170, **bound("ask-user", user, choose))
        st.text_input("What was forgotten?", placeholder="it forgot my allergy in March", **field("text"))
        date_box("Dates, if not in the complaint", width=290, **field("dates"))
        cap_box(view, f"Cap, in {study.policy.unit}", "ask-cap")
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
    meant = bound("ask-match", next(iter(offered)) if answer.why else None, partial(setattr, asked, "meant"))
    select("Memory meant", names, index=None, placeholder="Choose one to get its verdict", **meant)


def _worst_loss(study: Study, memories: pl.DataFrame) -> None:
    lost = memories.filter(~pl.col("status").is_in(["kept", "superseded", "reworded"]))
    under = f"under the {study.policy.name} policy, at {study.policy.cap_label}"
    detail = f"These files {case_of(study).coverage}. What they do not record is simulated {under}."
    step = "Type the complaint below, in the user's own words."
    if memories.is_empty():
        return show.answer("The store held nothing of this user by that date.", detail)
    if lost.is_empty():
        return show.answer("This user has lost nothing.", detail, "good", step, study)
    worst = lost.row(0, named=True)
    which = quote(worst["content"], 60) if worst["content"] else "A memory"
    how = befell(worst["status"])
    if worst["cause"] == "simulated":
        how = "would have faded" if worst["status"] == "faded" else "would be evicted"
    among = f"the worst of this user's {lost.height:,} losses" if lost.height > 1 else "this user's only loss"
    of = study if worst["cause"] == "simulated" else None  # what happened is no forecast
    return show.answer(f"{which} {how}.", f"That is {among}. {detail}", "loss", step, of)


def _losses(study: Study, user: str, memories: pl.DataFrame) -> None:
    with show.row():
        show.label("Lost or superseded, the worst first")
        everything = st.toggle("Show what is kept too", key="ask-kept")
        label, idle = "Download all that is held of this user", redactor().on or memories.is_empty()
        download(label, lambda: study.dossier(user).html(), "dossier.html", disabled=idle)
    rows = memories.filter(~pl.col("status").is_in(["kept", "reworded"]) | everything)
    if rows.height:
        shown = rows.select("status", "cause", "id", **{"safety fact": "safety"}, memory="content")
        show.table(shown, own=["cause"])
