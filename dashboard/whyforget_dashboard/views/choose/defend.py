"""Taking a decision away: the report, the policy, the plan, a sign-off and the command for CI.

A cap typed without Enter reaches the server only with the next click. So each button opens a dialog,
which is made after that click and covers the box for as long as it offers anything.
"""

from functools import partial

import polars as pl
import streamlit as st

from whyforget import Study
from whyforget.enforcement.signing import sign_off_terms
from whyforget.model.times import day
from whyforget.present.sentences import DETAIL
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.recorded import form
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.effect import effect_part
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, download, keep, show_problems

# Streamlit drops a widget's state when the user leaves the section, and this choice must outlive that.
_REDACT = "redact the report"
_FILES = {"the policy (TOML)": "policy.toml", "the plan (CSV)": "plan.csv", "the plan (JSON)": "plan.json"}


def defend_section(view: View, study: Study) -> None:
    with show.row():
        downloading = st.button("Download…", type="primary", key="download")
        signing = study.saved and identity.may_change() and st.button("Sign off…", key="sign-off")
        redact = st.toggle(
            "Leave memory text, questions and user names out of the report",
            disabled=view.mask,
            **bound("redact", view.mask or st.session_state.get(_REDACT, False), partial(keep, _REDACT)),
        )
    if study.can_check:
        show.text(study.check().sentence)
    _last_sign_off(view, study)
    dialog = effect_part(view, study)
    _gate(view, study)
    if downloading:
        _downloads(view, study, redact)
    elif signing:
        _sign_off(view, study, [])
    elif dialog:
        dialog()


def _last_sign_off(view: View, study: Study) -> None:
    show.text("Last sign-off", "heading")
    if (log := study.ledger(kinds=["sign-off"])) is None:
        show.text("A sign-off needs a ledger. Press Save to the workspace, above, and then Sign off.")
        return
    signed = log.filter(~pl.col("undone")).with_columns(DETAIL)
    if signed.is_empty():
        show.text("No sign-off stands for this store.")
        return
    last = signed.row(-1, named=True)
    who = "" if view.mask else f" by {last['actor']}"
    on = f", on snapshot {last['snapshot']}" if last["snapshot"] else ""
    show.text(f"Signed{who} on {day(last['at'])}: {last['detail']}. Ledger entry {last['seq']:,}{on}.")
    if last["reason"] and not view.mask:
        show.text(f"Reason: {last['reason']}", "note")


def _gate(view: View, study: Study) -> None:
    show.text("Keep it defended in CI", "heading")
    if not study.can_check:
        show.text("The gate needs an exam or a log. Add a must-keep rule or a question first.")
    elif view.mask:
        show.needs_real_text("see the command, which names your files")
    else:
        show.command(study.check_command())
        is_in_no_file = study.exam_file is None and study.exam != study.store.exam
        save = " Download the exam first, as exam.toml." * is_in_no_file
        show.text(f"It exits 1 when the cap fails.{save}", "note")


@st.dialog("Download", width="medium")
def _downloads(view: View, study: Study, redact: bool) -> None:
    show.text(f"These are for {study.policy.cap_label}, under policy {study.policy.name}", "heading")
    show.text(study.check().sentence if study.can_check else "With no exam, they show capacity only.")
    name = "report-redacted.html" if redact else "report.html"
    report = partial(study.report, redact=redact, **view.pricing)
    download("Download the report", report, name, type="primary", disabled=False)
    holds = "It leaves out" if redact else "It holds"
    show.text(f"One file that opens offline and prints. {holds} memory text, questions and names.", "note")
    if view.mask:
        show.needs_real_text("download the policy or the plan")
        return
    with st.container(horizontal=True):
        for label, name in _FILES.items():
            download(f"Download {label}", partial(study.export, name), name)
    show.text("The plan lists what to hide in your own system. Keep visible the rows marked as held.", "note")


@st.dialog("Sign off", width="medium")
def _sign_off(view: View, study: Study, signed: list[int]) -> None:
    """Only the dialog runs again after its button, so `signed` tells it to close."""
    if signed:
        st.rerun()

    def sign(actor: str) -> str:
        signed.append(study.sign_off(actor=actor, reason=st.session_state["sign-off-reason"]))
        cap = study.policy.cap_label
        return f"Signed off {cap} as ledger entry {signed[0]}, for all users. {terms.sentence}"

    terms = sign_off_terms(study)
    show.answer(terms.sentence, terms.detail, "bad" if terms.needs_reason else "plain")
    st.html("".join(show.paragraph(f"{name}: {fact}") for name, fact in terms.described().items()))
    show_problems(view)
    with form("sign-off", f"Sign off {study.policy.cap_label}", sign):
        st.text_input(f"Reason ({'required' if terms.needs_reason else 'optional'})", key="sign-off-reason")
