"""Each room's `__init__.py` lists exactly the modules that the rest of the product uses."""

import ast
from collections import defaultdict
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[2]
ENGINE = ROOT / "engine" / "whyforget"
ROOMS = [path.parent.name for path in ENGINE.glob("*/__init__.py") if path.parent.name != "cli"]


def used_from_outside():
    used = defaultdict(set)
    for path in [*ENGINE.rglob("*.py"), *(ROOT / "dashboard").rglob("*.py")]:
        imports = (
            node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)
        )
        for name in (f"{node.module}.{each.name}" for node in imports for each in node.names):
            package, room, module, *_ = [*name.split("."), ""]
            if package == "whyforget" and room in ROOMS and not path.is_relative_to(ENGINE / room):
                used[room].add(module)
    return {room: sorted(modules) for room, modules in used.items()}


def test_a_room_lists_what_others_use():
    assert {room: import_module(f"whyforget.{room}").__all__ for room in ROOMS} == used_from_outside()
