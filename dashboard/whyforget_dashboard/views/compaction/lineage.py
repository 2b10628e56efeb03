"""The store's own summaries, traced to their sources."""

from functools import partial
from html import escape

import polars as pl
import streamlit as st

from whyforget.api.study import Study
from whyforget.compaction.lineage import (
    ESTIMATE,
    Lineage,
    Trace,
    headline,
    lineage,
    scopes_with_summaries,
    what_if_sentence,
)
from whyforget.model.text import count
from whyforget_dashboard.state.study import remembered, study_of
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import mask, show
from whyforget_dashboard.widgets.controls import bound
from whyforget_dashboard.widgets.mask import redactor

MOST_BRANCHES = 100
MOST_INDENTS = 8
MOST_NAMED = 5
_MARKS = {"still said": "✓ ", "no longer said": "✕ ", "missing": "? "}


def lineage_section(view: View, study: Study) -> None:
    found = remembered(("lineage", study.state_key), lambda: lineage(study.ranking))
    if not found.summaries:
        return _no_summaries(view)
    flagged = any(summary.flags for summary in found.summaries)
    show.answer(headline(found.summaries), ESTIMATE, "loss" if flagged else "plain")
    # Ids repeat between scopes and stores, so a choice must not carry over.
    place = f"{hash((study.store.fingerprint, study.scope, view.mask))}"
    tree, what_if = st.columns([2, 1], gap="large")
    with tree:
        summaries = {summary.id: summary for summary in found.summaries}
        id = view.memory if view.memory in summaries else next(iter(summaries))
        st.selectbox(
            "Summary",
            list(summaries),
            format_func=mask.labels(summaries, lambda id: _named(found, id)),
            **bound(f"lineage-summary {place}", id, partial(setattr, view, "memory")),
        )
        _tree(remembered(("lineage", study.state_key, id), lambda: found.compare(summaries[id])))
    with what_if:
        return _what_if(found, place)


def _named(found: Lineage, id: str) -> str:
    return f"{redactor().id(id)} · {redactor().text(found.texts[id], 90)}"


def _no_summaries(view: View) -> None:
    whole = study_of(view, every_scope=True)
    scopes = remembered(("summarised scopes", whole.state_key), lambda: scopes_with_summaries(whole.ranking))
    if not scopes:
        return show.answer(
            "This store has no summaries of its own memories.",
            "A summary lists the ids of its source memories in derived_from. "
            "Export that field, or open the support-fleet sample to see some.",
        )
    show.answer(
        "This scope has no summaries.", f"{count(len(scopes), 'other scope has', 'other scopes have')} some."
    )
    st.selectbox(
        "Open a scope with summaries",
        scopes,
        index=None,
        format_func=mask.labels(scopes, redactor().user),
        width=320,
        **bound("lineage-scope", None, view.open_scope),
    )
    return None


def _tree(compared: Trace) -> None:
    show.text(compared.sentence, "heading")
    lines = []
    for branch in compared.tree[:MOST_BRANCHES]:
        label = compared.label(branch) if branch.level else "; ".join(compared.summary.flags) or "summary"
        text = redactor().text(branch.content or "", 300) or "Deleted, or not in this scope."
        indent = 1.4 * min(branch.level, MOST_INDENTS)
        lines.append(
            f'<p class="wf-body" style="margin: 0 0 0.35rem {indent:.1f}rem">'
            f"<b>{_MARKS.get(label, '')}{escape(label.capitalize())}</b>"
            f" · {escape(redactor().text(redactor().id(branch.id), 40))} · {escape(text)}</p>"
        )
    st.html("".join(lines))
    if (rest := len(compared.tree) - MOST_BRANCHES) > 0:
        show.text(f"… and {count(rest, 'more source')}.", "note")
    if compared.originals:
        rows = [(id, match.claim, match.survived, match.sentence) for id, match in compared.originals.items()]
        schema = {"id": str, "original": str, "still said": bool, "nearest sentence": str}
        with st.expander("The nearest sentences"):
            show.table(pl.DataFrame(rows, schema, orient="row"))


def _what_if(found: Lineage, place: str) -> None:
    removed = st.multiselect(
        "What if these sources were removed?",
        found.cited,
        format_func=mask.labels(found.cited, lambda id: _named(found, id)),
        key=f"lineage-without {place}",
        placeholder="Choose sources",
    )
    if not removed:
        show.text("See which summaries could no longer be re-derived. Nothing is removed.", "note")
        return
    lost = found.not_rederivable(removed)
    show.text(what_if_sentence(removed, lost), "heading")
    for summary in lost[:MOST_NAMED]:
        show.text(_named(found, summary.id))
    if rest := lost[MOST_NAMED:]:
        with st.expander(f"{len(rest):,} more"):
            show.table(pl.DataFrame({"id": [s.id for s in rest], "summary": [s.content for s in rest]}))
