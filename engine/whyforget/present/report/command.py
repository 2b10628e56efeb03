"""The command lines that repeat a result."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from whyforget.caps.benefit import Pricing
from whyforget.caps.sweep import CONFIDENCE, MARGIN, TARGET
from whyforget.model.policy import FLOOR, HALF_LIFE_DAYS, Policy, Protect, differences
from whyforget.model.reading import ReadOptions
from whyforget.policy.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a plan and its exam were made from, as a command line names them."""

    store: str
    more: tuple[str, ...] = ()
    has_policy: bool = False
    """The store is in a workspace or brings a policy, which applies unless one is named."""
    workspace: str | None = None
    usage: str | None = None
    uses_only: bool = False
    options: ReadOptions = field(default_factory=ReadOptions)
    exam: str | None = None
    as_of: str | None = None
    target: float = TARGET
    margin: float = MARGIN
    confidence: float = CONFIDENCE

    def unnamed(self) -> Self:
        """With a placeholder for each name of a file, a sheet or a column."""
        options = {
            "map": dict.fromkeys(self.options.map, "COLUMN"),
            "sheet": self.options.sheet and "SHEET",
            "table": self.options.table and "TABLE",
            "collection": self.options.collection and "COLLECTION",
            "dated": {f"FILE{n}": date for n, date in enumerate(self.options.dated.values(), 1)},
        }
        return replace(
            self,
            store="STORE",
            more=("FILE",) * len(self.more),
            workspace=self.workspace and "WORKSPACE",
            usage=self.usage and "USAGE",
            exam=self.exam and "EXAM",
            options=self.options.model_copy(update=options),
        )


def without_words(policy: Policy) -> Policy:
    """Without the settings that the user words: what is protected, and types of their own."""
    usual = {name: policy.half_life_days[name] for name in HALF_LIFE_DAYS}
    return policy.model_copy(update={"protect": Protect(), "half_life_days": usual})


def report_command(plan: Plan, inputs: Inputs, pricing: Pricing, redact: bool) -> str:
    if str(inputs.as_of).strip().lower() == "now" and plan.ranking.as_of is not None:
        inputs = replace(inputs, as_of=plan.ranking.as_of.isoformat())
    usual = {"target": TARGET, "margin": MARGIN, "confidence": CONFIDENCE}
    chosen = {name: getattr(inputs, name) for name in usual if getattr(inputs, name) != usual[name]}
    words = _arguments(plan.ranking.policy, _named_user(plan), inputs, redact)
    more = _options(chosen | asdict(pricing) | {"redact": redact})
    return shlex.join(["whyforget", "report", *words, *more, "-o", "report.html"])


def check_command(plan: Plan, inputs: Inputs) -> str:
    more = _options({"target": inputs.target != TARGET and inputs.target, "junit": "whyforget.xml"})
    return shlex.join(
        ["whyforget", "check", *_arguments(plan.ranking.policy, _named_user(plan), inputs), *more]
    )


def cluster_command(policy: Policy, inputs: Inputs) -> str:
    words = _arguments(policy, None, inputs)
    return shlex.join(["whyforget", "report", *words, "--cluster", "local", "-o", "report.html"])


def _named_user(plan: Plan) -> str | None:
    return None if len(plan.ranking.store.scopes) == 1 else plan.ranking.scope


def _arguments(policy: Policy, scope: str | None, inputs: Inputs, redact: bool = False) -> list[str]:
    if redact:
        inputs, scope = inputs.unnamed(), None if scope is None else "SCOPE"
    reading = inputs.options
    chosen = {
        "with": inputs.more,
        "workspace": inputs.workspace,
        "usage" if inputs.uses_only else "log": inputs.usage,
        **reading.model_dump(exclude={"map", "infer", "dated"}),
        "dated": tuple(f"{file}={date}" for file, date in reading.dated.items()),
        "map": tuple(f"{name}={column}" for name, column in reading.map.items()),
        "no_infer": not reading.infer,
        "exam": inputs.exam,
        "scope": scope,
        "as_of": inputs.as_of,
        **({"policy": "POLICY"} if redact and without_words(policy) != policy else _settings(policy, inputs)),
        "cap": policy.cap,
    }
    return [f"./{inputs.store}" if inputs.store.startswith("-") else inputs.store, *_options(chosen)]


def _settings(policy: Policy, inputs: Inputs) -> dict[str, Any]:
    """The whole policy as options, so that the command needs no policy file."""
    changes = differences(policy, Policy())
    name, unit, _ = (changes.pop(key, None) for key in ("name", "unit", "cap"))
    chosen = {"policy": policy.name if inputs.has_policy else name, "unit": unit}
    if changes.get("tiers.long_term") in (0, FLOOR):
        chosen["fade" if changes.pop("tiers.long_term") else "no_fade"] = True
    return chosen | {"set": tuple(_assignment(*change) for change in changes.items())}


def _assignment(key: str, value: Any) -> str:
    section, _, name = key.partition(".")
    if re.fullmatch(r"[\w-]*", name) and not key.endswith("."):
        return f"{key}={_toml(value)}"
    return f"{section}={{{_toml(name)}={_toml(value)}}}"


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _options(chosen: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in chosen.items():
        for one in value if isinstance(value, tuple) else [value]:
            if one is not None and one is not False:
                words += ["--" + name.replace("_", "-"), *([] if one is True else [str(one)])]
    return words
