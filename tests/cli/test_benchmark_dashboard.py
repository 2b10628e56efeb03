import sys

import numpy as np
import pytest

from benchmarks.dashboard import _pair, time_dashboard
from whyforget import InputError


def test_without_playwright_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright.sync_api", None)
    with pytest.raises(InputError, match="pip install playwright"):
        time_dashboard(100, 1)


def test_a_release_that_showed_no_rerun_is_no_sample():
    row = _pair("Releasing", 50, np.array([100, np.nan, 300]), np.array([np.nan, 50, 70]))
    assert (row["samples"], row["whyforget_ms"], row["bare_ms"]) == (2, 200, 60)
    with pytest.raises(InputError, match="never answered"):
        _pair("Releasing", 50, np.array([np.nan]), np.array([50]))
