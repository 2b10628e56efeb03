"""A real mouse on a slider, timed by the page's own clock."""

import math
from re import Pattern

from playwright.sync_api import Browser, Page

_STEPS = 12
_PATIENCE_MS = 120_000
_REST_MS = 300
_UNSEEN_MS = 10_000
_AT_REST = "[data-test-script-state=notRunning]"
_STOPWATCH = """
const watch = (window.stopwatch = { paints: [], rerun: null });
// A message posted from an animation frame arrives once that frame is painted.
const afterPaint = (then) => requestAnimationFrame(() => {
  const channel = new MessageChannel();
  channel.port1.onmessage = () => then(performance.now());
  channel.port2.postMessage(0);
});
let moved, released;
watch.isOver = (unseenMs) => watch.rerun !== null || (performance.now() - released > unseenMs
  && !document.querySelector("[data-test-script-state]:not([data-test-script-state=notRunning])"));
addEventListener("pointermove", (event) => { moved = event.timeStamp; }, true);
addEventListener("pointerup", (event) => { released = event.timeStamp; watch.rerun = null; }, true);
addEventListener("input", () => {
  const since = moved;
  afterPaint((now) => watch.paints.push(now - since));
}, true);
new MutationObserver((changes) => {
  if (changes[0].target.dataset.testScriptState !== "notRunning") return;
  afterPaint((now) => { watch.rerun = now - released; });
}).observe(document, { subtree: true, attributeFilter: ["data-test-script-state"] });
"""


def open_page(browser: Browser, address: str) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(_PATIENCE_MS)
    page.add_init_script(_STOPWATCH)
    page.goto(address)
    if address.startswith("http"):
        page.locator("h1, .js-plotly-plot").first.wait_for()
        page.locator(_AT_REST).wait_for()
    return page


class Slider:
    def __init__(self, page: Page, name: str | Pattern[str] | None) -> None:
        self._page = page
        handle = page.get_by_role("slider", name=name).first
        handle.wait_for(state="attached")
        # Streamlit's own slider gives the role to its thumb, and not to the track.
        track = page.get_by_test_id("stSlider").filter(has=handle).first
        self._track = track if track.count() else handle

    def drag(self, start: float, end: float) -> list[float]:
        """Between two shares of the track, without letting go. Milliseconds from each move to its paint."""
        self._track.scroll_into_view_if_needed()
        self._page.wait_for_timeout(_REST_MS)
        left, width, y = self._track.evaluate(
            """(track) => {
              const { left, width } = track.getBoundingClientRect();
              const thumb = (track.querySelector("[role=slider], input") ?? track).getBoundingClientRect();
              return [left, width, thumb.top + thumb.height / 2];
            }"""
        )
        self._page.mouse.move(left + width * start, y)
        self._page.mouse.down()
        self._page.wait_for_timeout(_REST_MS / 3)
        self._page.evaluate("stopwatch.paints = []")
        self._page.mouse.move(left + width * end, y, steps=_STEPS)
        self._page.wait_for_timeout(_REST_MS / 3)
        paints: list[float] = self._page.evaluate("stopwatch.paints")
        return paints

    def let_go(self) -> None:
        self._page.mouse.up()

    def release(self) -> float:
        """Milliseconds from letting go to the first paint after the rerun has finished.

        NaN if the page showed no rerun, as even the bare page now and then does not.
        """
        self.let_go()
        self._page.wait_for_function("(ms) => stopwatch.isOver(ms)", arg=_UNSEEN_MS, polling=100)
        self._page.wait_for_timeout(_REST_MS)
        milliseconds = self._page.evaluate("stopwatch.rerun")
        return math.nan if milliseconds is None else float(milliseconds)

    def move(self, start: float, end: float) -> float:
        """Drag and release, timing the release."""
        self.drag(start, end)
        return self.release()
