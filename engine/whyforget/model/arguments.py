"""A message names an argument as Python does, in backticks. Each front end says it in its own way."""

import ast
import re
from collections.abc import Callable

_STRING = r'"(?:[^"\\]|\\.)*"'
# Quotations come first, so that a user's own backticks are passed over.
_ARGUMENT = re.compile(
    rf"“[^”]*”|(?<!\w)(?:'(?:[^'\\]|\\.)*'|{_STRING})(?!\w)"
    rf'|`(?P<name>[a-z_]+)(?:=(?P<value>(?:{_STRING}|[^`"])+))?`'
)


def arguments_in(sentence: str) -> set[str]:
    return {found["name"] for found in _ARGUMENT.finditer(sentence) if found["name"]}


def reworded(sentence: str, word: Callable[[str, object], str | None]) -> str:
    """`word` gets each argument's name and its value, or None. Where it gives None, nothing changes."""

    def one(found: re.Match[str]) -> str:
        try:
            return (
                found["name"] and word(found["name"], ast.literal_eval(found["value"] or "None"))
            ) or found[0]
        except (ValueError, SyntaxError):
            return found[0]

    return _ARGUMENT.sub(one, sentence) if "`" in sentence else sentence
