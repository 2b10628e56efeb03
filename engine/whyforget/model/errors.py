"""Errors, notices and progress: what the engine tells its user besides an answer."""

import ast
import difflib
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import pydantic


class InputError(ValueError):
    """Bad input: where it is (`place`), what is wrong with it (`problem`), and what to do (`mend`)."""

    def __init__(self, place: str, problem: str, mend: str) -> None:
        super().__init__(place, problem, mend)
        self.place = place
        self.problem = problem
        self.mend = mend

    def __str__(self) -> str:
        return f"{self.place}: {self.problem}. {self.mend}."


class NotAStoreError(InputError):
    """A file holds no memories at all, as opposed to faulty ones. A folder may have such files."""


class EmptyStoreError(NotAStoreError):
    """A store or a memory file was reached, and has no memories. After an export, that is a loss."""


class UnknownUserError(InputError):
    """The store in view has no memory of this user."""


class UnusableLogError(InputError):
    """A search log is missing, is empty, or names no memory of the store. A pass goes on without it."""


class NoModelError(InputError):
    """A model cannot be downloaded, or what runs it is not installed."""


class BusyError(InputError):
    """Another sync or restore of the same store is running."""


class NotPurgedError(InputError):
    """A memory was erased, but the database's files or statistics may still hold its text."""


class AlreadyErasedError(InputError):
    """The memory asked for was erased before."""

    purge_was_due = False
    """The role that erased it could not purge PostgreSQL."""


@dataclass(frozen=True)
class Notice:
    """Something the user should know about a result, which does not stop it."""

    kind: str
    message: str


def choose_from(given: str, choices: Iterable[str]) -> str:
    """The mend for a name that is not among the choices."""
    names = list(choices)
    if close := difflib.get_close_matches(given, names, n=1):
        return f"Perhaps you meant {close[0]!r}"
    shown = ", ".join(name or '""' for name in names[:20])
    return f"Use one of: {shown}" + (f" and {len(names) - 20:,} more" if len(names) > 20 else "")


def no_memory(store: str, id: str, scope: str | None = None) -> InputError:
    where = "" if scope is None else f" for user {scope!r}"
    return InputError(store, f"there is no memory {id!r}{where}", "Find its id with `ask`, or see `plan`")


_SHOULD_BE = {
    "greater_than": "above {gt:,g}",
    "greater_than_equal": "at least {ge:,.15g}",
    "less_than": "below {lt:,g}",
    "less_than_equal": "at most {le:,.16g}",
    "literal_error": "{expected}",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
    **dict.fromkeys(("list_type", "tuple_type"), "a list"),
    **dict.fromkeys(("dict_type", "model_type"), "a table of keys and values"),
    "string_type": "text",
}


def describe_invalid(error: pydantic.ValidationError, named: Callable[[str], str] = str) -> str:
    """Every fault that Pydantic found, in one clause. `named` puts a dotted key into words."""
    faults = []
    for fault in error.errors()[:8]:
        key, kind, limits = ".".join(map(str, fault["loc"])), fault["type"], fault.get("ctx", {})
        if kind == "extra_forbidden":
            faults.append(f"{key} is not a known key")
        elif kind == "missing":
            faults.append(f"{named(key)} is missing")
        else:
            wanted = _SHOULD_BE.get(kind, "").format_map(limits)
            otherwise = str(limits.get("error", f"is wrong ({fault['msg']})"))
            message = f"should be {wanted}" if wanted else otherwise
            faults.append(f"{named(key)} {message}, not {fault['input']!r:.60}" if key else message)
    return "; ".join(faults)


_STRING = r'"(?:[^"\\]|\\.)*"'
# Quotations come first, so that a user's own backticks are passed over.
_ARGUMENT = re.compile(
    rf"“[^”]*”|(?<!\w)(?:'(?:[^'\\]|\\.)*'|{_STRING})(?!\w)"
    rf'|`(?P<name>[a-z_]+)(?:=(?P<value>(?:{_STRING}|[^`"])+))?`'
)


def arguments_in(sentence: str) -> dict[str, object]:
    """Each argument that it names, with the last value that it gives it."""
    found: dict[str, object] = {}
    reworded(sentence, found.__setitem__)
    return found


def reworded(sentence: str, word: Callable[[str, object], str | None]) -> str:
    """`word` gets each argument's name and its value, or None. Where it gives None, nothing changes."""

    def one(found: re.Match[str]) -> str:
        with suppress(ValueError, SyntaxError):
            if found["name"] and (said := word(found["name"], ast.literal_eval(found["value"] or "None"))):
                return said
        return found[0]

    return _ARGUMENT.sub(one, sentence) if "`" in sentence else sentence


Progress = Callable[[float, str], None]
"""Is told the share that is done, and what is being done."""


_PARAMETER = re.compile(r"(?<=[?&\s])(ssl)?password\s*=.*?(&(?=\w+=)|$)", re.IGNORECASE | re.DOTALL)
_AFTER_USER = re.compile(r"^([\w+.-]+:/+[^:/?]*):.*@", re.DOTALL)


def without_password(address: str) -> str:
    """Also where the password holds characters that should have been encoded."""
    shown, found = _PARAMETER.subn("", address)
    return _AFTER_USER.sub(r"\1@", shown.rstrip("?& ") if found else shown)
