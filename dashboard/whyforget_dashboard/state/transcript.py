"""The transcript that a tab has open, beside its store."""

from contextlib import suppress
from pathlib import Path

import streamlit as st

from whyforget.claims.judge import judge_named
from whyforget.compaction.rounds import Rounds
from whyforget.compaction.transcripts import find_transcript, follow_transcript
from whyforget.model.errors import InputError, Progress
from whyforget.model.reading import Upload
from whyforget_dashboard.state.view import TOURED, UPLOADED, View, launch

TRANSCRIPT, WHICH_FACTS = "Transcript", "Which facts"
"""The sections that Compaction opens on, with a transcript and without."""
_FOLLOWED = "transcript followed"


def transcript_in(view: View) -> str | Upload | None:
    if view.transcript == UPLOADED:
        return view.uploaded_transcript
    if view.transcript is not None:
        return f"sample:{view.transcript}"
    return None if view.store == TOURED else launch().transcript  # the tour lifts the mask


def has_transcript(view: View) -> bool:
    """Or had one, until a refresh."""
    return bool(view.transcript or transcript_in(view))


def transcript_name(view: View) -> str:
    if view.transcript not in (None, UPLOADED):
        return f"{view.transcript} (sample)"
    source = transcript_in(view)
    return "" if source is None else "Your transcript" if view.mask else Path(str(source)).name


def open_transcript(view: View, file: Upload) -> None:
    if find_transcript(file) is None:
        mend = "Give the session file of Claude Code, Codex or OpenClaw"
        raise InputError(file.name, "it is not a transcript", mend)
    view.transcript, view.uploaded_transcript = UPLOADED, file
    view.open_section(None, "compaction")


def leave_transcript(view: View) -> None:
    """So that a store that was just opened is seen. The transcript stays open in its section."""
    if view.section == TRANSCRIPT or (view.section is None and has_transcript(view)):
        view.section = WHICH_FACTS


def rounds_of(source: str | Upload, progress: Progress) -> Rounds:
    """Judged once for a tab, and again when the file or the judge changes."""
    judge, changed = judge_named(None), None
    with suppress(OSError):  # an upload or a sample has no such path
        changed = isinstance(source, str) and Path(source).stat().st_mtime_ns
    key = source, changed, judge.name
    if st.session_state.get(_FOLLOWED, (None,))[0] != key:
        session = launch().scope if source == launch().transcript else None
        progress(0, "Reading the transcript")
        rounds = follow_transcript(source, judge, session=session, progress=progress)
        st.session_state[_FOLLOWED] = key, rounds
    found: Rounds = st.session_state[_FOLLOWED][1]
    return found
