"""Building an exam for this store."""

from pathlib import Path

from whyforget.model.errors import Notice
from whyforget.model.exam import Exam
from whyforget.model.reading import ReadOptions, Upload
from whyforget.read.exams import exam_table, exam_toml
from whyforget.read.logs import read_log
from whyforget.read.usage import read_retrieval_log
from whyforget.read.writing import table_xlsx


def exam_from_log(log: str | Path | Upload, options: ReadOptions | None = None) -> tuple[Exam, list[Notice]]:
    """A question for each search in a retrieval log, and notes on what was left out."""
    exam, notices = read_retrieval_log(read_log(log), options or ReadOptions())
    return exam, list(notices)


def exam_bytes(exam: Exam, *, spreadsheet: bool = False) -> bytes:
    """The exam as a file that reads back: TOML, or else Excel."""
    return table_xlsx(exam_table(exam)) if spreadsheet else exam_toml(exam).encode()
