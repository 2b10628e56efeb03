"""The salience weight, shown on one question."""

from whyforget.analysis.weight_frames import needed_rows, weight_frames
from whyforget_dashboard import live
from whyforget_dashboard.questions import asked_question, question_box
from whyforget_dashboard.study import Study, remembered
from whyforget_dashboard.view import View


def question_recall(view: View, study: Study) -> None:
    text, number = asked_question(view, study)
    needed = None if study.grading is None or number is None else needed_rows(study.grading, number)
    key = ("weight frames", study.key, study.policy.cap, text)
    live.weight_slider(view, remembered(key, lambda: weight_frames(study.searcher, study.plan, text, needed)))
    question_box(view, study)
