"""A policy as text, and its settings by dotted key."""

import tomllib
from collections.abc import Iterable
from typing import Any

import tomli_w

from whyforget.model.errors import InputError
from whyforget.model.policy import Policy


def policy_toml(policy: Policy) -> str:
    return tomli_w.dumps(policy.model_dump(mode="json", exclude_none=True))


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Read assignments such as `salience.use=0.1`. A bare word counts as text."""
    changes = {}
    for assignment in assignments:
        key, equals, written = (part.strip() for part in assignment.partition("="))
        if not (key and equals and written):
            raise InputError(
                f"`changes` {assignment}", "this is not KEY=VALUE", "Write it as salience.use=0.1"
            )
        try:
            changes[key] = tomllib.loads(f"value = {written}")["value"]
        except tomllib.TOMLDecodeError:
            if written.startswith("[") and written.endswith("]"):  # a shell has eaten the quotes
                changes[key] = [word.strip(" \"'") for word in written[1:-1].split(",")]
            elif written[0] in "[{\"'":
                mend = "Close its brackets and quotes, as in protect.topics='[\"diet\"]'"
                raise InputError(f"`changes` {assignment}", "the value is not TOML", mend) from None
            else:
                changes[key] = written
    return changes


def flatten(policy: Policy) -> dict[str, Any]:
    """Every setting by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in policy.model_dump(mode="json").items():
        inner = value if isinstance(value, dict) else {"": value}
        flat |= {f"{key}.{name}".rstrip("."): setting for name, setting in inner.items()}
    # A dump leaves newer settings out at their defaults, so that older policies keep their fingerprints.
    flat |= {f"options.{name}": setting for name, setting in policy.options}
    flat |= {f"recall.{name}": getattr(policy.recall, name) for name in ("fallback", "weak_below")}
    return flat | {"grace_days": policy.grace_days, "compared": policy.compared}


def differences(policy: Policy, baseline: Policy) -> dict[str, Any]:
    """The changes that turn the baseline into the policy."""
    before = flatten(baseline) | {"tiers.long_term": baseline.floor_under(policy.name)}
    return {key: value for key, value in flatten(policy).items() if before.get(key) != value}
