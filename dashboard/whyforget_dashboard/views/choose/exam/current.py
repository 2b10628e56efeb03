"""The exam being built."""

from collections.abc import Callable

from whyforget.model.exam import Exam
from whyforget.study import Study
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets.controls import attempt


def exam_of(study: Study) -> Exam:
    return study.exam or Exam()


def change(view: View, edit: Callable[[Exam], Exam]) -> None:
    """For callbacks. Bad input is reported, and leaves the exam as it was."""
    attempt(lambda: setattr(view, "exam", edit(exam_of(study_of(view)))))
