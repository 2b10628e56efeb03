"""A file's bytes, and the text, JSON or TOML in them."""

import json
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import charset_normalizer

from whyforget.model.errors import InputError

_LONE_SURROGATE = re.compile(
    r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(?P<lone>\\u[dD][89a-fA-F][0-9a-fA-F]{2})"
)


@dataclass(frozen=True)
class Source:
    """Read from disk or uploaded: readers never see the difference, and cannot touch the original."""

    name: str
    data: bytes

    @classmethod
    def read(cls, path: str | Path) -> "Source":
        try:
            return cls(str(path), Path(path).read_bytes())
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            raise InputError(str(path), f"it cannot be read ({reason})", "Check the path") from None

    @cached_property
    def utf8(self) -> bytes:
        """The text as UTF-8 with no byte-order mark, whatever it was saved in."""
        if self.data.isascii() and b"\0" not in self.data[:4]:
            return self.data
        return self.text.encode()

    @property
    def text(self) -> str:
        return self._decoded[0]

    @property
    def guessed_encoding(self) -> str | None:
        """The legacy encoding that the text was read in, if it is not Unicode."""
        encoding = "utf_8" if self.utf8 is self.data else self._decoded[1]
        return None if encoding.startswith("utf") else encoding

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        try:
            if b"\0" not in self.data[:4]:
                return self.data.decode("utf-8-sig"), "utf_8"
        except UnicodeDecodeError:
            pass
        guess = charset_normalizer.from_bytes(self.data).best()
        if guess is None:
            raise InputError(self.name, "it is not text in any known encoding", "Save it as UTF-8")
        return str(guess), guess.encoding

    def json(self) -> Any:
        """The whole file as one JSON value."""
        return self._json

    @cached_property
    def _json(self) -> Any:
        return parse_json(self.text, self.name)

    def toml(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            mend = "Mend it there; text needs double quotes around it"
            raise InputError(self.name, f"it is not valid TOML: {error}", mend) from None


def parse_json(text: str, name: str, first_line: int = 1) -> Any:
    """JSON as programs write it: NaN means no value, and half an emoji becomes U+FFFD."""
    if "\\ud" in text or "\\uD" in text:
        text = _LONE_SURROGATE.sub(lambda found: r"\ufffd" if found["lone"] else found[0], text)
    try:
        return json.loads(text, parse_constant=lambda _: None, strict=False)
    except json.JSONDecodeError as error:
        place = f"{name}, line {first_line + error.lineno - 1}"
        problem = f"this is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        raise InputError(place, problem, "Mend it there, or export the file again") from None
    except (RecursionError, ValueError):
        problem = "the JSON is nested too deeply or holds an enormous number"
        raise InputError(f"{name}, line {first_line}", problem, "Flatten or remove that value") from None
