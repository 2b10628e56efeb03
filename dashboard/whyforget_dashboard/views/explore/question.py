"""The salience weight, shown on one question."""

import streamlit as st

from whyforget.analysis.weight_frames import needed_rows, weight_frames
from whyforget_dashboard import live
from whyforget_dashboard.controls import bound
from whyforget_dashboard.study import Study, remembered
from whyforget_dashboard.view import View

MOST_OFFERED = 500


def question_recall(view: View, study: Study) -> None:
    offered: dict[str, int] = {}
    if (grading := study.grading) is not None:
        asked = grading.questions.filter(grading.questions["rule"].is_null(), grading.questions["text"] != "")
        offered = dict(asked.head(MOST_OFFERED).select("text", "question").iter_rows())
    texts = {number: text for text, number in offered.items()}
    chosen = view.question
    text = chosen if isinstance(chosen, str) else texts.get(chosen or 0, next(iter(offered), ""))
    needed = needed_rows(grading, offered[text]) if grading is not None and text in offered else None
    key = ("weight frames", study.key, study.policy.cap, text)
    live.weight_slider(view, remembered(key, lambda: weight_frames(study.searcher, study.plan, text, needed)))
    st.selectbox(
        "Question",
        list(dict.fromkeys(filter(None, [*offered, text]))),
        index=None,
        accept_new_options=True,
        placeholder="Type a question",
        label_visibility="collapsed",
        **bound(
            "question", text or None, lambda picked: setattr(view, "question", offered.get(picked, picked))
        ),
    )
