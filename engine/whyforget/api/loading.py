"""Opening stores, policies and exams by path or by name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyforget.audit.location import may_exist
from whyforget.formats.combine import as_one, combine
from whyforget.formats.exams import read_exam
from whyforget.formats.inference import infer_signals
from whyforget.formats.registry import read_store
from whyforget.formats.rows import dump_json
from whyforget.formats.text.file import File
from whyforget.formats.usage import with_usage
from whyforget.model.errors import InputError, NotAStoreError, Notice
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy
from whyforget.model.progress import Progress
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.policy.files import changed, read_policy
from whyforget.policy.registry import SCORERS
from whyforget_samples import SAMPLES

if TYPE_CHECKING:
    from whyforget.audit.workspace import Workspace

_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")


def is_sample(store: str | Path) -> bool:
    """A file wins over a sample of the same name."""
    return str(store) in SAMPLES and not Path(store).is_file()


def load_store(
    store: str | Path,
    *more: str | Path,
    options: ReadOptions | None = None,
    usage: str | Path | None = None,
    progress: Progress | None = None,
    workspace: str | Path | None = None,
) -> Store:
    """Open a file, folder, sample or store in the workspace. Several load as one; `usage` is a usage log."""
    options = options or ReadOptions()
    given = read_as_given([store, *more], options, progress, workspace)
    return with_signals(given, options, None if usage is None else File.read(usage))


def store_from_records(records: Iterable[Mapping[str, Any]], *, infer: bool = True) -> Store:
    """A store from native records in memory, read exactly as the same records in a file would be."""
    options = ReadOptions(format="jsonl", infer=infer)
    lines = "\n".join(dump_json(dict(record)) for record in records)
    return with_signals(read_store(File("records", lines.encode()), options), options, None)


def with_signals(store: Store, options: ReadOptions, usage: File | None) -> Store:
    """Add the uses of a usage log, and what can be inferred from wording."""
    if usage is not None:
        about_values = {"date_order", "decimal", "skip_bad_rows"}
        store = with_usage(store, usage, ReadOptions(**options.model_dump(include=about_values)))
    return infer_signals(store) if options.infer else store


def read_as_given(
    names: Sequence[str | Path],
    options: ReadOptions,
    progress: Progress | None = None,
    workspace: str | Path | None = None,
) -> Store:
    return as_one([_open_one(name, options, progress, workspace) for name in names])


def workspace_holding(name: str | Path, workspace: str | Path | None = None) -> "Workspace | None":
    """The workspace, if `name` (or NAME@SNAPSHOT) is one of its stores. Files win; samples do not."""
    try:
        return _holding(name, workspace)
    except InputError:
        if _needs_no_workspace(name, workspace):
            return None
        raise


def _needs_no_workspace(name: str | Path, workspace: str | Path | None) -> bool:
    """A workspace that cannot be used stops a sample only if it was asked for."""
    return workspace is None and is_sample(name)


def _holding(name: str | Path, workspace: str | Path | None) -> "Workspace | None":
    if Path(name).exists() or not may_exist(workspace):
        return None
    from whyforget.audit.workspace import Workspace  # SQLModel is slow to import

    opened = Workspace(workspace)
    return opened if str(name).partition("@")[0] in opened.names() else None


def _open_one(
    name: str | Path, options: ReadOptions, progress: Progress | None, workspace: str | Path | None
) -> Store:
    try:
        opened = _holding(name, workspace)
    except InputError as error:
        if not _needs_no_workspace(name, workspace):
            raise
        sample = _read_one(name, options, progress)
        notice = Notice(
            "workspace-unusable", f"This is the bundled sample: the workspace was not read. {error}"
        )
        return replace(sample, notices=(*sample.notices, notice))
    if opened is None:
        return _read_one(name, options, progress)
    store, _, number = str(name).partition("@")
    if number and not (number.isascii() and number.isdigit()):
        raise InputError(str(name), f"{number!r} is not a snapshot's number", f"Write it as {store}@1")
    return opened.load(store, int(number) if number else None)


def read_uploads(sources: Sequence[File], options: ReadOptions, progress: Progress | None = None) -> Store:
    """Files that arrived as bytes. A SQLite file's write-ahead log may be among them."""
    logs = {
        source.name.removesuffix("-wal"): source.data for source in sources if source.name.endswith("-wal")
    }
    files = [source for source in sources if not source.name.endswith(_SQLITE_COMPANIONS)] or sources
    return as_one([read_store(replace(file, wal=logs.get(file.name)), options, progress) for file in files])


def read_sample(name: str, progress: Progress | None = None) -> Store:
    """The sample itself, even where a file or a workspace store has its name."""
    sample = SAMPLES[name]
    exam = load_exam(sample.exam).model_copy(update={"name": f"{name}'s exam"}) if sample.exam else None
    return replace(_read_one(sample.store, ReadOptions(), progress), name=name, exam=exam)


def _read_one(name: str | Path, options: ReadOptions, progress: Progress | None) -> Store:
    if is_sample(name):
        return read_sample(str(name), progress)
    if not name or not Path(name).exists():
        mend = f"Check the path, or name a sample: {', '.join(SAMPLES)}"
        raise InputError(str(name), "there is no such file, folder, sample or store in the workspace", mend)
    if Path(name).is_dir():
        return _read_folder(Path(name), options, progress)
    return read_store(File.read(name), options, progress)


def _read_folder(folder: Path, options: ReadOptions, progress: Progress | None) -> Store:
    """Every store in it, hidden files aside. Files that are no store are named, not ignored."""
    paths = sorted(
        (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(_SQLITE_COMPANIONS)),
        # An agent reads its index before the files that it points to.
        key=lambda path: (path.name not in ("CLAUDE.md", "MEMORY.md"), path),
    )
    paths = [
        path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    stores, passed_over = [], []
    for done, path in enumerate(paths):
        if progress:
            progress(done / len(paths), f"Reading file {done + 1:,} of {len(paths):,}")
        try:
            stores.append(read_store(File.read(path), options))
        except NotAStoreError:
            passed_over.append(str(path.relative_to(folder)))
    if not stores:
        raise InputError(str(folder), "no file in this folder holds memories", "Name a file to see why")
    store = replace(stores[0], name=str(folder)) if len(stores) == 1 else combine(stores, str(folder))
    if not passed_over:
        return store
    message = f"No memories were found in {count(len(passed_over), 'file')}: {', '.join(passed_over[:20])}."
    return replace(store, notices=(*store.notices, Notice("passed-over", message)))


def load_exam(path: str | Path) -> Exam:
    return read_exam(File.read(path))


def load_policy(policy: str | Path = "default", changes: Mapping[str, Any] | None = None) -> Policy:
    """Open a policy by name or from a file, with changes such as `{"cap": 16, "salience.use": 0.1}`."""
    if str(policy) in SCORERS:
        loaded = Policy(name=str(policy))
    elif Path(policy).exists():
        loaded = read_policy(File.read(policy))
    else:
        mend = f"Check the path, or name a policy: {', '.join(SCORERS)}"
        raise InputError(str(policy), "there is no such policy or file", mend)
    return changed(loaded, changes) if changes else loaded
