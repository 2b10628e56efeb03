"""The address of a Qdrant or Chroma server."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit
from urllib.request import urlopen

from whyforget.model.errors import InputError
from whyforget.model.text import shorten

TIMEOUT_SECONDS = 30
_KEY_NAMES = ("api_key", "api-key", "apikey", "key", "token")
_SHOWN = ("tenant", "database")


@dataclass(frozen=True)
class Address:
    url: str
    """With neither key nor query."""
    settings: tuple[tuple[str, str], ...] = ()
    key: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, given: str) -> "Address":
        try:
            parts = urlsplit(given)
            port = parts.port or (443 if parts.scheme == "https" else 80)
            # An @ after the host means that a key with / ? or # in it was taken for the host.
            if not parts.hostname or "@" in parts.path + parts.query + parts.fragment:
                raise ValueError
        except ValueError:
            mend = "Write it as http://HOST:PORT, and put any key in QDRANT_API_KEY or CHROMA_API_KEY"
            raise InputError("The server's address", "it cannot be understood", mend) from None
        query = dict(parse_qsl(parts.query))
        key = next((query[name] for name in _KEY_NAMES if name in query), None)
        host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
        return cls(
            f"{parts.scheme}://{host}:{port}{parts.path.rstrip('/')}",
            tuple(
                (name, query[name])
                for name in _SHOWN
                if query.get(name, f"default_{name}") != f"default_{name}"
            ),
            key or unquote(parts.password or parts.username or "") or None,
        )

    def __str__(self) -> str:
        return f"{self.url}?{urlencode(self.settings)}" if self.settings else self.url

    def answer(self, path: str) -> tuple[int, str]:
        """The status and the JSON, if any. No key is sent: nobody knows yet what the server is."""
        try:
            with urlopen(self.url + path, timeout=TIMEOUT_SECONDS) as response:
                return response.status, json.dumps(json.loads(response.read(10_000)))
        except HTTPError as error:
            with error:
                return error.code, ""
        except (ValueError, HTTPException):
            return 0, ""
        except OSError as error:
            problem = f"no server answered ({getattr(error, 'reason', error)})"
            raise InputError(
                str(self), problem, "Check the address, and that the server is running"
            ) from None


@contextmanager
def explained(place: str, mend: str, key: str | None = None) -> Iterator[None]:
    """The client libraries share no base class for their errors, and may repeat a key in them."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        said = str(error).replace(key, "***") if key else str(error)
        said = " ".join(re.sub(r"://\S*@", "://", said).split()) or type(error).__name__
        raise InputError(place, f"the database refused or failed ({shorten(said, 200)})", mend) from None
