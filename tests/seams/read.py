"""What the tests of reading cannot do from outside."""

import pytest

from whyforget import Study
from whyforget.cluster import workers
from whyforget.model.policy import RecordedPolicy
from whyforget.model.reading import Upload
from whyforget.read import clean_lines, exams, files, native, registry

_LIMITS = {
    "file": (files, "MAX_FILE_BYTES"),
    "unpacked": (files, "MAX_UNPACKED_BYTES"),
    "record": (files, "MAX_RECORD_BYTES"),
    "cells": (files, "MAX_CELLS"),
    "block bytes": (clean_lines, "BLOCK_BYTES"),
    "block records": (native, "BLOCK_RECORDS"),
}


def lower_limit(monkeypatch, limit, to):
    monkeypatch.setattr(*_LIMITS[limit], to)


def machine_fits(monkeypatch, memories):
    monkeypatch.setattr(files, "memory_bytes", lambda: memories * files.LEAST_BYTES_A_MEMORY)


def forbid_workers(monkeypatch):
    monkeypatch.setattr(workers, "connected", lambda *_: pytest.fail("workers were started"))


def is_read_the_fast_way(text):
    return clean_lines.read_clean_lines(text.encode()) is not None


def forget_added_readers():
    """As a new process would, which looks for plug-ins once."""
    registry._added.cache_clear()


def open_upload(name, data):
    """As the dashboard opens what the browser sent."""
    return Study.open(Upload(name, data))


def download_exam(exam, *, spreadsheet=False):
    """What the dashboard's button saves."""
    return exams.exam_bytes(exam, spreadsheet=spreadsheet)


def policy_of_edition(edition, **settings):
    """As an earlier release recorded it in a ledger."""
    return RecordedPolicy(**settings, edition=edition)
