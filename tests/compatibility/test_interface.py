"""What version 1 promised to programs and scripts. Additions pass; removals fail."""

import inspect
import json
from functools import reduce
from pathlib import Path

import pytest

import whyforget
from release.reference import commands, is_option

PROMISED = json.loads((Path(__file__).parent / "v1" / "interface.json").read_bytes())


def signature(name):
    """Each parameter as `name`, `*name`, or `name=default`; keyword-only ones apart."""
    found = {"positional": [], "keyword": []}
    target = reduce(getattr, name.split("."), whyforget)
    fields = getattr(target, "model_fields", None)
    if fields is not None:  # the signature would show aliases
        found["keyword"] = [key if field.is_required() else f"{key}=" for key, field in fields.items()]
        return found
    for parameter in inspect.signature(target).parameters.values():
        text = "*" * (parameter.kind is parameter.VAR_POSITIONAL) + parameter.name
        if parameter.default is not parameter.empty:
            text += f"={parameter.default!r}"
        found["keyword" if parameter.kind is parameter.KEYWORD_ONLY else "positional"].append(text)
    return found


def test_no_public_name_is_lost():
    assert set(PROMISED["names"]) <= set(whyforget.__all__)
    assert all(callable(getattr(whyforget, name)) for name in whyforget.__all__)


@pytest.mark.parametrize("name", PROMISED["signatures"])
def test_old_calls_still_fit(name):
    then, now = PROMISED["signatures"][name], signature(name)
    assert now["positional"][: len(then["positional"])] == then["positional"]
    assert set(then["keyword"]) <= set(now["keyword"])
    added = {*now["positional"], *now["keyword"]} - {*then["positional"], *then["keyword"]}
    assert [text for text in added if "=" not in text] == [], "a new parameter needs a default"


def test_old_command_lines_still_fit():
    today = commands()
    for name, then in PROMISED["commands"].items():
        parameters = today[name].params
        options = {flag for parameter in parameters if is_option(parameter) for flag in parameter.opts}
        assert set(then["options"].split()) <= options, name
        assert sum(not is_option(parameter) for parameter in parameters) >= then["arguments"], name
        assert sum(parameter.required for parameter in parameters) <= then["required"], name
