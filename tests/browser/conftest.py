import re
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

from chromium import on_path
from driving import Tab, serving
from live_sql import LangGraphSqlite

ONLY_THIS_MACHINE = [
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="package")  # Playwright holds an event loop, which async tests cannot run beside
def window():
    """All tabs share it, and so its cache of Streamlit's scripts."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=on_path(), args=["--disable-gpu", *ONLY_THIS_MACHINE]
        )
        yield browser.new_context(viewport={"width": 1280, "height": 720})


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """On the samples, with a workspace that stays empty."""
    with serving("--workspace", tmp_path_factory.mktemp("served") / "workspace.db") as address:
        yield address


@pytest.fixture(scope="package")
def writable(tmp_path_factory):
    """A server for tests that write, each under a store name of its own. One test uses its live store."""
    folder = tmp_path_factory.mktemp("writable")
    texts = ["Ana plays the oboe", "Ana has a red bike", "Ana lives in Leeds", "Ana likes tea"]
    live = LangGraphSqlite(folder / "store.db", [("ana", f"m{n}", text) for n, text in enumerate(texts)])
    live.sql("update store set created_at = datetime('now', '-9 days'), updated_at = null where key = 'm0'")
    with serving(live.name, "--workspace", folder / "workspace.db") as address:
        yield SimpleNamespace(address=address, workspace=folder / "workspace.db", live=live)


def _check(tab):
    """Every test must end with no script error and no request to another machine."""
    hosts = {urlsplit(url).hostname for url in tab.requests if url.startswith(("http", "ws"))}
    assert hosts <= {"127.0.0.1", "localhost"}
    assert tab.script_errors == []


@pytest.fixture
def new_tab(window):
    tabs = []

    def open_tab():
        tabs.append(Tab(window.new_page()))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.close()
    for tab in tabs:
        _check(tab)


@pytest.fixture
def tab(new_tab):
    return new_tab()


@pytest.fixture(scope="package")
def _open_tabs():
    """By server."""
    return {}


@pytest.fixture
def at(window, _open_tabs, request):
    """`at("/?cap=16")` is a tab at that address: the last test's, since a new one takes seconds to load.

    A tab is not handed on after a failure, nor with what following an address leaves as it is.
    """
    used, failed = {}, request.session.testsfailed

    def go(address, server=None):
        server = server or request.getfixturevalue("server")
        if server in _open_tabs:
            used[server] = _open_tabs[server]
            return used[server].follow(server + address)
        used[server] = _open_tabs[server] = Tab(window.new_page())
        return used[server].open(server + address)

    yield go
    for server, tab in used.items():
        if request.session.testsfailed > failed or re.search("unsaved|mask", tab.page.url):
            _open_tabs.pop(server).page.close()
        else:
            tab.close_panels().page.mouse.move(0, 0)
        _check(tab)
