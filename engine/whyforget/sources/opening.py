"""Opening stores, policies and exams by path or by name."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyforget.caps.estimate import with_log
from whyforget.caps.sweep import CONFIDENCE, MARGIN, TARGET, check_confidence, check_target, with_margin
from whyforget.model.enforcement import Enforcement, Setup
from whyforget.model.errors import InputError, Notice, Progress
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.store import Store
from whyforget.model.times import parse_as_of
from whyforget.policy.files import as_policy, changed, read_policy
from whyforget.policy.ranking import Ranking
from whyforget.read import files
from whyforget.read.columns import UNUSED_MAP, unused_map
from whyforget.read.exams import read_exam
from whyforget.read.files import File, opened
from whyforget.read.inference import infer_signals
from whyforget.read.logs import log_options, opening_a_log, read_log
from whyforget.read.records import with_future_uses_named
from whyforget.read.registry import read_store
from whyforget.read.rows import dump_json
from whyforget.sources.files import Files, Sample
from whyforget.sources.live.finding import live_of
from whyforget.sources.live.live import Live
from whyforget.sources.naming import StoreName, find_source
from whyforget.sources.saved import Saved, open_workspace
from whyforget.sources.source import Loaded, Source
from whyforget.workspace.location import may_exist

if TYPE_CHECKING:
    from whyforget.workspace.workspace import Workspace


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
    source = source_of(store, *more, options=options, workspace=workspace)
    return read_source(source, options_of(source, options), usage, progress)


def store_from_records(records: Iterable[Mapping[str, Any]], *, infer: bool = True) -> Store:
    """A store from native records in memory, read exactly as the same records in a file would be."""
    options = ReadOptions(format="jsonl", infer=infer)
    lines = "\n".join(dump_json(dict(record)) for record in records)
    return with_signals(read_store(File("records", lines.encode()), options), options, None)


def source_of(
    store: StoreName | Store | Source | object,
    *more: StoreName,
    options: ReadOptions | None = None,
    workspace: str | Path | None = None,
) -> Source:
    options = options or ReadOptions()
    given = store if isinstance(store, Store | Source) else live_of(store, options)
    if given is None:
        given = find_source([store if isinstance(store, Upload) else str(store), *more], options, workspace)
    elif more:
        raise InputError("`more`", "only names load as one store", "Give every store by its name")
    if given is not store and isinstance(given, Live) and given.can_mark and may_exist(workspace):
        return _with_its_name(given, workspace)
    return Loaded(given.holding(None)) if isinstance(given, Store) else given


def _with_its_name(live: Live, location: str | Path | None) -> Live:
    """A live store finds its own ledger."""
    try:
        workspace = open_workspace(location)
        name = next(iter(workspace.names_of(live.place)), None)
    except InputError as error:
        notice = Notice("workspace-unusable", f"The store is shown without its ledger. {error}")
        return replace(live, notices=(*live.notices, notice))
    return live if name is None else under_name(live, name, workspace)


def under_name(live: Live, name: str, workspace: "Workspace", *, afresh: bool = False) -> Live:
    """With all that the name remembers. Options that were given win over the remembered ones."""
    record = Saved(workspace, name) if name in workspace.names() else None
    enforcement = record.enforcement() if record else Enforcement(name=name)
    if afresh:
        enforcement = replace(enforcement, setup=Setup())
    return replace(
        live, options=enforcement.setup.options_with(live.options), record=record, enforcement=enforcement
    )


def live_named(
    store: Any, name: str, workspace: "Workspace", options: ReadOptions | None, *, afresh: bool = False
) -> Live:
    """The live store that `name` stands for. With None as `store`, it is at the remembered address."""
    setup = workspace.enforcement(name).setup if name in workspace.names() else Setup()
    if (store := setup.address if store is None else store) is None:
        raise InputError(name, "no live store is remembered under this name", "Name the store too")
    options = (Setup() if afresh else setup).options_with(options or ReadOptions())
    found = store if isinstance(store, Source) else live_of(store, options)
    found = found or find_source([str(store)], options, workspace.database.file or None)
    return under_name(markable(found), name, workspace, afresh=afresh)


def place_of(source: Source) -> str | None:
    """Of a store that can be marked."""
    return source.place if isinstance(source, Live) and source.can_mark else None


def markable(source: Source) -> Live:
    if not (isinstance(source, Live) and source.can_mark):
        mend = (
            "Name the live store: LangGraph's SQLite file or database, mem0's folder or database, or Chroma's"
        )
        raise InputError(source.names()[0], "this store can only be read, not marked", mend)
    return source


def memory_file(source: Source, options: ReadOptions, ranking: Ranking) -> File:
    """The one Markdown file that was opened, under a policy that cuts it."""
    name, path = ranking.store.name, source.path if isinstance(source, Files) else None
    is_one_file = not isinstance(path, str) or Path(path).is_file()
    if path is None or ranking.store.format != "markdown" or not is_one_file:
        raise InputError(name, "only one Markdown file can be fitted", "Open its MEMORY.md alone")
    if "loaded-whole" not in ranking.scorer.traits:
        mend = "Set `policy` to claude-code, openclaw or file-order"
        raise InputError(name, f"the policy {ranking.policy.name} does not cut a file", mend)
    return File.read(path, options.encoding)


def options_of(source: Source, given: ReadOptions) -> ReadOptions:
    """A live store's include those that its name remembers."""
    return source.options if isinstance(source, Live) else given


def with_remembered_searches(store: Store, setup: Setup) -> Store:
    """For a saved store. Its uses stay those of its snapshot, which is what `apply` ranks by."""
    if setup.log is None or setup.uses_only:
        return store
    try:
        logged = with_log(store, read_log(setup.log, setup.options))
    except InputError as error:
        notice = Notice("log-skipped", f"The log was skipped. {error}")
        return replace(store, notices=(*store.notices, notice))
    return replace(store, searches=logged.searches, fingerprint=logged.fingerprint)


def read_source(
    source: Source, options: ReadOptions, log: str | Path | Upload | None, progress: Progress | None = None
) -> Store:
    given = (source.read_or_empty if source.may_be_empty else source.read)(progress)
    if isinstance(source, Loaded):  # whoever read it has chosen whether to infer
        options = options.model_copy(update={"infer": given.inferred is not None})
    if isinstance(source, Saved | Sample):
        unused = unused_map(given.name, options.map.keys() - {"scope"}, "its fields are already set")
        given = replace(given, notices=given.notices + unused)
    # One of several files may lack a key that another has, and a live store may not have it yet.
    elif isinstance(source, Files) and not Path(given.name).is_dir():
        mend = "Correct it, or leave it out"
        for notice in given.notices:
            if notice.kind == UNUSED_MAP:
                raise InputError(given.name, notice.message[:-1].replace(f" in {given.name}", "", 1), mend)
    return completed(source, given, options, log)


def completed(source: Source, read: Store, options: ReadOptions, log: str | Path | Upload | None) -> Store:
    """What was read from the source, with all that the workspace, a log and the wording add."""
    given = source.with_record(read)
    return with_signals(replace(given, notices=(*given.notices, *source.notices)), options, log)


def with_signals(store: Store, options: ReadOptions, log: str | Path | Upload | None) -> Store:
    """Add the uses of a usage log, and what can be inferred from wording."""
    if log is not None:
        store = with_log(store, read_log(log, options))
        # A store saved long ago may be given a fresh log.
        store = with_future_uses_named(replace(store, read_at=store.read_at and datetime.now(UTC)))
    return infer_signals(store) if options.infer and store.inferred is None else store


def load_exam(path: str | Path | Upload, options: ReadOptions | None = None) -> Exam:
    """Open an exam from TOML, JSON or a spreadsheet. Its store's `options` may name the user's column."""
    with files.reading_an_exam():
        return read_exam(File.read(path), log_options(options or ReadOptions()))


def load_policy(
    policy: str | Path | Upload | Policy = "default", changes: Mapping[str, Any] | None = None
) -> Policy:
    """Open a policy by name or from a file, with changes such as `{"cap": 16, "salience.use": 0.1}`."""
    loaded = read_policy(File.read(policy)) if isinstance(policy, Upload) else as_policy(policy)
    return changed(loaded, changes) if changes else loaded


def check_files(exam: object, log: object) -> None:
    """That each one that is a path can be opened. A pipe is left alone, since it can be read only once."""
    for path, reading in ((exam, files.reading_an_exam), (log, opening_a_log)):
        if isinstance(path, str | Path) and not Path(path).is_fifo():
            with reading(), opened(path):
                files.check_file_size(str(path), Path(path).stat().st_size)


def check_settings(
    *,
    as_of: str | date | None = None,
    target: float = TARGET,
    margin: float = MARGIN,
    confidence: float = CONFIDENCE,
    min_margin: float = 0,
) -> None:
    if as_of is not None:
        parse_as_of(as_of)
    check_target(target)
    with_margin(1, margin)
    with_margin(1, min_margin, "`min_margin`")
    check_confidence(confidence)
