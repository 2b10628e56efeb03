"""The real embedding model, for tests that search by meaning."""

import os
from pathlib import Path

import pytest

from whyforget import InputError, Searcher, rank, store_from_records

MODEL = "Xenova/all-MiniLM-L6-v2"


def model_or_skip():
    try:
        Searcher(rank(store_from_records([{"content": "Tea"}])), model=MODEL)
    except InputError as error:
        if error.place == "`model`":  # it is there, and does not work
            raise
        pytest.skip(str(error))
    return MODEL


def vector_cache():
    return Path(os.environ["WHYFORGET_CACHE"], "vectors.sqlite")
