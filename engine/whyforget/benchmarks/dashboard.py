"""The dashboard's sliders in a real browser, each beside the least that could do its job."""

import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from whyforget.api.launch import LOOPBACK
from whyforget.benchmarks.synthetic import write_exam, write_store, write_summariser_run
from whyforget.model.errors import InputError

if TYPE_CHECKING:
    from playwright.sync_api import Browser

    from whyforget.benchmarks.dashboard_mouse import Slider

QUESTIONS = 200
FLEET_USERS = 100
SUMMARISED_CLAIMS = 2_000
"""A summariser reads them all in one prompt."""
_SUMMARISER_ROUNDS = 20
_CAP = re.compile("^Cap")
_PLACE = "benchmark dashboard"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_STARTUP_SECONDS = 120
_TERMS = "Target, margin and confidence"
# The other sliders: the address, the slider's name, and what to press to see it.
_ELSEWHERE = {
    "a slider in All weights": ("", "Weight of explicit", "All weights"),
    "Target": ("choose", "Target", _TERMS),
    "Margin": ("choose", "Margin", _TERMS),
    "Confidence": ("choose", "Confidence", _TERMS),
    "Keep ratio (Which facts)": ("compaction", "Keep ratio"),
    "Rounds": ("compaction", "Rounds"),
    "Keep ratio (Which end)": ("compaction?section=Which end", "Keep ratio"),
    "Keep ratio (Summary)": ("compaction?section=Summary", "Keep ratio"),
    "Shared half-life": ("policies?section=Lifespans&shared_days=720", "Shared half-life"),
    "As-of date": ("policies?section=Time", "As-of date"),
    "As-of date (with a what-if)": ("policies?section=What if", "As-of date", "Pin it", "Time"),
    "Age penalty": ("policies?section=Recall", "Age penalty", "Settings"),
    "Salience weight (Recall)": ("policies?section=Recall", "Salience weight", "Settings"),
}
_MOST_COARSE_ROUNDS = 6
"""Some of those have a dozen steps, and each round needs a new one."""


def time_dashboard(memories: int, rounds: int) -> pl.DataFrame:
    """A row for each pair: `work`, `statistic`, `samples`, `whyforget_ms`, `bare_ms` and `ratio`."""
    few = min(rounds, _MOST_COARSE_ROUNDS)
    with TemporaryDirectory() as scratch, _browser() as browser:
        folder = Path(scratch)
        with _serving("streamlit", "run", *_bare_page(), "--server.port") as bare:
            with _serving_invented(folder / "one", memories, 1) as ours:
                rows = _on_explore(browser, ours, bare, rounds)
                rows += [_elsewhere(browser, ours, bare, name, few) for name in _ELSEWHERE]
                rows.append(_on_summariser(browser, ours, bare, folder / "result.json", few))
            with _serving_invented(folder / "fleet", memories, FLEET_USERS) as ours:
                rows.append(_on_fleet(browser, ours, bare, few))
    return pl.DataFrame(rows).with_columns(ratio=pl.col("whyforget_ms") / pl.col("bare_ms"))


def _places(rounds: int) -> list[float]:
    """Each is new, so that no release is answered from the cache. The first only warms up."""
    return [float(place) for place in np.linspace(0.15, 0.75, rounds + 1)]


def _releases(browser: "Browser", slider: "Slider", bare: str, name: str, rounds: int) -> dict[str, object]:
    from whyforget.benchmarks.dashboard_mouse import Slider, open_page

    with open_page(browser, bare) as bare_page:
        sliders = slider, Slider(bare_page, "Bare")
        times = np.array([[each.move(0.9, place) for each in sliders] for place in _places(rounds)])
    return _pair(f"Releasing {name}", 50, times[1:, 0], times[1:, 1])


def _elsewhere(browser: "Browser", ours: str, bare: str, name: str, rounds: int) -> dict[str, object]:
    from whyforget.benchmarks.dashboard_mouse import Slider, open_page, press

    path, label, *openers = _ELSEWHERE[name]
    with open_page(browser, f"{ours}/{path}") as page:
        for opener in openers:
            press(page, opener)
        return _releases(browser, Slider(page, label), bare, name, rounds)


def _on_summariser(browser: "Browser", ours: str, bare: str, result: Path, rounds: int) -> dict[str, object]:
    from whyforget.benchmarks.dashboard_mouse import Slider, open_page

    write_summariser_run(result, SUMMARISED_CLAIMS, _SUMMARISER_ROUNDS)
    with open_page(browser, f"{ours}/compaction?section=Summariser") as page:
        page.get_by_label("Open a saved result").locator("input[type=file]").set_input_files(result)
        return _releases(browser, Slider(page, "Round"), bare, "Round (Summariser)", rounds)


def _on_fleet(browser: "Browser", ours: str, bare: str, rounds: int) -> dict[str, object]:
    from whyforget.benchmarks.dashboard_mouse import Slider, open_page

    with open_page(browser, ours) as page:
        page.get_by_text("Hit worst").wait_for()
        return _releases(browser, Slider(page, _CAP), bare, f"Cap ({FLEET_USERS} users)", rounds)


def _on_explore(browser: "Browser", ours: str, bare: str, rounds: int) -> list[dict[str, object]]:
    from whyforget.benchmarks.dashboard_mouse import Slider, open_page

    explore, bare_page, blank = (open_page(browser, address) for address in (ours, bare, "about:blank"))
    blank.evaluate("""document.body.innerHTML = '<input type="range" max="300" style="width: 380px">'""")
    cap = Slider(explore, _CAP)
    bare_range, bare_slider = Slider(blank, None), Slider(bare_page, "Bare")
    released = {
        "Releasing Cap": cap,
        "Releasing Salience weight": Slider(explore, "Salience weight"),
        "Releasing a signal weight": Slider(explore, "Weight of use"),
    }
    releases: dict[str, list[float]] = {work: [] for work in released}
    bare_releases, drags, bare_drags = [], [], []
    for place in _places(rounds):
        bare_drags.append(bare_range.drag(0.9, place))
        bare_range.let_go()
        drags.append(cap.drag(0.9, place))
        releases["Releasing Cap"].append(cap.release())
        bare_releases.append(bare_slider.move(0.9, place))
        for work, slider in released.items():
            if slider is not cap:
                releases[work].append(slider.move(0.9, place))
    rows = [_pair("Dragging Cap", 95, np.concatenate(drags[1:]), np.concatenate(bare_drags[1:]))]
    rows += [_pair(work, 50, np.array(ms[1:]), np.array(bare_releases[1:])) for work, ms in releases.items()]
    for page in (explore, bare_page, blank):
        page.close()
    return rows


def _pair(work: str, percentile: int, ours: np.ndarray, bare: np.ndarray) -> dict[str, object]:
    ours, bare = ours[~np.isnan(ours)], bare[~np.isnan(bare)]
    if not (len(ours) and len(bare)):
        raise InputError(_PLACE, f"the page never answered in “{work}”", "Try more --rounds")
    return {
        "work": work,
        "statistic": "median" if percentile == 50 else f"p{percentile}",
        "samples": len(ours),
        "whyforget_ms": float(np.percentile(ours, percentile)),
        "bare_ms": float(np.percentile(bare, percentile)),
    }


def _bare_page() -> list[str]:
    """Found and not imported: the engine does not know Streamlit."""
    package = find_spec("whyforget_dashboard")
    if package is None or package.origin is None:
        raise InputError(_PLACE, "the dashboard is not installed", "Install whyforget again")
    script = str(Path(package.origin).with_name("bare.py"))
    return [script, f"--server.address={LOOPBACK}", "--server.headless=1", "--browser.gatherUsageStats=0"]


@contextmanager
def _browser() -> Iterator["Browser"]:
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError:
        raise InputError(_PLACE, "it needs Playwright", "Install it: pip install playwright") from None
    with sync_playwright() as playwright:
        on_path = next(filter(None, map(shutil.which, _BROWSERS)), None)
        try:
            browser = playwright.chromium.launch(executable_path=on_path)
        except Error:
            mend = "Install it: playwright install --with-deps chromium"
            raise InputError(_PLACE, "Chromium did not start", mend) from None
        with browser:
            yield browser


@contextmanager
def _serving_invented(folder: Path, memories: int, scopes: int) -> Iterator[str]:
    folder.mkdir()
    store, exam = folder / "store.jsonl", folder / "exam.toml"
    write_store(store, memories, scopes)
    write_exam(exam, memories, scopes, QUESTIONS)
    serve = ["whyforget", "serve", str(store), "--exam", str(exam), "--no-browser"]
    with _serving(*serve, "--workspace", str(folder / "workspace.db"), "--port") as address:
        yield address


@contextmanager
def _serving(*module: str) -> Iterator[str]:
    """Run a module whose last argument is the flag for its port, and give its address."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-P", "-m", *module, str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + _STARTUP_SECONDS
            while not _listens(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise InputError(_PLACE, f"{module[0]} did not start", "Try fewer --memories")
                time.sleep(0.1)
            yield f"http://{LOOPBACK}:{port}"
        finally:
            server.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
