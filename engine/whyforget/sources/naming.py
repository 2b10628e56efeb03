"""From the names that people type to a source."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import TypeVar

from whyforget.history.exports import Export
from whyforget.model.errors import InputError, Notice, choose_from, without_password
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.times import to_utc
from whyforget.read.transcripts import transcript_refused
from whyforget.sources.files import SQLITE_COMPANIONS, Files, Sample
from whyforget.sources.live.finding import live_at, live_file
from whyforget.sources.saved import Saved, open_workspace
from whyforget.sources.source import Source, Together
from whyforget.workspace.location import may_exist
from whyforget_samples import SAMPLES, TRANSCRIPTS

StoreName = str | Path | Upload
Name = TypeVar("Name", bound=StoreName)


def find_source(names: Sequence[StoreName], options: ReadOptions, workspace: str | Path | None) -> Source:
    """Several names load as one store. A SQLite file's write-ahead log may be among the uploads."""
    uploads = {name.name: name.data for name in names if isinstance(name, Upload)}
    parts = [
        Files(name, options, uploads.get(f"{name}-wal"))
        if isinstance(name, Upload)
        else _named(str(name), options, workspace)
        for name in _without_companions(names)
    ]
    if any(isinstance(part, Files) for part in parts):
        for file, written in options.dated.items():
            _give_date(parts, file, written)
    if len(parts) == 1 and isinstance(parts[0], Files):
        return live_file(parts[0]) or parts[0]
    notices = tuple(notice for part in parts for notice in part.notices)
    return parts[0] if len(parts) == 1 else Together(tuple(parts), options.in_order, notices=notices)


def _without_companions(names: Sequence[Name]) -> list[Name]:
    stores = [
        name for name in names if not (isinstance(name, Upload) and name.name.endswith(SQLITE_COMPANIONS))
    ]
    return stores or list(names)


def _give_date(parts: list[Source], file: str, written: str) -> None:
    try:
        exported = to_utc(datetime.fromisoformat(written))
    except (ValueError, OverflowError):
        raise InputError("`dated`", f"{written!r} is not a date", "Write it as 2026-04-30") from None
    files = {n: part for n, part in enumerate(parts) if isinstance(part, Files)}
    meant = [n for n, part in files.items() if Path(file) == Path(str(part.path))]
    meant = meant or [n for n, part in files.items() if file in (Path(str(part.path)).name, str(n + 1))]
    if len(meant) != 1:
        mend = choose_from(file, [str(part.path) for part in files.values()])
        raise InputError("`dated`", f"{file!r} does not name one of the files", mend)
    parts[meant[0]] = replace(files[meant[0]], exported=exported)


def _named(name: str, options: ReadOptions, workspace: str | Path | None) -> Source:
    live = live_at(name, options)
    if live and "://" in name:
        return live
    on_disk, (kind, _, rest) = bool(name) and Path(name).exists(), name.partition(":")
    if not on_disk and kind == "workspace" and rest:
        return Saved.named(rest, open_workspace(workspace))
    if not on_disk and kind == "sample" and rest in SAMPLES:
        return Sample(rest)

    # All that the name could mean, the one that wins first, each with the name that means only it.
    meanings: list[tuple[str, str, Source]] = []
    notices = []
    if on_disk:
        meanings.append(
            ("the folder" if Path(name).is_dir() else "the file", f"./{name}", live or Files(name, options))
        )
    try:
        if saved := _saved(name, workspace):
            meanings.append(("the store in the workspace", f"workspace:{name}", saved))
    except InputError as error:
        if not on_disk and (workspace is not None or name not in SAMPLES):
            raise
        if not on_disk:
            message = f"This is the bundled sample: the workspace was not read. {error}"
            notices.append(Notice("workspace-unusable", message))
    if name in SAMPLES:
        place = 0 if Path(name).is_dir() else len(meanings)
        meanings.insert(place, ("the bundled sample", f"sample:{name}", Sample(name)))
    if not meanings and name.removeprefix("sample:") in TRANSCRIPTS:
        raise transcript_refused(name)
    if not meanings:
        mend = f"Check the path, or name a sample: {', '.join(SAMPLES)}"
        problem = "there is no such file, folder, sample or store in the workspace"
        raise InputError(without_password(name), problem, mend)

    (read, _, source), *others = meanings
    for other, its_name, _ in others:
        notices.append(Notice("shadowed", f"{name} was read as {read}. For {other}, write {its_name}."))
    return replace(source, notices=tuple(notices))


def _saved(name: str, workspace: str | Path | None) -> Saved | None:
    if not re.fullmatch(r"\w[^/\\]*", name) or not may_exist(workspace):
        return None
    opened = open_workspace(workspace)
    return Saved.named(name, opened) if name.partition("@")[0] in opened.names() else None


def files_of(export: Export, names: Sequence[Name]) -> list[Name]:
    return [_without_companions(names)[part] for part in export.parts]


def arranged(
    names: Sequence[Name],
    options: ReadOptions,
    exports: Sequence[Export],
    dates: Mapping[Export, date | None] | None = None,
) -> tuple[tuple[Name, ...], ReadOptions]:
    """The names and options that open `exports` in that order, with any new `dates`."""
    files: list[Name] = []
    dated: dict[str, str] = {}
    for export in exports:
        given = (dates or {}).get(export, export.taken_at if export.date.by == "given" else None)
        for file in files_of(export, names):
            files.append(file)
            dated |= {str(len(files)): given.isoformat()} if given else {}
    files += [name for name in names if name not in files]
    return tuple(files), options.model_copy(update={"dated": dated, "in_order": True})
