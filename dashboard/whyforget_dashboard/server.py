"""Starts Streamlit so that no other machine reaches it without a team's sign-in."""

import os
import socket
import sys
import threading
import time
import tomllib
import webbrowser
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

from whyforget.api.launch import LOOPBACK, Launch, require_sign_in
from whyforget.api.team import Team, load_team
from whyforget.model.errors import InputError

SCRIPT = Path(__file__).with_name("app.py")
SETTINGS = SCRIPT.with_name(".streamlit") / "config.toml"
TESTED = "streamlit>=1.69,<1.70"
_MEND = f"Install a tested version: pip install '{TESTED}'"
# None is public, and assigning to one that has gone would do nothing, in silence.
PRIVATE_NAMES = (
    "streamlit.net_util:get_external_ip",
    "streamlit.net_util:get_internal_ip",
    "streamlit.config:_main_script_path",
    "streamlit.config:get_config_options",
    "streamlit.runtime.secrets:secrets_singleton.merge_programmatic_secrets",
    "streamlit.web.bootstrap:load_config_options",
    "streamlit.web.bootstrap:run",
    "streamlit.delta_generator_singletons:context_dg_stack",
    "streamlit.delta_generator:DeltaGenerator._ancestor_block_types",
)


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
    try:
        launch = Launch.from_environment()
        _start(launch, None if launch.team is None else load_team(launch.team))
    except InputError as error:
        print(f"whyforget did not start. {error}", file=sys.stderr)
        sys.exit(2)


def _start(launch: Launch, team: Team | None) -> None:
    for name in PRIVATE_NAMES:
        try:
            resolve_name(name)
        except (ImportError, AttributeError):
            raise _refusal(f"it has no {name}, which the page or its privacy settings need", _MEND) from None
    from streamlit import config, net_util
    from streamlit.runtime.secrets import secrets_singleton
    from streamlit.web import bootstrap

    # Streamlit asks the internet for this machine's address when a foreign origin connects.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    config._main_script_path = str(SCRIPT)  # as `streamlit run` does, so that SETTINGS is read
    flags = flags_for(launch, team)
    bootstrap.load_config_options(flags)
    _read_back(flags)
    if team:
        secrets_singleton.merge_programmatic_secrets({"auth": {**team.sign_in}})
    threading.Thread(target=_announce, args=(launch, team), daemon=True).start()
    bootstrap.run(str(SCRIPT), is_hello=False, args=[], flag_options=flags)


def _read_back(flags: dict[str, object]) -> None:
    """Streamlit only warns of a setting that it does not know, and carries on without it."""
    from streamlit import config

    options = config.get_config_options()
    for name, wanted in (_dotted(tomllib.loads(SETTINGS.read_text(encoding="utf-8"))) | flags).items():
        option = options.get(name)
        if option is None or (option.value != wanted and option.env_var not in os.environ):
            raise _refusal(f"it did not take the setting {name} = {wanted!r}", _MEND)
        # Looks and limits are the user's to change by a variable. What guards the data is not.
        if option.value != wanted and (name in flags or name.startswith("client.")):
            raise _refusal(f"{name} must be {wanted!r} to keep the data private", f"Unset {option.env_var}")


def _dotted(table: dict[str, object], prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, value in table.items():
        flat |= _dotted(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _refusal(problem: str, mend: str) -> InputError:
    return InputError(f"Streamlit {version('streamlit')}", problem, mend)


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
