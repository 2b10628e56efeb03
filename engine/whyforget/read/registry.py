"""Every format that can be read, and reading a store with the right one."""

import functools
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import fields, replace

import polars as pl

from whyforget.model.errors import EmptyStoreError, InputError, NotAStoreError, Notice, Progress, choose_from
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.read import native, tables
from whyforget.read.bad_rows import EXPORT_AGAIN
from whyforget.read.columns import map_fields
from whyforget.read.dating import dated
from whyforget.read.files import File, json_or
from whyforget.read.json_shapes import sample_columns
from whyforget.read.plugins import load_plugins
from whyforget.read.reader import Reader, RowReader, Traits
from whyforget.read.records import check_records, with_future_named
from whyforget.read.rows import Rows, numbered, with_metadata_signals
from whyforget.read.scopes import with_scopes_checked
from whyforget.read.sqlite import is_database, table_names
from whyforget.read.systems import langgraph, letta, locomo, markdown, mcp, mem0, others
from whyforget.read.transcripts import is_transcript, transcript_refused


def _as_row_reader(reader: Reader) -> RowReader:
    """Its records are checked exactly as the same records in a JSON file would be."""

    @contextmanager
    def blamed(file: File) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            problem = f"the plug-in reader {reader.name!r} failed on it ({error!r:.200})"
            mend = "Mend or uninstall the plug-in, or name another `format`"
            raise InputError(file.name, problem, mend) from error

    def detect(file: File) -> bool:
        with blamed(file), suppress(InputError):  # it asked for text or JSON, and the file is neither
            return bool(reader.detect(file))
        return False

    def read(file: File, options: ReadOptions) -> Rows:
        with blamed(file):
            records = [dict(each) if isinstance(each, Mapping) else each for each in reader.read(file)]
        locate = numbered(f"{reader.name} record", range(1, len(records) + 1))
        return with_metadata_signals(native.rows_from_records(file.name, records, locate, options))

    traits = {trait.name: getattr(reader, trait.name) for trait in fields(Traits)}
    return RowReader(reader.name, detect, read, **traits)


# Tried in order, so the most particular come first.
_ORDER = (
    mem0.HISTORY,
    langgraph.SQLITE,
    mem0.PLATFORM,
    mem0.DUMP,
    langgraph.POSTGRES,
    langgraph.ITEMS,
    letta.AGENT_FILE,
    letta.PASSAGES,
    others.GRAPHITI,
    others.ZEP,
    mcp.GRAPH,
    others.ENGRAM,
    others.GENERATIVE_AGENTS,
    others.NS_BRAIN,
    others.LIBRECHAT,
    others.OPENCLAW,
    markdown.NOTES,
    locomo.OBSERVATIONS,
    locomo.TURNS,
    native.JSON_LIST,
    native.JSON_LINES,
    tables.EXCEL,
    tables.PARQUET,
    tables.TSV,
    tables.CSV,
)
_BUILT_IN: dict[str, RowReader] = {reader.name: reader for reader in (*_ORDER, tables.SQLITE)}
_NOT_YET_JSON = re.compile(rb"\s*(```|//|/\*)")


@functools.cache
def _added() -> dict[str, RowReader]:
    plugins = load_plugins("whyforget.readers", Reader, _BUILT_IN)
    return {name: _as_row_reader(reader) for name, reader in plugins.items()}


def _named(format: str) -> RowReader | None:
    """A built-in name loads no plug-in, so that a broken one can be worked around."""
    return _BUILT_IN.get(format) or _added().get(format)


def traits_of(format: str) -> Traits:
    """A mix of formats has no traits, nor has a format whose reader is no longer installed."""
    return Traits() if "+" in format else _named(format) or Traits()


def traits_in(format: str) -> list[Traits]:
    """Those of each format that a store was read from: its `format` may be "a+b"."""
    return [traits_of(name) for name in format.split("+")]


def holds_history(store: Store) -> bool:
    return any(traits.is_history for traits in traits_in(store.format))


def reader_for(file: File, options: ReadOptions) -> RowReader:
    if not file.data or file.data.isspace():
        raise EmptyStoreError(file.name, "the file is empty", EXPORT_AGAIN)
    if options.format is not None:
        if (reader := _named(options.format)) is None:
            problem = f"there is no format {options.format!r}"
            raise InputError("`format`", problem, choose_from(options.format, _added() | _BUILT_IN))
        return reader
    if options.table is not None and is_database(file):
        return tables.SQLITE
    if reader := next((each for each in _added().values() if each.detect(file)), None):
        return reader
    if file.name.lower().endswith((".json", ".jsonl")) and _NOT_YET_JSON.match(file.utf8):
        problem = "a comment or a code fence comes before the JSON"
        raise NotAStoreError(f"{file.name}, line 1", problem, "Delete it, and any closing fence")
    if is_transcript(file):
        raise transcript_refused(file.name)
    if reader := next((each for each in _ORDER if each.detect(file)), None):
        return reader
    if is_database(file):
        raise tables.no_known_store(file.name, "SQLite database", table_names(file))
    mend = 'Write one memory a line, such as {"content": "Ana is vegan"}'
    if not (file.is_binary or file.utf8.lstrip().startswith(b"<")):
        mend += '. If it is plain notes, choose `format="markdown"`'
    raise NotAStoreError(f"{file.name}, line 1", "this is not a store in any known format", mend)


def formats_fitting(file: File) -> list[str]:
    """Each format that claims the file and would read it in its own way, the likeliest first."""
    fitting: dict[object, str] = {}
    for reader in (*_added().values(), *_ORDER):
        # Almost any text passes for a table.
        if not (fitting and reader is tables.CSV) and reader.detect(file):
            fitting.setdefault(reader.read, reader.name)
    return list(fitting.values())


def read_store(
    file: File, options: ReadOptions | None = None, progress: Progress | None = None, *, scope: str = ""
) -> Store:
    """One file as it gives its memories, with nothing inferred. `scope` is for those that have none."""
    options = options or ReadOptions()
    file = file.with_encoding(options.encoding)
    tell = progress or (lambda _done, _doing: None)
    reader = reader_for(file, options)
    tell(0.1, "Reading rows")
    try:
        rows = read_rows(file, reader, options).of_user(scope)
        tell(0.6, "Checking values")
        with ThreadPoolExecutor(1) as aside:  # checking leaves a core free
            fingerprint = aside.submit(fingerprint_of, [file.data, file.wal or b""], reader, options, scope)
            store = store_from(rows, reader.name, options)
    except InputError:
        if len(file.data) < 2_000 and _is_hollow(json_or(file.utf8.decode())):
            raise EmptyStoreError(file.name, "it holds no memories", EXPORT_AGAIN) from None
        raise
    return dated(replace(store, fingerprint=fingerprint.result()), file)


def _is_hollow(value: object) -> bool:
    """A listing of nothing, such as {"memories": [], "count": 0}, is not a memory that lacks its text."""
    if not isinstance(value, dict):
        return value == []
    inner = [part for key, part in value.items() if isinstance(part, dict | list) and key != "included"]
    has_prose = any(isinstance(part, str) and " " in part for part in value.values())
    return all(map(_is_hollow, inner)) and not has_prose and "error" not in value if inner else not value


def store_from(rows: Rows, format: str, options: ReadOptions) -> Store:
    """With every value checked. It has no fingerprint yet."""
    records, notices = check_records(rows, options)
    records, about_scopes = with_scopes_checked(rows.file, records, options)
    store = Store(
        name=rows.file,
        format=format,
        records=records,
        default_as_of=rows.default_as_of,
        exam=rows.exam,
        notices=rows.notices + notices + about_scopes,
    )
    return with_future_named(store)


def read_rows(file: File, reader: RowReader, options: ReadOptions) -> Rows:
    rows = reader.read(file, options)
    if not (encoding := file.guessed_encoding):
        return rows
    message = f"The file is not UTF-8, so it was read as {encoding}, a guess. If wrong, use `encoding`."
    return replace(rows, notices=(Notice("guessed-encoding", message), *rows.notices))


def fingerprint_of(data: Iterable[bytes], reader: RowReader, options: ReadOptions, scope: str) -> str:
    digest = hashlib.sha256((reader.name + options.model_dump_json(exclude={"dated", "in_order"})).encode())
    digest.update(scope.encode(errors="replace"))
    for block in data:
        digest.update(block)
    return digest.hexdigest()


def preview(file: File, options: ReadOptions) -> tuple[pl.DataFrame, dict[str, str]] | None:
    """The first rows under the file's own names and dotted paths, and the column that each field comes from.

    None for a format whose fields are fixed.
    """
    file = file.with_encoding(options.encoding)
    reader = reader_for(file, options)
    if reader in (tables.CSV, tables.TSV, tables.EXCEL, tables.PARQUET, tables.SQLITE):
        lenient = options.model_copy(update={"skip_bad_rows": True})
        grid = tables.with_paths(tables.store_grid(file, lenient), lenient)
        names, columns = grid.cells.columns, tables.sample_of(grid)
    elif reader in (native.JSON_LINES, native.JSON_LIST):
        records = native.first_records(file, options)
        names, columns = list(native.keys_of(records)), sample_columns(records)
    else:
        return None
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), map_fields(names, options.map)
