"""The dashboard's main sliders in a real browser, each beside the least that could do its job."""

import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from benchmarks.synthetic import write_exam, write_store
from whyforget.cli.launch import LOOPBACK
from whyforget.model.errors import InputError

if TYPE_CHECKING:
    from playwright.sync_api import Browser

QUESTIONS = 200
_PLACE = "benchmark dashboard"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_STARTUP_SECONDS = 120


def time_dashboard(memories: int, rounds: int) -> pl.DataFrame:
    """A row for each pair: `work`, `statistic`, `samples`, `whyforget_ms`, `bare_ms` and `ratio`."""
    with (
        _browser() as browser,
        _serving("streamlit", "run", *_bare_page(), "--server.port") as bare,
        _serving_invented(memories) as ours,
    ):
        rows = _time_sliders(browser, ours, bare, rounds)
    return pl.DataFrame(rows).with_columns(ratio=pl.col("whyforget_ms") / pl.col("bare_ms"))


def _time_sliders(browser: "Browser", ours: str, bare: str, rounds: int) -> list[dict[str, object]]:
    from benchmarks.dashboard_mouse import Slider, open_page

    explore, blank = open_page(browser, ours), open_page(browser, "about:blank")
    blank.evaluate("""document.body.innerHTML = '<input type="range" max="300" style="width: 380px">'""")
    cap, bare_range = Slider(explore, re.compile("^Cap")), Slider(blank, None)
    bare_slider = Slider(open_page(browser, bare), "Bare")
    adjusting = open_page(browser, ours)
    adjusting.get_by_role("button", name="Adjust").click()
    others = {
        "Salience weight": Slider(explore, "Salience weight"),
        "a signal weight": Slider(adjusting, "Weight of use"),
        "As-of date": Slider(open_page(browser, f"{ours}/choose?section=Time&user=1"), "As-of date"),
    }
    drags, bare_drags, releases = [], [], []
    # Each place is new, so that no release is answered from the cache. The first only warms up.
    for place in np.linspace(0.15, 0.75, rounds + 1).tolist():
        bare_drags.append(bare_range.drag(0.9, place))
        bare_range.let_go()
        drags.append(cap.drag(0.9, place))
        releases.append([cap.release(), *(each.move(0.9, place) for each in (*others.values(), bare_slider))])
    *ours_ms, bare_ms = np.array(releases[1:]).T
    return [
        _pair("Dragging Cap", 95, np.concatenate(drags[1:]), np.concatenate(bare_drags[1:])),
        *(
            _pair(f"Releasing {name}", 50, ms, bare_ms)
            for name, ms in zip(("Cap", *others), ours_ms, strict=True)
        ),
    ]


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
    script = str(Path(__file__).with_name("bare_page.py"))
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
def _serving_invented(memories: int) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        store, exam, workspace = (Path(folder, name) for name in ("store.jsonl", "exam.toml", "workspace.db"))
        write_store(store, memories, 1)
        write_exam(exam, memories, 1, QUESTIONS)
        serve = ["whyforget", "serve", str(store), "--exam", str(exam), "--no-browser"]
        with _serving(*serve, "--workspace", str(workspace), "--port") as address:
            yield address


@contextmanager
def _serving(*module: str) -> Iterator[str]:
    """Run a module whose last argument is the flag for its port, and give its address."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-P", "-m", *module, str(port)]
    # Streamlit reads its settings from the current folder, so there the bare page gets the dashboard's.
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, cwd=str(files("whyforget_dashboard"))
    ) as server:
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
