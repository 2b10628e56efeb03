"""Retakes docs/pictures/ from a real dashboard. Run it with `make pictures`; arguments name some to retake."""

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
COMPLAINT = "it forgot that I don't eat meat"
ADDRESSES = {
    "drag": "/?cap=24",
    "explore": "/?cap=16",
    "users": "/?store=support-fleet",
    "store": "/store?store=coding-agent",
    "answer": "/choose",
    "backtest": "/choose?store=support-fleet&section=Backtest&cap=40",
    "time": "/choose?section=Time&cap=30",
    "defend": "/choose?section=Defend",
    "ask": "/audit?store=workspace:support",
    "changes": "/audit?store=workspace:exports&section=Changes",
    "ledger": "/audit?store=workspace:support&section=Ledger",
    "compare": "/policies?section=Compare&cap=10",
    "lifespans": "/policies?section=Lifespans",
    "compaction": "/compaction",
    "tour": "/?tour=2",
}


def file_of(name):
    return FOLDER / f"{name}.{'gif' if name == 'drag' else 'png'}"


def fill(location):
    """The saved stores that the auditor's pages show."""
    workspace = whyforget.Workspace(location)
    workspace.import_store(whyforget.load_store("sample:priya"), "support", actor="ana")
    workspace.apply("support", whyforget.Policy(cap=16), actor="ana", reason="Monthly pass")
    for export in sorted((ROOT / "tests/exports/EXPORTS").glob("*.json")):
        workspace.import_store(whyforget.load_store(export), "exports", actor="ana")


def screen(tab):
    return Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB")


def with_one_palette(frames):
    """So that a GIF stores only what changes. Octree keeps the colours of small marks."""
    width, height = frames[0].size
    ends = Image.new("RGB", (width, 2 * height))
    ends.paste(frames[0])
    ends.paste(frames[-1], (0, height))
    palette = ends.quantize(255, Image.Quantize.FASTOCTREE)
    return [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]


def film_the_drag(tab, file):
    frames = [screen(tab)]
    for cap in range(int(tab.slider("Cap").input_value()) - 1, 15, -1):
        tab.drag("Cap", cap)
        tab.release()
        frames.append(screen(tab))
    first, *rest = with_one_palette(frames)
    milliseconds = [1200, *[450] * (len(rest) - 1), 4000]
    first.save(file, save_all=True, append_images=rest, duration=milliseconds, loop=0, optimize=True)


def take(name, tab):
    if name == "drag":
        return film_the_drag(tab, file_of(name))
    if name == "ask":
        box = tab.page.get_by_role("textbox").first
        box.fill(COMPLAINT)
        box.press("Enter")
        tab.settle()
    screen(tab).quantize(256, Image.Quantize.FASTOCTREE).save(file_of(name), optimize=True)


def main(names):
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        environment = {"WHYFORGET_WORKSPACE": f"{scratch}/workspace.db", "WHYFORGET_CACHE": scratch}
        fill(environment["WHYFORGET_WORKSPACE"])
        browser = playwright.chromium.launch(executable_path=on_path(), args=["--disable-gpu"])
        with serving(environment=environment) as server:
            for name in names:
                # With reduced motion, no picture catches a mark on its way.
                with browser.new_page(viewport={"width": 1280, "height": 720}, reduced_motion="reduce") as page:
                    take(name, Tab(page).open(server + ADDRESSES[name]))
                print(f"{file_of(name).relative_to(ROOT)}: {file_of(name).stat().st_size // 1000} kB")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(ADDRESSES):
        sys.exit(f"No picture is called {', '.join(sorted(unknown))}. Choose from {', '.join(ADDRESSES)}.")
    main(sys.argv[1:] or ADDRESSES)
