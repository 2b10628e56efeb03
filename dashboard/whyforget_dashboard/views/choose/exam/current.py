"""The exam being built."""

from collections.abc import Callable

from whyforget.caps.exam_edits import scopes_of
from whyforget.caps.labelling import label_counts, label_memories
from whyforget.model.exam import Exam, Question
from whyforget.model.memo import for_every_cap
from whyforget.study import Study
from whyforget_dashboard.state.study import study_of
from whyforget_dashboard.state.view import View
from whyforget_dashboard.widgets.controls import attempt


def exam_of(study: Study) -> Exam:
    return study.exam or Exam()


def change(view: View, edit: Callable[[Exam], Exam]) -> None:
    """For callbacks. Bad input is reported, and leaves the exam as it was."""
    attempt(lambda: setattr(view, "exam", edit(exam_of(study_of(view)))))


@for_every_cap
def question_scopes(study: Study) -> dict[Question, str | None]:
    """Whose each question is. None where nothing tells, and then the exam cannot be graded."""
    exam = study.exam or Exam()
    return dict(zip(exam.questions, scopes_of(exam, study.store, study.scope), strict=True))


def coverage(study: Study) -> str:
    """How many memories the exam needs, and how many it leaves untested, in a sentence."""
    if None in question_scopes(study).values():
        return "It cannot be graded until each question has a user."
    counts = label_counts(label_memories(study.ranking, study.grading))
    return "Memories: " + ", ".join(f"{number:,} {label}" for label, number in counts.items()) + "."
