"""Store: what is in it, which signals it really has, and what is wrong with it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl
import streamlit as st

from whyforget import Study
from whyforget.health.findings import Finding
from whyforget.health.mends import Mend, mend_of
from whyforget.model.text import count
from whyforget_dashboard.state import identity
from whyforget_dashboard.state.recorded import tell, writes
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import LAUNCHED, UPLOADED, View, current_view
from whyforget_dashboard.views.audit.ledger_forms import erase_memory
from whyforget_dashboard.widgets import show
from whyforget_dashboard.widgets.controls import bound_to_view, download, expander, keep, once
from whyforget_dashboard.widgets.how_read import HOW_READ_SHOWN
from whyforget_dashboard.widgets.offers import offer_a_policy, offer_to_fit

FIRST_OF_A_KIND = 2
MOST_OF_A_KIND = 25
_TRIED, _ERASING = "mends tried on", "secret to erase"


def page() -> None:
    view = current_view()
    study = study_of(view, every_scope=view.scope is None)
    found, health = study.inspect(), study.health()
    show.harm_first(
        study,
        health.sentence,
        f"It holds {count(found.memories, 'memory')}, and {count(found.live, 'is', 'are')} live.",
        "loss" if health.findings else "plain" if health.not_covered else "good",
        "Mend what is listed below." if health.findings else "Open Explore to see what a cap would forget.",
    )
    offer_a_policy(view, study)
    offer_to_fit(view, study)
    faults, signals = st.columns([1.8, 1], gap="large")
    with faults:
        _findings(view, study)
    with signals:
        show.text("Signals", "heading")
        show.text(found.signal_sentence)
        st.toggle("Infer from wording (English only)", **bound_to_view(view, "infer"))
        expander("What was inferred, and from which words", "inferred", partial(_inferred, study))
        with st.container(horizontal=True):
            _files(view, study)
        show.notices(notice for notice in found.problems if notice.kind != "suggested-policy")


def _inferred(study: Study) -> None:
    if (inferred := study.inferred()).is_empty():
        show.text("Nothing was inferred.")
    else:
        show.table(inferred, rows=10, own=["rule"])


def _files(view: View, study: Study) -> None:
    if study.store.is_partial:
        download("Download this user's records", study.native_records, "user.jsonl")
        return
    download("Download as native records", study.replace(scope=None).native_records, "store.jsonl")
    if view.store in (UPLOADED, LAUNCHED):
        st.button("Change how it is read", on_click=keep, args=(HOW_READ_SHOWN, view.store))


def _findings(view: View, study: Study) -> None:
    health = study.health()
    with show.row():
        show.label("Health")
        if study.mends():
            st.button("Try all", on_click=keep, args=(_TRIED, study.key))
    if st.session_state.get(_TRIED) == study.key and study.mends():
        with show.row(border=True, key="tried"):
            these = count(len(study.mends()), "mend")
            show.text(f"What if you made the {these} of sure findings? {study.effect_of_mends()}", "memory")
            label = "Record them" if _records(study) else "Keep as what-ifs"
            st.button(label, type="primary", **_making(view, study, "all", study.mends()))
    if not (health.findings or health.not_covered):
        show.text("No conflict, duplicate, secret, stale date or safety fact at risk was found.")
    for kind, title, alike in health.by_kind():
        with st.container(border=True, gap="xsmall"):
            show.text(title + f" ({len(alike):,} findings)" * (len(alike) > 1), "memory")
            for place, finding in enumerate(alike[:FIRST_OF_A_KIND]):
                _finding(view, study, finding, f"{kind}-{place}")
            advice = dict.fromkeys(finding.mend for finding in alike[:FIRST_OF_A_KIND])
            show.text(f"What to do: {' '.join(advice)}", "note")
            if kind == "duplicate":
                show.text(health.merge or "")
            expander(
                "The memories", f"finding-{kind}", partial(_more, view, study, kind, alike), type="compact"
            )


def _finding(view: View, study: Study, finding: Finding, key: str) -> None:
    secret = (finding.scope, finding.ids[0]) if finding.kind == "secret" else None
    with show.row(wrap=False):
        show.text(finding.message)
        if mend := mend_of(finding, study.plan()):
            st.button(mend.label, **_making(view, study, key, [mend]))
        elif secret:
            st.button("Erase…", key=f"erase-{key}", on_click=keep, args=(_ERASING, secret))
    if secret and st.session_state.get(_ERASING) == secret:
        if study.saved and _records(study):
            erase_memory(study.saved.name, finding.scope or "", finding.ids[0])
        else:
            show.text("Erasure is for a store in the workspace. Delete this memory where it is kept.", "note")


def _more(view: View, study: Study, kind: str, alike: Sequence[Finding]) -> None:
    for place, finding in enumerate(alike[FIRST_OF_A_KIND:MOST_OF_A_KIND], start=FIRST_OF_A_KIND):
        _finding(view, study, finding, f"{kind}-{place}")
    if len(alike) > MOST_OF_A_KIND:
        show.text(f"These are the first {MOST_OF_A_KIND} of {len(alike):,}.", "note")
    rows = list(dict.fromkeys(row for finding in alike for row in finding.rows))
    named = study.plan().memories.filter(pl.col("row").is_in(rows[: show.MOST_ROWS]))
    show.table(named.select("status", memory="content", scope="scope", id="id"), rows=10, of=len(rows))


def _records(study: Study) -> bool:
    return study.saved is not None and identity.may_change()


def _making(view: View, study: Study, key: str, mends: Sequence[Mend]) -> dict[str, Any]:
    """A ledger entry where there is a ledger, and otherwise a what-if."""
    if _records(study):
        return writes(f"mend-{key}", partial(_record, study, mends))
    return once(f"mend-{key}", partial(_try, view, study, mends))


def _exam_note(study: Study, after: Study) -> str:
    return " A question that named a copy now also names the one that stays." * (after.exam is not study.exam)


def _record(study: Study, mends: Sequence[Mend], actor: str) -> str:
    entries = study.record_mends(mends, actor=actor)
    numbers = f"entry {entries[0]:,}" if len(entries) == 1 else f"entries {entries[0]:,} to {entries[-1]:,}"
    said = f"Recorded as {numbers}, which Audit's Ledger can undo. The next sync puts that into effect."
    return said + _exam_note(study, study.mended(mends))


def _try(view: View, study: Study, mends: Sequence[Mend]) -> None:
    after = study.mended(mends)
    view.what_ifs, view.mends = after.what_ifs, (*view.mends, *after.what_ifs[len(study.what_ifs) :])
    if after.exam is not study.exam:
        view.exam = after.exam
    tell(f"Tried as a what-if. Saving the store records it.{_exam_note(study, after)}")
