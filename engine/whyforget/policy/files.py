"""Policy files, and changes to a policy by dotted key."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pydantic

from whyforget.model.errors import InputError, choose_from, describe_invalid
from whyforget.model.policy import Policy, flatten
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
        problem = describe_invalid(error, str if text else _in_words)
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


_IN_WORDS = {
    "name": "the policy's name",
    "cap": "the cap",
    "unit": "the cap's unit",
    "grace_days": "the grace period in days",
    "compared": "the number of policies compared",
    "salience": "the salience weights",
    "salience.base": "the starting salience",
    "half_life_days": "the half-lives",
    "tiers": "the tiers",
    "tiers.long_term": "the floor",
    "tiers.working": "the bound of the working tier",
    "protect": "what is protected",
    "protect.types": "the protected types",
    "protect.topics": "the protected topics",
    "protect.contains": "the protected words",
    "recall": "the recall settings",
    "recall.weight": "the salience weight",
    "recall.pool": "the size of the pool",
    "recall.slice": "the size of the slice",
    "recall.cued_slice": "the size of a cued slice",
    "recall.age_penalty": "the age penalty",
    "recall.penalty_after_days": "the number of idle days before the age penalty",
    "recall.always_topics": "the topics that are always recalled",
    "recall.fallback": "falling back",
    "recall.weak_below": "the relevance below which a hit is weak",
    "options": "the policy's options",
    "options.seed": "the seed",
    "options.variant": "the variant",
    "options.decay_rate": "the hourly decay rate",
    "options.ttl_days": "the time to live in days",
    "options.ttl_refresh_on_use": "whether a use restarts the time to live",
    "options.use_half_life_days": "the half-life of a use",
    "options.head_start": "a new memory's head start",
    "options.head_start_half_life_days": "the half-life of the head start",
    "options.standing_weight": "the weight of a standing fact",
    "options.safety_weight": "the weight of a safety fact",
    "options.head_share": "the head's share of the limit",
    "options.tail_share": "the tail's share of the limit",
}


def _in_words(key: str) -> str:
    """What people call a setting, such as "the floor" for `tiers.long_term`."""
    section, _, name = key.partition(".")
    if key in _IN_WORDS:
        return _IN_WORDS[key]
    if section == "half_life_days":
        return f"the half-life of {name} memories"
    if section == "salience":
        return f"the weight of the {name} signal"
    return f"each of {_IN_WORDS[key.rpartition('.')[0]]}"  # an item of a list
