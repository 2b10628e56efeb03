"""A team's sign-in, for what Streamlit serves beside the page: uploads, downloads and the socket."""

import asyncio
import json
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from whyforget.serving.team import role_in, seconds_left

COOKIE_READER = "streamlit.web.server.starlette.starlette_auth_routes:_get_cookie_value_from_request"
_FILES = ("/media/", "/_stcore/upload_file/")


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
