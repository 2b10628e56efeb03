"""Taking a decision away: the report, the policy, the plan and the command for CI."""

from dataclasses import replace

import streamlit as st

from whyforget.api.study import Study
from whyforget.exam.decision import Decision
from whyforget.exam.gate import check
from whyforget.model.reading import ReadOptions
from whyforget.model.settings import policy_toml
from whyforget.model.text import cap_label, count
from whyforget.present.report.cap_report import cap_report
from whyforget.present.report.command import Inputs, check_command
from whyforget.present.report.exports import plan_csv, plan_json
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.recorded import change, recorded_name, workspace
from whyforget_dashboard.state.view import LAUNCHED, TOUR_SAMPLE, TOURED, UPLOADED, View, home_store, launch
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound

# Streamlit drops a widget's state when the user leaves the section, and this choice must outlive that.
_REDACT = "redact the report"


def defend_section(view: View, study: Study, decision: Decision | None) -> None:
    plan, inputs = study.plan(), _inputs(view, study, decision)
    recorded = recorded_name(view)
    head = None if recorded is None else workspace().head()
    show.text(f"These downloads are for {cap_label(plan.cap, study.policy.unit)}", "heading")
    if decision is not None:
        show.text(check(decision.sweep.grading, plan.cap, target=decision.sweep.target).sentence)
    report, files = st.columns(2, gap="large")
    with report:
        redact = st.toggle(
            "Leave out memory text, questions and user names",
            disabled=view.mask,
            **bound("redact", view.mask or st.session_state.get(_REDACT, False), _choose_redaction),
        )
        st.download_button(
            "Download the report",
            lambda: cap_report(plan, decision, inputs, redact=redact, ledger_head=head),
            "report-redacted.html" if redact else "report.html",
            "text/html",
            type="primary",
            on_click="ignore",
        )
        limit = " With no exam it shows capacity, not correctness." if decision is None else ""
        show.text(f"One file that opens offline and prints.{limit}", "note")
    with files:
        with st.container(horizontal=True):
            for label, write, name in (
                ("Download the policy (TOML)", lambda: policy_toml(study.policy), "policy.toml"),
                ("Download the plan (CSV)", lambda: plan_csv(plan), "plan.csv"),
                ("Download the plan (JSON)", lambda: plan_json(plan), "plan.json"),
            ):
                st.download_button(label, write, name, on_click="ignore", disabled=view.mask)
        demoted = f"{count(plan.counts['evicted'], 'evicted memory')} and {plan.counts['faded']:,} faded"
        show.text(f"The plan lists {demoted} by id and user name, to demote in your own system.", "note")
    if recorded is not None and identity.may_change():
        _sign_off(study, recorded)
    show.text("Keep it defended in CI", "heading")
    if decision is None:
        show.text("The gate needs an exam. Add a must-keep rule or a question first.")
        return
    if view.mask:
        show.needs_real_text("see the command, which names your files, and to download the policy or plan")
        return
    st.code(check_command(plan, inputs), language=None, wrap_lines=True)
    save = " Download the exam first, as exam.toml." if view.exam is not None else ""
    show.text(f"It exits 1 when the exam fails. Add --min-margin 0.1 to be told earlier.{save}", "note")


def _sign_off(study: Study, name: str) -> None:
    cap = cap_label(study.policy.cap, study.policy.unit)

    def sign(actor: str) -> str:
        reason = st.session_state["sign-off-reason"].strip()
        seq = workspace().sign_off(name, study.policy, actor=actor, reason=reason)
        return f"Signed off {cap} as ledger entry {seq}. A report downloaded now carries the new head hash."

    with st.form("sign-off", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Reason, for the ledger", key="sign-off-reason")
        st.form_submit_button(f"Sign off {cap}", on_click=change, args=(sign,))


def _choose_redaction(redact: bool) -> None:
    st.session_state[_REDACT] = redact


def _inputs(view: View, study: Study, decision: Decision | None) -> Inputs:
    """An upload has no path, so it goes by the name of its file."""
    names, options = [recorded_name(view) or view.store], ReadOptions()
    if view.store == UPLOADED and view.upload is not None:
        names, options = [file.name for file in view.upload.files], view.upload.options
    elif view.store == TOURED:
        names = [TOUR_SAMPLE]
    elif view.store == LAUNCHED:
        names, options = [launch().store, *launch().more], launch().options
    inputs = Inputs(
        store=names[0],
        more=tuple(name for name in names[1:] if not name.endswith(("-wal", "-shm"))),
        usage=None if view.usage is None else str(view.usage),
        options=options.model_copy(update={"infer": view.infer}),
        as_of=study.as_of,
    )
    if decision is None:
        return inputs
    exam = "exam.toml" if view.exam is not None else launch().exam if view.store == home_store() else None
    swept = decision.sweep
    return replace(inputs, exam=exam, target=swept.target, margin=swept.margin, confidence=swept.confidence)
