"""Finds a browser for the tests. Run as a script, it installs one if there is none."""

import os
import shutil
import subprocess
import sys

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def on_path():
    """Chromium's path, or None to use Playwright's own."""
    return next(filter(None, map(shutil.which, NAMES)), None)


def install_system_package():
    if not shutil.which("apt-get"):
        return
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if as_root and not shutil.which("sudo"):
        return
    subprocess.call([*as_root, "apt-get", "update", "-qq"])
    subprocess.call([*as_root, "apt-get", "install", "-y", "-qq", "chromium"])


if __name__ == "__main__":
    if not on_path():
        install_system_package()
    if not on_path():
        sys.exit(subprocess.call([sys.executable, "-m", "playwright", "install", "chromium"]))
