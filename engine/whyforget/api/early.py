"""Faults that can be found before a store is read, which may take minutes."""

from datetime import date
from pathlib import Path

from whyforget.caps.sweep import CONFIDENCE, MARGIN, TARGET, check_confidence, check_target, with_margin
from whyforget.model.errors import InputError
from whyforget.model.times import parse_as_of
from whyforget.read import files
from whyforget.read.files import opened
from whyforget.read.logs import opening_a_log
from whyforget.sources.source import Source


def check_files(exam: object, log: object) -> None:
    """That each one that is a path can be opened. A pipe is left alone, since it can be read only once."""
    for path, reading in ((exam, files.reading_an_exam), (log, opening_a_log)):
        if isinstance(path, str | Path) and not Path(path).is_fifo():
            with reading(), opened(path):
                files.check_file_size(str(path), Path(path).stat().st_size)


def check_settings(
    *,
    as_of: str | date | None = None,
    target: float = TARGET,
    margin: float = MARGIN,
    confidence: float = CONFIDENCE,
    min_margin: float = 0,
) -> None:
    if as_of is not None:
        parse_as_of(as_of)
    check_target(target)
    with_margin(1, margin)
    with_margin(1, min_margin, "`min_margin`")
    check_confidence(confidence)


def check_exam_comes(source: Source) -> None:
    if not source.may_bring_exam():
        raise InputError(source.names()[0], "this store brings no exam", 'Name one with `exam="FILE"`')


def check_log_comes(source: Source) -> None:
    if not source.may_bring_log():
        raise InputError(
            source.names()[0], "a backtest needs a log of searches", 'Name one with `log="FILE"`'
        )
