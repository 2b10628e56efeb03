"""Must-keep rules, and what the cap does to each."""

from functools import partial

import streamlit as st

from whyforget.api.study import Study
from whyforget.model.exam import Exam, MustKeep
from whyforget.model.exam_edits import merged, missing_starters, typed_rule, with_rules, without_rule
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.choose.exam.current import change, exam_of
from whyforget_dashboard.widgets import show

_FIELDS = {"contains": "Words", "topics": "Topics", "types": "Types"}


def must_keep_rules(view: View, study: Study) -> None:
    rules = exam_of(study).rules
    starters = missing_starters(exam_of(study))
    show.text("A rule makes every memory that it matches critical, for every user.")
    for rule in rules or starters:
        name, effect, edit = st.columns([1.1, 4, 1], vertical_alignment="center")
        with name:
            show.text(rule.id, "memory")
        with effect:
            show.text(study.rule_effect(rule))
        if rules:
            with edit.popover("Edit", key=f"edit-rule-{hash(rule)}"):
                _form(view, rule)
    with st.container(horizontal=True):
        if starters:
            add = partial(with_rules, rules=starters)
            st.button("Add the starter rules", type="primary", on_click=change, args=(view, add))
        with st.popover("Write a rule", key=f"new-rule-{len(rules)}"):
            _form(view, None)


def _form(view: View, rule: MustKeep | None) -> None:
    key = f"rule-{hash(rule) if rule else 'new'}"

    def saved(exam: Exam) -> Exam:
        name = rule.id if rule else st.session_state[f"{key}-name"]
        typed = typed_rule(name, *(st.session_state[f"{key}-{field}"] for field in _FIELDS))
        # A new rule must not overwrite one of the same name.
        return with_rules(exam, [typed]) if rule else merged(exam, Exam(rules=(typed,)))

    with st.form(key, border=False, clear_on_submit=rule is None, width=420):
        if rule is None:
            st.text_input("Name", key=f"{key}-name")
        for field, label in _FIELDS.items():
            box = st.text_area if field == "contains" else st.text_input
            box(f"{label}, between commas", ", ".join(getattr(rule, field, ())), key=f"{key}-{field}")
        show.text("A word matches from its start: allerg finds allergic.", "note")
        with st.container(horizontal=True):
            st.form_submit_button("Save the rule", type="primary", on_click=change, args=(view, saved))
            if rule is not None:
                remove = partial(without_rule, id=rule.id)
                st.form_submit_button("Remove the rule", on_click=change, args=(view, remove))
