"""A real server, and a real browser tab on it."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import expect

expect.set_options(timeout=20_000)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(*arguments, environment=None):
    """Run `whyforget serve`, and give its address."""
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "whyforget",
        "serve",
        *map(str, arguments),
        "--port",
        str(port),
        "--no-browser",
    ]
    with subprocess.Popen(command, env={**os.environ, **(environment or {})}) as server:
        try:
            wait_for_port(port, server)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def wait_for_port(port, process):
    for _ in range(1200):
        assert process.poll() is None, "the server stopped"
        try:
            return socket.create_connection(("127.0.0.1", port)).close()
        except OSError:
            time.sleep(0.1)
    raise TimeoutError(port)


class Tab:
    def __init__(self, page):
        self.page = page
        self.requests = []
        self.script_errors = []
        page.set_default_timeout(20_000)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.script_errors.append(error))

    def open(self, address):
        self.page.goto(address)
        expect(self.answer).not_to_be_empty(timeout=90_000)
        return self.settle()

    def settle(self):
        """Wait for the script to finish, and see that it did not crash."""
        self.page.wait_for_timeout(300)
        expect(self.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        expect(self.page.get_by_test_id("stException")).to_have_count(0)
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
