"""Policy files, and changes to a policy by dotted key."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pydantic

from whyforget.model.errors import InputError, choose_from, describe_invalid
from whyforget.model.policy import Policy, flatten, setting_in_words
from whyforget.policy.registry import SCORERS, scorer_named
from whyforget.read.files import File


def read_policy(source: File, *, installed: bool = True) -> Policy:
    """A policy file needs only the keys that differ from the default.

    Without `installed`, it may name a plug-in that is gone.
    """
    settings = source.json() if source.text.lstrip().startswith("{") else source.toml()
    if not settings:
        raise InputError(source.name, "the policy is empty", "Add a setting, such as cap = 20")
    policy = _validated(settings, source.name, source.text, installed=installed)
    if installed and not settings.keys() & {"cap", "unit"}:
        return changed(policy, choosing(policy.name))
    return policy


def as_policy(policy: Policy | str | Path) -> Policy:
    """The policy itself, or the one with that name, or in that file."""
    if isinstance(policy, Policy):
        return policy
    if str(policy) in SCORERS:
        return changed(Policy(), choosing(str(policy)))
    if Path(policy).exists():
        return read_policy(File.read(policy))
    mend = f"Check the path, or name a policy: {', '.join(SCORERS)}"
    raise InputError(str(policy), "there is no such policy or file", mend)


def choosing(name: str) -> dict[str, Any]:
    """The changes that choose a policy: its name, and its own cap if it has one."""
    own = scorer_named(name).own_cap
    return {"name": name} | ({"cap": own[0], "unit": own[1]} if own else {})


def changed(policy: Policy, changes: Mapping[str, Any], place: str = "`changes`") -> Policy:
    """A copy of the policy with changes such as `{"salience.use": 0.1}`."""
    settings = policy.model_dump()
    settings["tiers"]["long_term"] = policy.floor_under(changes.get("name", policy.name))
    for key, value in changes.items():
        section, dot, name = key.partition(".")
        within = {name.strip("\"'"): value} if dot else value
        if isinstance(settings.get(section), dict) and isinstance(within, Mapping):
            settings[section] = settings[section] | dict(within)
        else:
            settings[key] = value
    if not (policy.names_a_cap or "cap" in changes) and policy.cap == Policy().cap:
        del settings["cap"]
    return _validated(settings, place)


def with_saved_cap(policy: Policy, saved: Policy | None) -> Policy:
    """A policy that names no cap takes the saved one, and not the default, which could hide far more."""
    if policy.names_a_cap or saved is None or saved.unit != policy.unit:
        return policy
    return changed(policy, {"cap": saved.cap})


def _validated(settings: Any, place: str, text: str = "", *, installed: bool = True) -> Policy:
    try:
        policy = Policy.model_validate(settings)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        path = [part for part in fault["loc"] if isinstance(part, str)]
        unknown = fault["type"] == "extra_forbidden"
        mend = choose_from(".".join(path), flatten(Policy())) if unknown else "Correct the value"
        # Whoever edits a file needs the key. Elsewhere, people know a setting by what it does.
        problem = describe_invalid(error, str if text else setting_in_words)
        raise InputError(place + _line_of(path, text), problem, mend) from None
    if installed:
        scorer_named(policy.name, place + _line_of(["name"], text))
    return policy


def _line_of(path: list[str], text: str) -> str:
    offset = 0
    for key in path:
        found = re.compile(rf'(?m)^[^#\n]*?\b{re.escape(key)}\b"?\s*[=:\].]').search(text, offset)
        if found is None:
            return ""
        offset = found.start()
    return f", line {text.count(chr(10), 0, offset) + 1}" if path else ""
