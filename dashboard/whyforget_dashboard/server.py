"""Starts Streamlit so that no other machine reaches its page, files or socket without a team's sign-in."""

import asyncio
import json
import secrets
import socket
import sys
import threading
import time
import tomllib
import webbrowser
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.errors import StreamlitAPIException

from whyforget.cli.launch import LOOPBACK, Launch, require_sign_in
from whyforget.cli.team import Team, load_team, role_in, seconds_left
from whyforget.model.errors import InputError

COOKIE_READER = "streamlit.web.server.starlette.starlette_auth_routes:_get_cookie_value_from_request"
_FILES = ("/media/", "/_stcore/upload_file/")
ERASURES = f"/erasures/{secrets.token_urlsafe()}"
"""Where an open tab asks how many erasures there have been. Only a tab that was let in is told it."""


def _erasures(_: HTTPConnection) -> PlainTextResponse:
    from whyforget_dashboard.state.recorded import erasures  # the pages' modules need a running server

    return PlainTextResponse(json.dumps(erasures()), headers={"Cache-Control": "no-store"})


def guard(app: ASGIApp, team_file: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await _while_signed_in(app, scope, receive, send)
        elif scope.get("path", "").startswith(_FILES) and role_in(team_file, _claims(scope)) is None:
            await PlainTextResponse("Sign in to whyforget first.", 403)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return guarded


async def _while_signed_in(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """Streamlit reads the cookie once, as a tab connects. Cut off, the tab comes back as nobody's."""
    if (left := seconds_left(_claims(scope))) > 0:
        with suppress(TimeoutError):
            await asyncio.wait_for(app(scope, receive, send), left)
    else:
        headers = [header for header in scope["headers"] if header[0] != b"cookie"]
        await app({**scope, "headers": headers}, receive, send)


def _claims(scope: Scope) -> dict[str, Any]:
    """Empty unless the cookie bears this server's signature."""
    return dict(json.loads(resolve_name(COOKIE_READER)(HTTPConnection(scope), "_streamlit_user") or "{}"))


SCRIPT = Path(__file__).with_name("app.py")
SETTINGS = SCRIPT.with_name(".streamlit") / "config.toml"
TESTED = "streamlit>=1.69,<1.70"
# None is public, and assigning to one that has gone would do nothing, in silence.
PRIVATE_NAMES = (
    "streamlit.net_util:get_external_ip",
    "streamlit.net_util:get_internal_ip",
    COOKIE_READER,
    "streamlit.delta_generator_singletons:context_dg_stack",
    "streamlit.delta_generator:DeltaGenerator._ancestor_block_types",
)


def flags_for(launch: Launch, team: Team | None) -> dict[str, object]:
    """Flags outrank any configuration file or variable of the user's."""
    require_sign_in(launch.host, launch.team)
    client = tomllib.loads(SETTINGS.read_text(encoding="utf-8"))["client"]
    return {
        **{f"client.{name}": value for name, value in client.items()},
        **({"server.baseUrlPath": ""} if team else {}),  # the guard knows the paths from the root
        "server.address": launch.host,
        "server.port": launch.port,
        "server.allowedHosts": [team.hostname] if team else ["localhost", LOOPBACK, launch.host],
        "server.corsAllowedOrigins": [team.address] if team else [],
        "server.enableStaticServing": False,
        "server.enableAgentApi": False,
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
            raise _refusal(f"it has no {name}, which the page or its privacy settings need") from None
    # Streamlit asks the internet for this machine's address when a foreign origin connects.
    vars(resolve_name("streamlit.net_util")).update(
        get_external_ip=lambda: None, get_internal_ip=lambda: None
    )
    flags = flags_for(launch, team)
    app = st.App(
        SCRIPT,
        routes=[Route(ERASURES, _erasures)],
        secrets={"auth": {**team.sign_in}} if team else None,
        middleware=[Middleware(guard, launch.team)] if launch.team else None,
    )
    threading.Thread(target=_announce, args=(launch, team), daemon=True).start()
    try:
        app.run(config=flags)
    except StreamlitAPIException as error:  # a setting that it does not know
        raise _refusal(str(error)) from None


def _refusal(problem: str) -> InputError:
    mend = f"Install a tested version: pip install '{TESTED}'"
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
