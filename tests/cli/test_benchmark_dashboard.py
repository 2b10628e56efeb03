import sys

import pytest

from whyforget.benchmarks.dashboard import time_dashboard
from whyforget.model.errors import InputError


def test_without_playwright_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright.sync_api", None)
    with pytest.raises(InputError, match="pip install playwright"):
        time_dashboard(100, 1)
