"""Starts Streamlit so that nothing is reachable from, or sent to, another machine."""

import socket
import threading
import time
import webbrowser
from pathlib import Path

from streamlit import config, net_util
from streamlit.web import bootstrap

from whyforget.api.launch import Launch

LOOPBACK = "127.0.0.1"


def run() -> None:
    launch = Launch.from_environment()
    # Given as flags, which outrank any configuration file or variable of the user's.
    flags = {
        "server.address": LOOPBACK,
        "server.port": launch.port,
        "server.allowedHosts": ["localhost", LOOPBACK],
        "server.enableCORS": True,
        "server.enableXsrfProtection": True,
        "server.headless": True,
        "browser.gatherUsageStats": False,
    }
    # Streamlit asks the internet for this machine's address when a foreign origin connects.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    threading.Thread(target=_announce, args=(launch,), daemon=True).start()
    script = str(Path(__file__).with_name("app.py"))
    config._main_script_path = script  # as `streamlit run` does, so that .streamlit/ beside it is read
    bootstrap.load_config_options(flags)
    bootstrap.run(script, is_hello=False, args=[], flag_options=flags)


def _announce(launch: Launch) -> None:
    for _ in range(600):
        try:
            socket.create_connection((LOOPBACK, launch.port)).close()
        except OSError:
            time.sleep(0.1)
            continue
        address = f"http://localhost:{launch.port}"
        print(f"whyforget is at {address}. Press Ctrl+C to stop.", flush=True)
        if launch.open_browser:
            webbrowser.open(address)
        return
