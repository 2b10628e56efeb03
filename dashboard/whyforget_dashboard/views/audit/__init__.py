"""Audit: why a memory was forgotten, what changed between exports, and the ledger."""

from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import current_view
from whyforget_dashboard.views.audit.ask import ask_section
from whyforget_dashboard.views.audit.changes import changes_section
from whyforget_dashboard.views.audit.ledger import ledger_section
from whyforget_dashboard.widgets.controls import section_chooser
from whyforget_dashboard.widgets.what_ifs import say_left_out

SECTIONS = {"Ask": ask_section, "Changes": changes_section, "Ledger": ledger_section}


def page() -> None:
    view = current_view()
    study = study_of(view, every_scope=view.scope is None, what_ifs=False)
    say_left_out(view)
    SECTIONS[section_chooser(view, list(SECTIONS))](view, study)
