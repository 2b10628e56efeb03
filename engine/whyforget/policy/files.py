"""Policy files, and changes to a policy by dotted key."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

import pydantic
import tomli_w

from whyforget.formats.text.file import File
from whyforget.model.errors import InputError, choose_from, describe_invalid
from whyforget.model.policy import Policy
from whyforget.policy.registry import scorer_named


def read_policy(source: File) -> Policy:
    """A policy file needs only the keys that differ from the default."""
    settings = source.json() if source.text.lstrip().startswith("{") else source.toml()
    if not settings:
        raise InputError(source.name, "the policy is empty", "Add a setting, such as cap = 20")
    return _validated(settings, source.name, source.text)


def policy_toml(policy: Policy) -> str:
    return tomli_w.dumps(policy.model_dump(mode="json", exclude_none=True))


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `--set` arguments such as `tiers.long_term=0`. A bare word counts as text."""
    changes = {}
    for assignment in assignments:
        key, equals, written = (part.strip() for part in assignment.partition("="))
        if not (key and equals and written):
            raise InputError(f"--set {assignment}", "this is not KEY=VALUE", "Write it as tiers.long_term=0")
        try:
            changes[key] = tomllib.loads(f"value = {written}")["value"]
        except tomllib.TOMLDecodeError:
            if written.startswith("[") and written.endswith("]"):  # a shell has eaten the quotes
                changes[key] = [word.strip(" \"'") for word in written[1:-1].split(",")]
            elif written[0] in "[{\"'":
                mend = "Close its brackets and quotes, as in protect.topics='[\"diet\"]'"
                raise InputError(f"--set {assignment}", "the value is not TOML", mend) from None
            else:
                changes[key] = written
    return changes


def changed(policy: Policy, changes: Mapping[str, Any], place: str = "--set") -> Policy:
    """A copy of the policy with changes such as `{"salience.use": 0.1}`."""
    settings = policy.model_dump()
    for key, value in changes.items():
        section, dot, name = key.partition(".")
        within = {name.strip("\"'"): value} if dot else value
        if isinstance(settings.get(section), dict) and isinstance(within, Mapping):
            settings[section] = settings[section] | dict(within)
        else:
            settings[key] = value
    return _validated(settings, place)


def flatten(policy: Policy) -> dict[str, Any]:
    """Every setting by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in policy.model_dump(mode="json").items():
        inner = value if isinstance(value, dict) else {"": value}
        flat |= {f"{key}.{name}".rstrip("."): setting for name, setting in inner.items()}
    return flat


def differences(policy: Policy, baseline: Policy) -> dict[str, Any]:
    """The changes that turn the baseline into the policy."""
    before = flatten(baseline)
    return {key: value for key, value in flatten(policy).items() if before.get(key) != value}


def _validated(settings: Any, place: str, text: str = "") -> Policy:
    try:
        policy = Policy.model_validate(settings)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        path = [part for part in fault["loc"] if isinstance(part, str)]
        unknown = fault["type"] == "extra_forbidden"
        mend = choose_from(".".join(path), flatten(Policy())) if unknown else "Correct the value"
        raise InputError(place + _line_of(path, text), describe_invalid(error), mend) from None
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
