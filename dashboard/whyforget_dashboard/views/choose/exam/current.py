"""The exam being built."""

from collections.abc import Callable

from whyforget.model.exam import Exam
from whyforget_dashboard.controls import attempt
from whyforget_dashboard.study import Study, study_of
from whyforget_dashboard.view import View


def exam_of(study: Study) -> Exam:
    return study.exam or Exam()


def change(view: View, edit: Callable[[Exam], Exam]) -> None:
    """For callbacks. Bad input is reported, and leaves the exam as it was."""
    attempt(lambda: setattr(view, "exam", edit(exam_of(study_of(view)))))
