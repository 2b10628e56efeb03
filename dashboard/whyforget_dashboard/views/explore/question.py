"""The salience weight, shown on one question."""

from whyforget.analysis.weight_frames import WeightFrames, needed_rows, weight_frames
from whyforget_dashboard.questions import asked_question
from whyforget_dashboard.study import Study, remembered
from whyforget_dashboard.view import View


def question_frames(view: View, study: Study) -> WeightFrames:
    text, number = asked_question(view, study)
    needed = None if study.grading is None or number is None else needed_rows(study.grading, number)
    key = ("weight frames", study.key, study.policy.cap, text)
    return remembered(key, lambda: weight_frames(study.searcher, study.plan, text, needed))
