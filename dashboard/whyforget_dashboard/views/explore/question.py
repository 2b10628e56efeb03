"""The salience weight, shown on one question."""

from whyforget.analysis.weight_frames import WeightFrames, needed_rows, weight_frames
from whyforget.api.study import Study
from whyforget_dashboard.state.study import remembered
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets.questions import asked_question


def question_frames(view: View, study: Study) -> WeightFrames:
    text, number = asked_question(view, study)
    needed = None if study.grading is None or number is None else needed_rows(study.grading, number)
    key = ("weight frames", study.ranking_key, study.policy.cap, text)
    return remembered(key, lambda: weight_frames(study.searcher(), study.plan(), text, needed))
