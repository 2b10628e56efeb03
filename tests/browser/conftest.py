from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from chromium import on_path
from driving import Tab, serving


@pytest.fixture(scope="module")  # Playwright holds an event loop, which async tests cannot run beside
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=on_path(), args=["--disable-gpu"])


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One for all tests, on the samples. A test that writes to the workspace starts its own."""
    with serving(
        environment={"WHYFORGET_WORKSPACE": str(tmp_path_factory.mktemp("served") / "w.db")}
    ) as address:
        yield address


@pytest.fixture
def new_tab(browser):
    """Every tab must end with no script error and no request to another machine."""
    tabs = []

    def open_tab(**options):
        tabs.append(Tab(browser.new_page(viewport={"width": 1280, "height": 720}, **options)))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
        hosts = {urlsplit(url).hostname for url in tab.requests if url.startswith(("http", "ws"))}
        assert hosts <= {"127.0.0.1", "localhost"}
        assert tab.script_errors == []


@pytest.fixture
def tab(new_tab):
    return new_tab()
