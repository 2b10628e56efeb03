"""The keys above a note. They are read line by line, since they are often not valid YAML."""

import re

from whyforget.formats.systems.fields import Object

_PAIR = re.compile(r"\s*([\w-]+):(?:\s+(.*))?$")


def front_matter(lines: list[str]) -> tuple[Object, int]:
    """Its keys at any depth, and its length."""
    if not lines or lines[0].rstrip() != "---":
        return {}, 0
    end = next((at for at in range(1, len(lines)) if lines[at].rstrip() in ("---", "...")), 0)
    if not any(re.match(r"[\w-]+:", line) for line in lines[1:end]):
        return {}, 0
    keys: Object = {}
    key = "front_matter"
    for line in filter(None, map(str.rstrip, lines[1:end])):
        if found := _PAIR.match(line):
            key = found[1]
            if found[2] and (key not in keys or not line[0].isspace()):
                keys[key] = _unquoted(found[2])
        else:  # a value that runs on, or a list
            more, so_far = line.strip(), keys.get(key, "").lstrip("|>-")
            gap = ", " if more.startswith("- ") else " "
            keys[key] = gap.join(filter(None, [so_far, _unquoted(more.removeprefix("- "))]))
    return keys, end + 1


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
