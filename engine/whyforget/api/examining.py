"""Building an exam for this store."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

import polars as pl

from whyforget.api.loading import load_exam
from whyforget.api.logs import questions_in
from whyforget.api.memo import for_every_cap, for_every_policy
from whyforget.api.setting import Setting
from whyforget.exam.certificate import corrected, exact, fewest_questions
from whyforget.exam.drawing import draw_order, still_to_mark
from whyforget.exam.labels import label_counts, label_memories
from whyforget.exam.rules import RuleReach, rule_reach
from whyforget.formats.exam_tables import exam_table
from whyforget.formats.exams import exam_toml
from whyforget.formats.logs import read_log
from whyforget.formats.retrieval_log import read_retrieval_log
from whyforget.formats.writing import table_xlsx
from whyforget.model.errors import Notice
from whyforget.model.exam import Contains, Exam, MustKeep, Question, Reference
from whyforget.model.exam_edits import scopes_of, with_scopes, without_scopes
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.record import Identity
from whyforget.model.text import quote, shorten
from whyforget.policy.lookup import matching

MOST_OFFERED = 300


def exam_from_log(log: str | Path | Upload, options: ReadOptions | None = None) -> tuple[Exam, list[Notice]]:
    """A question for each search in a retrieval log, and notes on what was left out."""
    exam, notices = read_retrieval_log(read_log(log), options or ReadOptions())
    return exam, list(notices)


def exam_bytes(exam: Exam, *, spreadsheet: bool = False) -> bytes:
    """The exam as a file that reads back: TOML, or else Excel."""
    return table_xlsx(exam_table(exam)) if spreadsheet else exam_toml(exam).encode()


class Examining(Setting):
    def read_exam(self, file: str | Path | Upload, *, is_log: bool = False) -> tuple[Exam, list[Notice]]:
        """An exam file or retrieval log, with its questions' scopes fitted to this store, and notes."""
        options = ReadOptions(top=self.options.top)
        exam, notices = questions_in(self.store, read_log(file), options) if is_log else (load_exam(file), ())
        if len(self.store.scopes) > 1:
            exam = with_scopes(exam, scopes_of(exam, self.store.holding(self.scope, exam), self.scope))
        return without_scopes(exam) if is_log and list(self.store.scopes) == [""] else exam, list(notices)

    @for_every_cap
    def question_scopes(self) -> dict[Question, str | None]:
        """Whose each question is. None where nothing tells, and then the exam cannot be graded."""
        exam = self.exam or Exam()
        return dict(zip(exam.questions, scopes_of(exam, self.store, self.scope), strict=True))

    def coverage(self) -> str:
        """How many memories the exam needs, and how many it leaves untested, in a sentence."""
        if None in self.question_scopes().values():
            return "It cannot be graded until each question has a user."
        counts = label_counts(label_memories(self.ranking, self.grading))
        return "Memories: " + ", ".join(f"{number:,} {label}" for label, number in counts.items()) + "."

    def evidence_choices(self, question: Question, words: str = "") -> tuple[dict[Reference, str], int]:
        """What a question names, then other memories of its scope with these words, each by a text of
        its own; and how many more there are."""
        scope = self.question_scopes().get(question)
        store = self.store.holding(scope) if scope in self.store.scopes else self.store
        mine = store.records.filter(scope is None or pl.col("scope") == scope).select("id", "content")
        found = matching(mine, words) if words.strip() else mine
        texts = dict(
            pl.concat([mine.filter(pl.col("id").is_in(question.ids)), found.head(MOST_OFFERED)]).rows()
        )

        def label(reference: Reference) -> str:
            if isinstance(reference, Contains):
                return f"Any memory with {quote(reference.contains)}"
            return shorten(texts.get(reference.strip(), f"Not in the store: {reference}"), 90)

        labels = {reference: label(reference) for reference in (*question.references, *texts)}
        times = Counter(labels.values())
        unique = {one: text if times[text] == 1 else f"{text} ({one})" for one, text in labels.items()}
        return unique, max(0, found.height - MOST_OFFERED)

    def memories_with(self, words: str) -> pl.DataFrame:
        """The `scope`, `id` and `content` of those with this id or these words, whatever the exam says."""
        return matching(self.ranking.memories, words).select("scope", "id", "content")

    def rule_effect(self, rule: MustKeep) -> str:
        """What a must-keep rule matches, and what the cap loses of that, in a sentence."""
        return self._reach(rule).sentence(self.cap)

    @for_every_cap
    def _reach(self, rule: MustKeep) -> RuleReach:
        return rule_reach(self.ranking, rule)

    def draw(self, not_needed: Collection[Identity] = ()) -> tuple[str, str, str] | None:
        """The scope, id and text of the next random memory that is not marked yet."""
        left = still_to_mark(self._draw_order(), self.exam or Exam(), not_needed)
        return None if left.is_empty() else left.row(0)

    @for_every_policy
    def _draw_order(self) -> pl.DataFrame:
        return draw_order(self.ranking)

    def sample_size(self) -> tuple[int, int]:
        """How many questions were drawn or logged, and the fewest that can certify a target below 1."""
        grading = None if None in self.question_scopes().values() else self.grading
        sampled = grading.questions.filter("has_needs", critical=False).height if grading else 0
        return sampled, fewest_questions(exact(self.target), corrected(self.confidence, self.policy.compared))
