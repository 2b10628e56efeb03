"""A saved run of the user's own summariser. The page shows it and runs nothing."""

import streamlit as st

from whyforget.compaction.summariser import read_run
from whyforget.model.reading import Upload
from whyforget.model.text import count, quote
from whyforget.present.charts.compaction import loop_curves
from whyforget.read.files import File
from whyforget.study import Study
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import uploader
from whyforget_dashboard.widgets.mask import redactor

_RUN = "summariser run"
_COMMAND = 'whyforget drift STORE --summariser "python summarise.py" -o result.json'


def summariser_section(view: View, study: Study) -> None:
    """The result names its own store, which need not be the one in view."""
    run = st.session_state.get(_RUN)
    if run is None:
        detail = "Run any program that reads text and prints a summary, then open the result here."
        show.answer("See what your own summariser loses.", detail)
        st.code(_COMMAND, language=None, wrap_lines=True)
    else:
        show.answer(run.sentence, run.caveat)
        _result()
    uploader("Open a saved result", _open)


def _open(sources: list[Upload]) -> None:
    st.session_state[_RUN] = read_run(File.read(sources[0]))


def _result() -> None:
    run = st.session_state[_RUN]
    chart, claims = st.columns([2, 3], gap="large")
    with chart:
        show.chart(loop_curves(run.naive.claims, run.rederived.claims, height=340), "summariser-curves")
        show.text(run.idempotence, "note")
        show.text(
            f"From the store {redactor().text(run.store)}, through: {redactor().text(run.command, 200)}",
            "note",
        )
    with claims:
        left, right = st.columns(2)
        name = left.radio("Loop", list(run.loops), horizontal=True)
        number = right.slider("Round", 1, run.last_round, run.last_round) if run.last_round > 1 else -1
        held = run.loops[name].rounds[number]
        table = run.claim_table(held)
        widths = {"claim": 290, "verdict": 75, "evidence": 300}
        st.dataframe(
            redactor().table(table),
            column_config={key: st.column_config.TextColumn(width=width) for key, width in widths.items()},
            height=318,
            row_height=70,  # tall enough that cells wrap
            placeholder="–",
        )
        show.say_what_is_cut(table, table.height, rows=4)
        for sentence in held.invented:
            show.text(f"Invented: {quote(sentence, 300)}", "memory")
        if held.failing:
            failing = redactor().text(", ".join(held.failing), 300)
            show.text(f"The summary fails {count(len(held.failing), 'exam question')}: {failing}", "note")
        with st.expander("The summary itself"):
            st.text(redactor().text(held.text))
