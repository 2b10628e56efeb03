"""Starts Streamlit so that no other machine reaches it without a team's sign-in."""

import socket
import threading
import time
import webbrowser
from pathlib import Path

from streamlit import config, net_util
from streamlit.runtime.secrets import secrets_singleton
from streamlit.web import bootstrap

from whyforget.api.launch import LOOPBACK, Launch, require_sign_in
from whyforget.api.team import Team, load_team


def flags_for(launch: Launch, team: Team | None) -> dict[str, object]:
    """Flags outrank any configuration file or variable of the user's."""
    require_sign_in(launch.host, launch.team)
    return {
        "server.address": launch.host,
        "server.port": launch.port,
        "server.allowedHosts": [team.hostname] if team else ["localhost", LOOPBACK, launch.host],
        "server.corsAllowedOrigins": [team.address] if team else [],
        "server.enableStaticServing": False,
        "server.enableCORS": True,
        "server.enableXsrfProtection": True,
        "server.headless": True,
        "browser.gatherUsageStats": False,
    }


def run() -> None:
    launch = Launch.from_environment()
    team = None if launch.team is None else load_team(launch.team)
    flags = flags_for(launch, team)
    # Streamlit asks the internet for this machine's address when a foreign origin connects.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    threading.Thread(target=_announce, args=(launch, team), daemon=True).start()
    script = str(Path(__file__).with_name("app.py"))
    config._main_script_path = script  # as `streamlit run` does, so that .streamlit/ beside it is read
    bootstrap.load_config_options(flags)
    if team:
        secrets_singleton.merge_programmatic_secrets({"auth": {**team.sign_in}})
    bootstrap.run(script, is_hello=False, args=[], flag_options=flags)


def _announce(launch: Launch, team: Team | None) -> None:
    host = {"": LOOPBACK, "0.0.0.0": LOOPBACK, "::": "::1"}.get(launch.host, launch.host)
    name = "localhost" if host == LOOPBACK else f"[{host}]" if ":" in host else host
    for _ in range(600):
        try:
            socket.create_connection((host, launch.port)).close()
        except OSError:
            time.sleep(0.1)
            continue
        address = team.address if team else f"http://{name}:{launch.port}"
        print(f"whyforget is at {address}. Press Ctrl+C to stop.", flush=True)
        if launch.open_browser:
            webbrowser.open(address)
        return
