"""`Study` is what the manual says it is."""

import inspect
import re
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from whyforget import InputError, Study
from whyforget_samples import SAMPLES

MANUAL = (Path(__file__).parents[2] / "docs" / "library.md").read_text()
SECTION = MANUAL.split("\n## Study\n")[1].split("\n## ")[0]
FIRST_CELLS = " ".join(re.findall(r"^\| (`.*?) \|", SECTION, re.MULTILINE))
METHODS = re.findall(r"`(\w+)\(", FIRST_CELLS)
ATTRIBUTES = re.findall(r"`(\w+)`", FIRST_CELLS)


def test_the_public_methods_are_those_in_the_manual():
    methods = {name for name, _ in inspect.getmembers(Study, callable) if not name.startswith("_")}
    assert methods == {"open", "replace", *METHODS}


@pytest.mark.slow
@pytest.mark.parametrize("sample", SAMPLES)
def test_every_method_answers_or_says_what_is_wrong_with_the_input(sample, tmp_path):
    study = Study.open(f"sample:{sample}", workspace=tmp_path / "workspace.db")
    first = study.store.records.row(0, named=True)
    if len(study.store.scopes) > 10:  # what one user of a fleet cannot show, the smaller samples do
        study = study.replace(scope=first["scope"])
    text = dict.fromkeys(("words", "complaint", "question"), first["content"])
    values = text | {
        "id": first["id"],
        "ids": [first["id"]],
        "name": "lru",
        "actor": "ana",
        "mends": [],
        "path": tmp_path / "plan.csv",
        "file": tmp_path / "absent.jsonl",
        "command": f"{sys.executable} -S -c 'print(input())'",
        "rounds": 1,
        "time_limit": 0.1,
    }
    faults = {}
    for name in METHODS:
        method = getattr(study, name)
        given = {
            each.name: values[each.name]
            for each in inspect.signature(method).parameters.values()
            if each.name in ("rounds", "time_limit")
            or (each.default is each.empty and each.kind is not each.VAR_POSITIONAL)
        }
        try:
            with suppress(InputError):
                method(**given)
        except Exception as error:
            faults[name] = error
    assert faults == {}
    for name in ATTRIBUTES:
        with suppress(InputError):
            getattr(study, name)
