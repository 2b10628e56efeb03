"""Who may know what: rooms list the modules that others use, and tests see only the public interface."""

import ast
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ENGINE = ROOT / "engine" / "whyforget"
ROOMS = [path.parent.name for path in ENGINE.glob("*/__init__.py") if path.parent.name != "cli"]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (module + each.name for each in node.names)


def used_from_outside():
    used = defaultdict(set)
    for path in [*ENGINE.rglob("*.py"), *(ROOT / "dashboard").rglob("*.py")]:
        for name in imported_by(path):
            package, room, module, *_ = [*name.split("."), "", ""]
            if package == "whyforget" and room in ROOMS and not path.is_relative_to(ENGINE / room):
                used[room].add(module)
    return {room: sorted(modules) for room, modules in used.items()}


@pytest.mark.slow
def test_a_room_lists_what_others_use():
    assert {room: import_module(f"whyforget.{room}").__all__ for room in ROOMS} == used_from_outside()


def test_only_seams_know_the_insides():
    public = {"whyforget", "whyforget_dashboard", "whyforget.cli.main"}
    public |= {f"whyforget.{name}" for name in import_module("whyforget").__all__}
    private = [
        f"{path.name}: {name}"
        for path in (ROOT / "tests").rglob("*.py")
        if path.parent.name != "seams" and path.name != "reference.py"  # which writes a page of the manual
        for name in imported_by(path)
        if name.split(".")[0] in ("whyforget", "whyforget_dashboard") and name not in public
    ]
    assert private == []
