"""Uses an installed whyforget from an empty folder, touching every kind of file that it must bring."""

import os
import socket
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from streamlit.testing.v1 import AppTest

COMMAND = Path(sys.executable).with_name("whyforget")
SOURCES = {
    "whyforget": "engine",
    "whyforget_dashboard": "dashboard",
    "whyforget_samples": "sample_stores",
}


def every_committed_file_is_installed() -> None:
    for package, root in SOURCES.items():
        installed = Path(str(files(package)))
        assert installed.is_relative_to(sys.prefix), f"{package} comes from {installed}"
        source = Path(__file__).parents[1] / root / package
        listing = ["git", "ls-tree", "-r", "--name-only", "HEAD"]
        names = subprocess.check_output(listing, cwd=source, text=True).splitlines()
        assert names, f"git lists nothing in {source}"
        missing = [name for name in names if (source / name).exists() and not (installed / name).exists()]
        assert not missing, f"{package} lacks {missing}"


def commands_run() -> None:
    for line in (
        "plan coding-agent --policy informative",
        "report priya -o report.html",
        "import priya --name saved --actor wheel-check",
        "verify",
    ):
        subprocess.run([COMMAND, *line.split()], check=True, stdout=subprocess.DEVNULL)
    assert "Priya" in Path("report.html").read_text(encoding="utf-8")


def the_server_answers() -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    opener = build_opener(ProxyHandler({}))
    with subprocess.Popen([COMMAND, "serve", "--port", str(port), "--no-browser"]) as server:
        try:
            for _ in range(600):
                assert server.poll() is None, "the server stopped"
                try:
                    health = opener.open(f"http://127.0.0.1:{port}/_stcore/health", timeout=30).read()
                except OSError:
                    time.sleep(0.2)
                else:
                    assert health == b"ok"
                    return
            raise TimeoutError("the server never answered")
        finally:
            server.kill()


def the_home_page_draws_each_sample() -> None:
    for sample in ("priya", "support-fleet", "coding-agent"):
        app = AppTest.from_file(str(files("whyforget_dashboard") / "app.py"), default_timeout=300)
        app.query_params["store"] = sample
        app.run()
        assert not app.exception, app.exception
        assert not app.error, app.error
        assert any(sample in str(box.value) for box in app.selectbox), f"{sample} did not open"
        # Components are registered with one runtime, on import, and each AppTest has its own.
        for module in [name for name in sys.modules if name.startswith("whyforget_dashboard")]:
            del sys.modules[module]


if __name__ == "__main__":
    os.environ["WHYFORGET_WORKSPACE"] = str(Path("workspace.db").resolve())
    os.environ["WHYFORGET_CACHE"] = str(Path("cache").resolve())
    every_committed_file_is_installed()
    commands_run()
    the_server_answers()
    the_home_page_draws_each_sample()
