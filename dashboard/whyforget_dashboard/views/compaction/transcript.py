"""A real transcript: what each of its compactions kept, altered, lost and invented."""

from collections.abc import Mapping
from html import escape
from itertools import groupby

import streamlit as st

from whyforget import Study
from whyforget.claims.judge import judged_by
from whyforget.claims.verdicts import Judged
from whyforget.compaction.rounds import SIMULATED, Rounds
from whyforget.model.text import count, join_and, visible
from whyforget.present.charts.compaction import round_curves
from whyforget_dashboard.state.transcript import open_transcript, rounds_of, transcript_in
from whyforget_dashboard.state.view import UPLOADED, View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import download, uploader
from whyforget_dashboard.widgets.mask import redactor
from whyforget_dashboard.widgets.offers import offer_a_judge
from whyforget_samples import TRANSCRIPTS

MOST_ROWS = 200
MOST_COLUMNS = 12
MOST_CHARACTERS = 600
MARKS = {"kept": "✓", "partly": "◐", "altered": "≠", "lost": "✕", "unsure": "?", "invented": "+"}


def transcript_section(view: View, study: Study) -> None:
    """It reads the transcript alone, whichever store is open."""
    if (source := transcript_in(view)) is None:
        _nothing_open(view)
        return
    with show.progress() as progress:
        found = rounds_of(source, progress)
    has_rows = any(each.claims or each.invented for each in found.rounds)
    step = "Click a row for its evidence." if has_rows else "Open another transcript."
    show.answer(found.sentence, found.tally, "loss" if found.findings else "plain", step)
    if not redactor().on:  # a note may name the file
        show.notices(found.notices)
    if not has_rows:
        return
    curves, grid = st.columns([2, 3], gap="medium")
    with curves:
        show.chart(round_curves(found.curves(), height=330), "transcript-curves")
        show.text(f"{SIMULATED} {judged_by(found.judge)}", "note")
        if rules := found.rules_to_mend:
            label = f"Download {count(len(rules), 'rule')} to paste back"
            download(label, found.mend, "rules.md", type="primary")
            if view.mask:
                show.needs_real_text("download them")
    with grid:
        _grid(found)
        for each in found.rounds:
            if each.failed:
                show.text(f"An error or a placeholder was saved as the summary of {found.when(each)}.")
        if unread := [str(each.number) for each in found.rounds if not each.readable]:
            which = count(len(unread), "summary")
            show.text(f"{which} cannot be read ({join_and(unread)}), so no claim counts as lost there.")
        last_read = next((each.claims for each in reversed(found.rounds) if each.readable), [])
        offer_a_judge(sum(claim.verdict == "unsure" for claim in last_read))


def _nothing_open(view: View) -> None:
    if view.transcript == UPLOADED:
        detail = "An upload does not outlast a refresh. Open it again to get this view back."
        show.answer("The uploaded transcript is not open in this tab.", detail, "loss")
    else:
        headline = "See what a real compaction kept, altered, lost and invented."
        step = "Open a Claude Code, Codex or OpenClaw transcript."
        show.answer(headline, "An upload stays private to this tab.", step=step)
    uploader("Transcript", lambda files: open_transcript(view, files[0]))
    sample = next(iter(TRANSCRIPTS))
    st.button("Open the sample transcript", on_click=setattr, args=(view, "transcript", sample))


def _grid(found: Rounds) -> None:
    """A row opens in the browser alone, so a click never waits for the judge."""
    claims: dict[str, dict[int, Judged]] = {claim.text: {} for claim, _ in found.losses}
    for each in reversed(found.rounds):
        for claim in sorted(each.claims, key=lambda claim: claim.verdict == "kept"):
            claims.setdefault(claim.text, {})[each.number] = claim
    columns = [each.number for each in found.rounds[-MOST_COLUMNS:]]
    rows = [_claim_row(text, by_round, columns) for text, by_round in list(claims.items())[:MOST_ROWS]]
    rules = len(found.rules_to_mend)
    rows[rules:rules] = [_invention_row(found, text, columns) for text, _ in found.inventions[:MOST_ROWS]]
    legend = " ".join(f"<span>{_mark(verdict)}{verdict}</span>" for verdict in MARKS)
    numbers = "".join(f"<i>{number}</i>" for number in columns)
    head = f"<span>Click a claim for its evidence</span>Compaction{numbers}"
    st.html(
        f'<div class="wf-rounds"><header>{head}</header>'
        f'{"".join(rows)}</div><p class="wf-body wf-legend">{legend}</p>'
    )
    if len(claims) > MOST_ROWS:
        show.text(f"The first {MOST_ROWS} of {len(claims):,} claims. The drift command gives all.", "note")
    if len(found.rounds) > MOST_COLUMNS:
        show.text(f"The last {MOST_COLUMNS} compactions. The evidence covers all.", "note")


def _claim_row(text: str, by_round: Mapping[int, Judged], columns: list[int]) -> str:
    evidence = []
    runs = groupby(sorted(by_round), lambda at: (by_round[at].verdict, by_round[at].evidence))
    for (verdict, passage), run in runs:
        first, *rest = run
        when = f"Compactions {first} to {rest[-1]}" if rest else f"Compaction {first}"
        absent = "Nothing speaks of it." if verdict == "lost" else "There is no passage to show."
        evidence.append(f"<p><b>{when}: {verdict}</b>{_text(passage) if passage else absent}</p>")
    said = "The user's rule" if any(claim.is_rule for claim in by_round.values()) else "The user said"
    verdicts = {at: claim.verdict for at, claim in by_round.items()}
    return _row(text, verdicts, columns, said, "".join(evidence))


def _invention_row(found: Rounds, text: str, columns: list[int]) -> str:
    verdicts = {each.number: "invented" for each in found.rounds if text in each.invented}
    evidence = f"<p><b>Compaction {min(verdicts)}: invented</b>Nothing that the user said supports it.</p>"
    return _row(text, verdicts, columns, "The summary says", evidence, "<b>Invented:</b> ")


def _row(
    text: str, verdicts: Mapping[int, str], columns: list[int], said: str, evidence: str, lead: str = ""
) -> str:
    marks = "".join(_mark(verdicts[at]) if at in verdicts else "<i></i>" for at in columns)
    return (
        f"<details><summary><span>{lead}{_text(text)}</span>{marks}</summary>"
        f"<section><p><b>{said}</b>{_text(text)}</p><div>{evidence}</div></section></details>"
    )


def _mark(verdict: str) -> str:
    return f'<i class="wf-{verdict}" role="img" aria-label="{verdict}" title="{verdict}">{MARKS[verdict]}</i>'


def _text(text: str) -> str:
    return escape(visible(redactor().text(text, MOST_CHARACTERS)))
