"""Reads a diary: the line DIARY, and then lines such as `2026-03-01 ana: Ana is vegan`."""

import re
from collections.abc import Iterator

from whyforget import File, InputError, Reader

ENTRY = re.compile(r"(?P<created_at>\S+) (?P<scope>\w+): (?P<content>.+)")


def detect(file: File) -> bool:
    return file.text.startswith(("DIARY\n", "DIARY\r\n"))


def read(file: File) -> Iterator[dict[str, str]]:
    for number, line in enumerate(file.text.splitlines()[1:], start=2):
        if entry := ENTRY.fullmatch(line):
            yield entry.groupdict()
        elif line.strip():
            raise InputError(f"{file.name}, line {number}", "this is no entry", "Write DATE USER: TEXT")


DIARY = Reader("diary", detect, read)
