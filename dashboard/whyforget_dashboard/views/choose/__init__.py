"""Choose a cap: one that can be defended, and a gate that keeps it so."""

import streamlit as st

from whyforget.model.errors import InputError
from whyforget.model.policy import LARGEST_CAP
from whyforget.model.text import amount, cap_label, unit_label
from whyforget.study import Study
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import current_view
from whyforget_dashboard.views.choose.answer import answer_section, capacity_section
from whyforget_dashboard.views.choose.benefit import benefit_part
from whyforget_dashboard.views.choose.defend import defend_section
from whyforget_dashboard.views.choose.exam import exam_section
from whyforget_dashboard.views.choose.forecast import forecast_section
from whyforget_dashboard.views.choose.status import status_answer, status_section
from whyforget_dashboard.views.choose.traffic import traffic_section
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_policy, section_chooser
from whyforget_dashboard.widgets.what_ifs import say_left_out


def page() -> None:
    view = current_view()
    study = study_of(view, every_scope=view.scope is None, what_ifs=view.section != "Defend")
    is_enforced = bool(study.enforcement and study.enforcement.last_pass)
    if is_enforced and view.section not in ("Answer", "Backtest", "Exam", "Time", "Defend"):
        section_chooser(
            view, ["Status", "Answer", *["Backtest"] * study.has_traffic, "Exam", "Time", "Defend"]
        )
        status_answer(study)
        status_section(view, study)
        return
    row = st.container(horizontal=True, vertical_alignment="center")
    sections, examined = ["Answer", "Exam", "Time", "Defend"], study
    try:
        decision = study.cap_by_exam() if study.grading else None
    except InputError as error:
        decision, study, sections = None, study.replace(exam=None), sections[:-1]
        show.answer(
            "The exam cannot be graded.",
            "Mend or remove it under Exam. Until then, this is capacity only.",
            "bad",
        )
        show.error(error)
    else:
        if not _has_its_own_answer(view.section, study):
            _answer(study, view.section)
    if study.has_traffic:
        sections.insert(1, "Backtest")
    chosen = study.choose_cap().cap if study.can_check else None
    with row:
        opening = "Status" if is_enforced else "Backtest" if study.goes_by_traffic else None
        section = section_chooser(view, ["Status"] * is_enforced + sections, opening)
        st.space("stretch")
        st.markdown(f"Current cap ({unit_label(study.policy.unit)})", width="content")
        cap = bound_to_policy(view, "cap", "current-cap")
        st.number_input("Cap", 1, LARGEST_CAP, label_visibility="collapsed", width=150, **cap)
        if chosen not in (None, study.policy.cap) and not _has_its_own_answer(section, study):
            use = ({"cap": chosen},)
            st.button(
                f"Use {cap_label(chosen, study.policy.unit)}",
                type="primary",
                on_click=view.change_policy,
                args=use,
            )
    if section == "Answer" or (section == "Backtest" and study.goes_by_traffic):
        benefit_part(view, study)
    if section == "Backtest":
        traffic_section(view, study)
    elif section == "Exam":
        exam_section(view, examined)
    elif section == "Time":
        forecast_section(view, study)
    elif section == "Defend":
        say_left_out(view)
        defend_section(view, study)
    elif decision is None:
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
        return
    if study.grading is None:
        show.answer(
            study.capacity().headline,
            f"This is capacity only. {study.capacity().fading}".strip(),
            step="To learn what a cap breaks, open Exam or add a log.",
        )
        return
    decision = study.cap_by_exam()
    verdict = "passes" if study.check().passed else "fails"
    detail = f"The current cap, {amount(study.cap, study.policy.unit)}, {verdict} the exam."
    _say_cap(study, section, decision.cap, decision.answer, f"{decision.basis} {detail}".strip())
    show.details("This allows for the policy having been picked on this exam", decision.correction)


_STEPS = {"Exam": "Add what must not be forgotten.", "Defend": "Download the report."}


def _say_cap(study: Study, section: str | None, cap: int | None, answer: str, detail: str) -> None:
    faded = study.capacity().fading
    step = _STEPS.get(section or "", "See what fails, below." if cap is None else "Open Defend next.")
    if needless := study.benefit().headline:
        show.answer(needless, f"{answer} {detail} {faded}".strip(), "loss" if faded else "plain", step)
        return
    show.answer(
        answer, f"{detail} {faded}".strip(), "bad" if cap is None else "loss" if faded else "good", step
    )
