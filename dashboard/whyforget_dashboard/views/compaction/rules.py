"""Compaction by a keep ratio and a drop rule: which facts go, which end to drop, and the summary itself."""

import polars as pl
import streamlit as st

from whyforget import Study
from whyforget.compaction.loops import DROP_RULES, Drift, breaking_rounds, rule_costs, rule_costs_sentence
from whyforget.model.text import count, join_and
from whyforget.present.charts.compaction import MOST_CLAIMS, claim_grid, loop_curves
from whyforget_dashboard.state.address import MOST_ROUNDS
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound, bound_to_view, download, expander
from whyforget_dashboard.widgets.mask import redactor

FEW_LOST = 200
"""Shown of a list of losses too long for a table."""
MOST_NAMED = 8
# Text comes last, since a long one would push the rest out of sight.
_LOST = {"naive": "naive round", "rederived": "re-derived", "breaks": "breaks", "content": "claim lost"}
_BROKEN = {
    "id": "question",
    "breaks_in": "naive",
    "again": "re-derived",
    "text": "asks",
    "claim": "for want of",
}


def _controls(view: View, *, rounds: bool = False) -> None:
    ratio, *times, rule = st.columns([1, 1, 1.5] if rounds else [1, 2.5], gap="large")
    ratio.slider("Keep ratio", 0.05, 1.0, step=0.05, **bound_to_view(view, "keep"))
    if rounds:
        times[0].slider("Rounds", 1, MOST_ROUNDS, **bound_to_view(view, "rounds"))
    rule.radio("Drop the", tuple(DROP_RULES), horizontal=True, **bound_to_view(view, "drop"))


def facts_section(view: View, study: Study) -> None:
    result = study.drift(keep=view.keep, rounds=view.rounds, drop=view.drop)
    figure = loop_curves(result.naive.claims, result.rederived.claims, height=320)
    gone = result.naive.claims[0] - result.naive.claims[-1]
    lost = result.lost(None if gone <= show.MOST_ROWS else FEW_LOST)
    detail = f"{result.sentence} {result.breaks_sentence}"
    show.answer(result.headline, detail, step="Open Transcript to check a real compaction.", of=study)
    _controls(view, rounds=True)
    shown = bound(
        "ends", view.part == "ends", lambda is_open: setattr(view, "part", "ends" if is_open else None)
    )
    expander("Which end to drop: the four rules side by side", draw=lambda: _ends(view, study), **shown)
    curves, table = st.columns([1, 1.15], gap="medium")
    with curves:
        show.chart(figure, "drift")
    with table:
        show.table(lost.select(list(_LOST)).rename(_LOST), 7, columns={"breaks": 110})
    loops = "Naive compacts the last round's summary; re-derived compacts the originals every time."
    note = f"{loops} {result.idempotence_sentence}"
    if lost.height < gone:
        note += f" Of {gone:,} lost claims, the table has those that break a question and the first to go."
        note += " The drift command lists them all."
    show.text(note, "note")
    # Of a long list the grid shows only a sample, so it waits to be asked for.
    whole = result.naive.claims[0] <= MOST_CLAIMS
    expander(
        "Round by round", f"round-by-round-{whole}", lambda: _rounds(study, result, whole), expanded=whole
    )


def _rounds(study: Study, result: Drift, whole: bool) -> None:
    show.text(f"{'Every claim' if whole else 'An even spread of the claims'}: ■ held, ✕ lost", "heading")
    st.html(claim_grid(result, redactor()))
    if study.grading is None:
        return
    show.text("The round in which each question breaks", "heading")
    naive, rederived = (breaking_rounds(loop, study.grading) for loop in (result.naive, result.rederived))
    both = naive.join(rederived.select("question", again="breaks_in"), "question", maintain_order="left")
    show.table(both.select(list(_BROKEN)).rename(_BROKEN))
    show.text("A dash means never. Round 0 means that a need is not among the live memories.", "note")


def _ends(view: View, study: Study) -> None:
    ends = rule_costs(study.ranking, study.grading, view.keep)
    neutral = "There is no neutral choice: the same ratio leaves different survivors."
    st.html(show.paragraph(rule_costs_sentence(ends), "memory") + show.paragraph(neutral, "note"))
    for column, end in zip(st.columns(len(ends), border=True), ends, strict=True):
        lines = [show.paragraph(f"Drop the {end.drop}", "heading")]
        if end.broken is not None:
            few = join_and([redactor().id(id) for id in end.broken[:2]])
            named = few if len(end.broken) <= 2 else count(len(end.broken), "question")
            lines += [show.paragraph(f"✕ Breaks {named}" if end.broken else "✓ Breaks no question", "memory")]
        lines += [show.paragraph(f"{end.cost} Keeps {count(end.tokens_kept, 'estimated token')}.")]
        column.html("".join(lines + _lost_lines(end.lost)))


def _lost_lines(lost: pl.DataFrame) -> list[str]:
    strongest = lost.bottom_k(MOST_NAMED, by="rank").sort("rank")["content"]
    named = [show.excerpt(text, 120, "note") for text in strongest]
    rest = f"and {lost.height - MOST_NAMED:,} more" * (lost.height > MOST_NAMED)
    return [show.paragraph("Lost, strongest first:"), *named, show.paragraph(rest, "note")] if named else []


def summary_section(view: View, study: Study) -> None:
    binds = study.plan().counts["evicted"] > 0
    headline, detail = study.summary_worth(keep=view.keep, drop=view.drop, evicted_only=view.evicted_only)
    step = "Drag the keep ratio." if detail else "Lower the cap on Explore to see what a summary would save."
    show.harm_first(study, headline, detail, "plain", step)
    _controls(view)
    only = "Summarise only the evicted memories"
    evicted_only = binds and st.toggle(only, **bound_to_view(view, "evicted_only"))
    summary = study.summary(keep=view.keep, drop=view.drop, evicted_only=evicted_only)
    parts = {"says": summary.kept, "omits": summary.omitted}
    for column, (title, claims) in zip(st.columns(2), parts.items(), strict=True):
        with column:
            show.text(f"The summary {title} {count(claims.height, 'claim')}", "heading")
            show.table(claims.select("id", claim="content"), rows=6)
    with show.row():
        download("Download the summary", summary.jsonl, "summary.jsonl")
        show.text("A native record with its sources, ratio and drop rule, so it can be re-derived.", "note")
