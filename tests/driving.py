"""A real server, and a real browser tab on it."""

import os
import re
import select
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

PATIENCE_MS = 60_000
"""For the server's work. Only a test that fails waits this long."""
expect.set_options(timeout=PATIENCE_MS)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(*arguments, environment=None, port=None):
    """Run `whyforget serve`, and give its address. It takes seconds: prefer the `server` fixture."""
    port = port or free_port()
    command = [
        sys.executable,
        "-m",
        "whyforget",
        "serve",
        *map(str, arguments),
        f"--port={port}",
        "--no-browser",
    ]
    environment = {**os.environ, **(environment or {})}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert select.select([server.stdout], [], [], 2 * PATIENCE_MS / 1000)[0], (
                "the server did not start"
            )
            assert "whyforget is at" in server.stdout.readline(), "the server stopped"
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


class Reruns:
    """Follows a page's socket, to know whether the server still owes it a run of the script."""

    def __init__(self, page):
        self.asked, self.owed, self._begun = 0, False, False
        page.on("websocket", self._follow)

    def _follow(self, socket):
        self.socket = socket
        socket.on("framesent", self._sent)
        socket.on("framereceived", self._received)
        socket.on("close", lambda _: setattr(self, "owed", False))

    def _sent(self, frame):
        if BackMsg.FromString(frame).HasField("rerun_script"):
            self.asked, self.owed, self._begun = self.asked + 1, True, False

    def _received(self, frame):
        message = ForwardMsg.FromString(frame)
        if message.HasField("new_session"):  # each run opens with one
            self.owed = self._begun = True
        elif message.HasField("script_finished") and self._begun:
            self.owed = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN


class Tab:
    def __init__(self, page):
        self.page = page
        self.requests = []
        self.script_errors = []
        self.reruns = Reruns(page)
        page.set_default_timeout(PATIENCE_MS)
        page.add_init_script(path=Path(__file__).with_name("quiet.js"))
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.script_errors.append(error))

    def open(self, address):
        self.page.goto(address)
        self.page.locator("h1:not(:empty)").first.wait_for(timeout=PATIENCE_MS)
        return self.settle()

    def follow(self, address):
        """Go there as Back or Forward would, which spares loading Streamlit again."""
        asked = self.reruns.asked
        self.page.evaluate(
            "(to) => { history.replaceState({}, '', to); dispatchEvent(new PopStateEvent('popstate')); }",
            address,
        )
        assert self.settle().reruns.asked > asked, "the page did not follow"
        return self

    def settle(self):
        """Wait until the page has sent what it had to, a run begun after that is drawn, and nothing crashed.

        After an action that the server is not told of, it returns at once.
        """
        deadline, before = time.monotonic() + PATIENCE_MS / 1000, None
        while self.reruns.owed or before != (self.reruns.asked, False):
            assert time.monotonic() < deadline, "the server did not finish its run"
            before = self.reruns.asked, self.reruns.owed
            self.page.wait_for_function("untilQuiet()", timeout=PATIENCE_MS)
        crashes = self.page.get_by_test_id("stException").all_inner_texts()
        assert not crashes, crashes[0]
        return self

    @property
    def answer(self):
        """The sentence that the page opens with."""
        return self.page.locator("h1").first

    def part(self, key):
        """Not the stale copy that Streamlit keeps on the page while an element moves."""
        return self.page.locator(f".st-key-{key}:not([data-retained=true], [data-retained=true] *)")

    def slider(self, name):
        return self.page.get_by_role("slider", name=re.compile(f"^{name}\\b"))

    def drag(self, name, value):
        """Press a live slider's thumb and move it, leaving the button down."""
        slider = self.slider(name)
        box = slider.bounding_box()
        low, high = (float(slider.get_attribute(end)) for end in ("min", "max"))

        def place(at):
            return box["x"] + 11 + (box["width"] - 22) * (at - low) / (high - low), box["y"] + box[
                "height"
            ] / 2

        self.page.mouse.move(*place(float(slider.input_value())))
        self.page.mouse.down()
        self.page.mouse.move(*place(value), steps=8)

    def release(self):
        self.page.mouse.up()
        return self.settle()

    def choose(self, label, text):
        """Pick or type an option of a select box."""
        box = self.page.get_by_role("combobox", name=label).first
        box.click()
        box.fill(text)
        self.page.get_by_role("option").filter(has_text=text).first.click()
        return self.settle()

    def press(self, button):
        self.page.get_by_role("button", name=button).first.click()
        return self.settle()

    def close_panels(self):
        """Any popover or dialog."""
        panels = self.page.get_by_test_id("stPopoverBody").or_(self.page.get_by_role("dialog"))
        if panels.filter(visible=True).count():
            self.page.keyboard.press("Escape")
            expect(panels.filter(visible=True)).to_have_count(0)
        return self.settle()

    def adjust(self, part="Signals"):
        """Open a part of Explore's Adjust panel."""
        if not self.page.get_by_role("tab", name=part).is_visible():
            self.press("Adjust")
        self.page.get_by_role("tab", name=part).click()
        return self.settle()

    def section(self, name):
        self.part("section").get_by_text(name, exact=True).click()
        return self.settle()

    def go_to(self, title):
        self.page.get_by_role("link", name=title).click()
        return self.settle()

    def upload(self, label, *paths):
        uploader = self.page.get_by_test_id("stFileUploader").filter(has_text=label)
        if not uploader.is_visible():
            self.page.get_by_role("button", name="Open a file").click()
            self.settle()
        taken = uploader.locator("input[type=file]").element_handle()
        taken.set_input_files(paths)
        # Once it has handed the files over, an empty uploader takes its place.
        self.page.wait_for_function("(taken) => !taken.isConnected", arg=taken)
        return self.settle()
