"""The store's own summaries, traced to their sources."""

from functools import partial
from html import escape

import polars as pl
import streamlit as st

from whyforget import Study
from whyforget.claims.judge import judge_named
from whyforget.compaction.lineage import Lineage, StoredSummary, scopes_with_summaries
from whyforget.model.text import count, quote
from whyforget_dashboard.state.study import of_memories, study_of
from whyforget_dashboard.state.view import View
from whyforget_dashboard.views.compaction.transcript import MARKS
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, select
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.offers import offer_a_judge

MOST_BRANCHES = 100
MOST_INDENTS = 8
MOST_NAMED = 5
MOST_CHARACTERS = 300
_MARKS = {verdict: f"{mark} " for verdict, mark in (MARKS | {"missing": "∅"}).items()}


def lineage_section(view: View, study: Study) -> None:
    found = study.lineage(judge_named(None).name)
    if not found.summaries:
        _no_summaries(view)
        return
    flagged = any(summary.flags for summary in found.summaries)
    show.answer(found.sentence, found.caveat, "loss" if flagged else "plain", "Choose a summary below.")
    # Ids repeat between scopes and stores, so a choice must not carry over.
    place = f"{hash((study.store.fingerprint, study.scope, view.mask))}"
    tree, what_if = st.columns([2, 1], gap="large")
    with tree:
        summaries = {summary.id: summary for summary in found.summaries}
        id = view.memory if view.memory in summaries else next(iter(summaries))
        chosen = bound(f"lineage-summary {place}", id, partial(setattr, view, "memory"))
        select("Summary", {id: _named(found, id) for id in summaries}, **chosen)
        _tree(found, summaries[id])
    with what_if:
        _what_if(study, found, place)


def _named(found: Lineage, id: str) -> str:
    return f"{redactor().id(id)} · {redactor().text(found.texts[found.summaries[0].scope, id], 90)}"


def _no_summaries(view: View) -> None:
    study = study_of(view, every_scope=True)
    if study.store.is_partial:
        show.answer("This user has no summaries.", "The other users have not been read.")
    elif scopes := of_memories(study, scopes_with_summaries):  # quicker than `lineage`, with many users
        others = count(len(scopes), "other user has", "other users have")
        show.answer("This user has no summaries.", f"{others} some.", step="Open one of them below.")
        names = {scope: redactor().user(scope) for scope in scopes}
        tie = bound("lineage-scope", None, view.open_scope)
        select("Open a user with summaries", names, index=None, width=320, **tie)
    else:
        detail = "A summary lists the ids of its source memories in derived_from."
        step = "Export that field, or open the support-fleet sample to see some."
        show.answer("This store has no summaries of its own memories.", detail, step=step)


def _tree(found: Lineage, summary: StoredSummary) -> None:
    with st.spinner("Judging the summary…"):
        compared = found.trace(summary)
    show.text(compared.sentence, "heading")
    lines = []
    for branch in compared.tree[:MOST_BRANCHES]:
        label = compared.label(branch) if branch.level else "; ".join(compared.summary.flags) or "summary"
        text = redactor().text(branch.content or "", MOST_CHARACTERS) or "Deleted, or not this user's."
        indent = 1.4 * min(branch.level, MOST_INDENTS)
        lines.append(
            f'<p class="wf-body" style="margin: 0 0 0.35rem {indent:.1f}rem">'
            f"<b>{_MARKS.get(label, '')}{escape(label.capitalize())}</b>"
            f" · {escape(redactor().text(redactor().id(branch.id), 40))} · {escape(text)}</p>"
        )
        if len(branch.content or "") > MOST_CHARACTERS and not redactor().on:
            lines.append(show.fine_print("Read all of it", redactor().text(branch.content or "")))
    st.html("".join(lines))
    if (rest := len(compared.tree) - MOST_BRANCHES) > 0:
        show.text(f"… and {count(rest, 'more source')}.", "note")
    for sentence in compared.invented:
        show.text(f"Invented: {quote(sentence, MOST_CHARACTERS)}", "memory")
    if compared.originals:
        rows = [(id, one.text, one.verdict, one.evidence) for id, one in compared.originals.items()]
        names = dict.fromkeys(("id", "claim", "verdict", "evidence"), str)
        with st.expander("The evidence"):
            show.table(pl.DataFrame(rows, names, orient="row"))
    offer_a_judge(sum(one.verdict == "unsure" for one in compared.originals.values()))


def _what_if(study: Study, found: Lineage, place: str) -> None:
    names = {id: _named(found, id) for id in found.cited}
    removed = st.multiselect(
        "What if these sources were removed?",
        list(names),
        format_func=lambda id: names.get(id, ""),
        key=f"lineage-without {place}",
        placeholder="Choose sources",
    )
    if not removed:
        show.text("See which summaries could no longer be re-derived. Nothing is removed.", "note")
        return
    sentence, lost = study.without_sources(removed)
    show.text(sentence, "heading")
    for summary in lost[:MOST_NAMED]:
        show.text(_named(found, summary.id))
    if rest := lost[MOST_NAMED:]:
        with st.expander(f"{len(rest):,} more"):
            show.table(pl.DataFrame({"id": [s.id for s in rest], "summary": [s.content for s in rest]}))
