"""Choose a cap: one that can be defended, and a gate that keeps it so."""

import streamlit as st

from whyforget import InputError, Study
from whyforget.caps.verdict import Tone
from whyforget.model.text import amount, cap_label, unit_label
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import View, current_view
from whyforget_dashboard.views.choose.answer import answer_section, capacity_section
from whyforget_dashboard.views.choose.defend import defend_section
from whyforget_dashboard.views.choose.effect import status_section
from whyforget_dashboard.views.choose.exam import exam_section
from whyforget_dashboard.views.choose.forecast import forecast_section
from whyforget_dashboard.views.choose.traffic import traffic_section
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import (
    bound_to_view,
    cap_box,
    policy_button,
    popover,
    section_chooser,
)
from whyforget_dashboard.widgets.what_ifs import say_left_out


def page() -> None:
    view = current_view()
    study = study_of(view, every_scope=view.scope is None, what_ifs=view.section != "Defend")
    is_enforced = bool(study.enforcement and study.enforcement.last_pass)
    sections = ["Answer", *["Backtest"] * study.has_traffic, "Exam", "Time", "Defend"]
    opening = "Status" if is_enforced else "Backtest" if study.goes_by_traffic else "Answer"
    if is_enforced and view.section not in sections:
        section_chooser(view, ["Status", *sections])
        status_section(view, study)
        return
    row, examined = show.row(), study
    try:
        if study.grading:
            study.cap_by_exam()
    except InputError as error:
        study, sections = study.replace(exam=None), sections[:-1]
        mend = "Mend or remove it under Exam. Until then, this is capacity only."
        show.answer("The exam cannot be graded.", mend, "bad")
        show.error(error)
    else:
        if not _has_its_own_answer(view.section, study):
            _answer(study, view.section)
    chosen = study.choose_cap().cap if study.can_check else None
    with row:
        section = section_chooser(view, ["Status"] * is_enforced + sections, opening)
        st.space("stretch")
        st.markdown(f"Current cap ({unit_label(study.policy.unit)})", width="content")
        cap_box(view, "Cap", "current-cap", label_visibility="collapsed")
        if chosen not in (None, study.cap) and not _has_its_own_answer(section, study):
            policy_button(view, f"Use {cap_label(chosen, study.policy.unit)}", {"cap": chosen})
    if section == "Answer" or (section == "Backtest" and study.goes_by_traffic):
        _benefit(view, study)
    if section == "Backtest":
        traffic_section(view, study)
    elif section == "Exam":
        exam_section(view, examined)
    elif section == "Time":
        forecast_section(view, study)
    elif section == "Defend":
        say_left_out(view)
        defend_section(view, study)
    elif study.grading is None:
        capacity_section(view, study)
    else:
        answer_section(view, study)
    show.notices(study.notices)


def _has_its_own_answer(section: str | None, study: Study) -> bool:
    """The cap to set would stand there over figures that do not argue for it."""
    return section == "Time" or (section == "Backtest" and study.has_traffic and not study.goes_by_traffic)


def _answer(study: Study, section: str | None) -> None:
    if study.goes_by_traffic:
        with show.progress() as progress:
            by_traffic = study.cap_by_traffic(progress)
        _say_cap(study, section, by_traffic.cap, by_traffic.answer, by_traffic.basis)
        show.details("What this cap is made of", *by_traffic.parts)
    elif study.grading is None:
        found = study.capacity()
        headline = found.sentence(study.cap) if section == "Defend" else found.headline
        step = _STEPS.get(section or "", "To learn what a cap breaks, open Exam or add a log.")
        show.harm_first(study, headline, f"This is capacity only. {found.fading}".strip(), "plain", step)
    else:
        decision = study.cap_by_exam()
        _say_cap(study, section, decision.cap, decision.answer, decision.basis)
        show.details("This allows for the policy having been picked on this exam", decision.correction)


_STEPS = {"Exam": "Add what must not be forgotten.", "Defend": "Download the report."}


def _say_cap(study: Study, section: str | None, cap: int | None, answer: str, detail: str) -> None:
    """What the current cap harms stands beside the cap to set, and outranks "you may not need a cap"."""
    faded, harm = study.capacity().fading, study.harm()
    tone: Tone = "bad" if cap is None or harm else "loss" if faded else "good"
    passed = study.check().passed
    verdict = f"{'passes' if passed else 'fails'} the {'check' if study.goes_by_traffic else 'exam'}"
    current = f"The current cap, {amount(study.cap, study.policy.unit)}, {verdict}."
    if section == "Defend":  # its buttons act on the current cap, whichever is the one to set
        step = _STEPS[section] if passed else "Open Answer." if cap is None else "Use that cap first."
        return show.harm_first(study, current, answer * (cap != study.cap), tone if passed else "bad", step)
    if harm and cap is not None:
        answer, detail = f"{harm.what}. {answer}", f"{detail} At the current cap, {harm.why}."
    else:
        detail = detail if study.goes_by_traffic else f"{detail} {current}"
        if needless := study.benefit().headline:
            answer, detail = needless, f"{answer} {detail}"
    onward = "Open Defend next." if passed else "Use that cap, then open Defend."
    step = _STEPS.get(section or "", "See what fails, below." if cap is None else onward)
    return show.answer(answer, f"{detail} {faded}".strip(), tone, step, study)


def _benefit(view: View, study: Study) -> None:
    benefit = study.benefit(**view.pricing)
    with show.row(border=True, key="benefit"):
        with st.container():
            show.text("What the cap buys: " + " ".join(benefit.sentences))
        if benefit.tokens_per_request:
            popover("In money", "pricing", lambda: _pricing(view))


def _pricing(view: View) -> None:
    for field, label in (("price", "Price of a million prompt tokens"), ("rate", "Requests a day")):
        st.number_input(label, 0.0, value=None, step=1.0, format="%g", **bound_to_view(view, field))
    show.text("" if view.pricing else "Give both to see the money.", "note")
