"""Every format that can be read, and reading a store with the right one."""

import hashlib

from whyforget.formats import locomo, native
from whyforget.formats.reader import Reader
from whyforget.formats.records import check_records
from whyforget.formats.source import Source
from whyforget.model.errors import InputError, Notice, choose_from
from whyforget.model.store import Store

# Tried in order, so the most particular come first.
_ORDER = (locomo.OBSERVATIONS, locomo.TURNS, native.JSON_LIST, native.JSON_LINES)
READERS: dict[str, Reader] = {reader.name: reader for reader in _ORDER}


def read_store(source: Source, format: str | None = None) -> Store:
    if not source.utf8.strip():
        raise InputError(source.name, "the file is empty", "Export the store again, or choose another file")
    reader = _detect(source) if format is None else READERS.get(format)
    if reader is None:
        raise InputError("--format", f"there is no format {format!r}", choose_from(str(format), READERS))
    reading = reader.read(source)
    records, notices = check_records(reading.rows)
    if encoding := source.guessed_encoding:
        message = f"The file is not UTF-8, so it was read as {encoding}, a guess. Save it as UTF-8."
        notices += (Notice("guessed-encoding", message),)
    fingerprint = hashlib.sha256(reader.name.encode())
    fingerprint.update(source.data)
    return Store(
        name=source.name,
        format=reader.name,
        records=records,
        fingerprint=fingerprint.hexdigest(),
        default_as_of=reading.default_as_of,
        exam=reading.exam,
        notices=reading.notices + notices,
    )


def _detect(source: Source) -> Reader:
    for reader in _ORDER:
        if reader.detect(source):
            return reader
    mend = 'Write one memory a line, such as {"content": "Ana is vegan"}, or name the format with --format'
    raise InputError(f"{source.name}, line 1", "this is not a store in any known format", mend)
