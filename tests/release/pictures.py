"""Retakes docs/pictures/ from a real dashboard, or only those named. Run it with `make pictures`."""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import whyforget
from chromium import on_path
from driving import Tab, serving

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "docs" / "pictures"
WEBP = {"lossless": True, "method": 4, "minimize_size": True}
COMPLAINT = "it forgot that I don't eat meat"
ADDRESSES = {
    "drag": "/?cap=20",
    "explore": "/?cap=16",
    "users": "/?store=support-fleet",
    "store": "/store?store=coding-agent",
    "answer": "/choose",
    "backtest": "/choose?store=support-fleet&section=Backtest&cap=40",
    "time": "/choose?section=Time&cap=30",
    "defend": "/choose?section=Defend",
    "ask": "/audit?store=support",
    "changes": "/audit?store=exports&section=Changes",
    "ledger": "/audit?store=support&section=Ledger",
    "compare": "/policies?section=Compare&cap=10",
    "lifespans": "/policies?section=Lifespans",
    "compaction": "/compaction",
    "transcript": "/compaction?transcript=long-session",
    "tour": "/?tour=2",
}


def file_of(name):
    return FOLDER / f"{name}.webp"


def fill(location):
    """The saved stores that the auditor's pages show."""
    workspace = whyforget.Workspace(location)
    workspace.import_store(whyforget.load_store("sample:priya"), "support", actor="ana")
    workspace.apply("support", whyforget.Policy(cap=16), actor="ana", reason="Monthly pass")
    for export in sorted((ROOT / "tests/exports/newest-lost").glob("*.json")):
        workspace.import_store(whyforget.load_store(export), "exports", actor="ana")


def screen(tab):
    """Charts and tables load their code after the run has ended, so wait until the page holds still."""
    before = None
    for _ in range(60):
        tab.settle().page.wait_for_timeout(700)
        now = tab.page.screenshot()
        if now == before and not tab.page.get_by_test_id("stSkeleton").count():
            return Image.open(io.BytesIO(now)).convert("RGB")
        before = now
    sys.exit(f"{tab.page.url} did not hold still.")


def film_the_drag(tab):
    frames = [screen(tab)]
    for cap in range(int(tab.slider("Cap").input_value()) - 1, 15, -1):
        tab.drag("Cap", cap)
        frames.append(screen(tab))
    frames.append(screen(tab.release()))
    milliseconds = [1500, *[800] * (len(frames) - 2), 4000]
    frames[0].save(
        file_of("drag"), save_all=True, append_images=frames[1:], duration=milliseconds, loop=0, **WEBP
    )


def take(name, tab):
    if name == "drag":
        film_the_drag(tab)
        return
    if name == "ask":
        box = tab.page.get_by_role("textbox", name="What was forgotten?")
        box.fill(COMPLAINT)
        box.press("Enter")
    screen(tab).save(file_of(name), **WEBP)


def main(names):
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        environment = {"WHYFORGET_WORKSPACE": f"{scratch}/workspace.db", "WHYFORGET_CACHE": scratch}
        fill(environment["WHYFORGET_WORKSPACE"])
        browser = playwright.chromium.launch(executable_path=on_path(), args=["--disable-gpu"])
        # With reduced motion, no picture catches a mark on its way.
        window = browser.new_context(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
        with serving(environment=environment) as server:
            for name in names:
                with window.new_page() as page:
                    take(name, Tab(page).open(server + ADDRESSES[name]))
                print(f"{file_of(name).relative_to(ROOT)}: {file_of(name).stat().st_size // 1000} kB")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(ADDRESSES):
        sys.exit(f"No picture is called {', '.join(sorted(unknown))}. Choose from {', '.join(ADDRESSES)}.")
    main(sys.argv[1:] or ADDRESSES)
