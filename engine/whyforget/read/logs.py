"""The one reader of logs: any log as a table, and what each of its columns holds."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, Literal

import polars as pl

from whyforget.model.errors import InputError, UnusableLogError
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.record import IDENTITY, RECORD
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.read import files
from whyforget.read.columns import (
    Names,
    all_names,
    find_columns,
    first_named,
    header_key,
    log_names,
    value_named,
)
from whyforget.read.files import File, json_or, parse_json, parse_lines
from whyforget.read.grid import read_grid
from whyforget.read.identity import UUID
from whyforget.read.rows import Object, Rows, as_text, dump_json, numbered
from whyforget.read.traces import (
    ENTRIES_TRIED,
    SPAN_COLUMNS,
    Matcher,
    TracedSearch,
    is_trace,
    own_id,
    searches_in,
)
from whyforget.read.values import NO_VALUE, Spelling, id_lists, read_times, trimmed, unreadable

MEND = "Give each row a time or a question, its memory_ids and, with several users, a scope column"
IS_UUID = pl.col("id").str.contains(f"(?i)^{UUID.pattern}$")
# A log that was cut from a longer one may open in the middle of a line.
_OPENS_AS_JSON = re.compile(rb'\s*(\{|\[\s*[{\]])|[^\n]*\n\{"[^"\n]*":')
# A list, or an object laid out over several lines. With a fault, that is broken rather than torn.
_OPENS_AS_A_DOCUMENT = re.compile(rb"\s*(?![^\n]*\}\s*\n)(\[\s*\{|\{[^\n]*\n[ \t]+\S)")
_FIRST_KEY = re.compile(rb'(?m)^\{ ?"[^"\n]*":')


@dataclass(frozen=True)
class Log:
    file: File
    options: ReadOptions
    rows: Rows
    columns: dict[str, str]
    """From a field of `log_names` to its column. The memory ids are under `one_id` or `ids`, never both."""
    traced: Sequence[TracedSearch] = ()
    """A trace's searches, one for each row, until their hits are matched to a store."""

    def matched(self, store: Store, top: int | None) -> "Log":
        """With the ids and users of the memories that a trace's first `top` hits mean."""
        if not self.traced:
            return self
        matcher = Matcher(store, [hit for search in self.traced for hit in search.hits[:top]])
        found = [
            dict.fromkeys(one for hit in search.hits[:top] for one in matcher.memories(hit, search.user))
            for search in self.traced
        ]
        scopes, ids = ([dump_json([memory[part] for memory in each]) for each in found] for part in (0, 1))
        rows = self.rows.with_columns(memory_scopes=pl.Series(scopes), memory_ids=pl.Series(ids))
        # One hit may be several memories, and all that are left count.
        options = self.options.model_copy(update={"top": max(1, *map(len, found))})
        return Log(self.file, options, rows, self.columns | {"scopes": "memory_scopes"})

    def goes_by_ids(self, store: Store | None) -> bool:
        """False if some hit's text or lines must be looked for in the whole store."""
        ids = {hit.id for search in self.traced for hit in search.hits if hit.text or hit.lines}
        return not ids or (None not in ids and (store is None or ids <= set(store.records["id"])))

    @property
    def is_empty(self) -> bool:
        return not (len(self.rows.cells) or self.rows.skipped)

    @property
    def ids_field(self) -> str | None:
        return next((field for field in ("one_id", "ids") if field in self.columns), None)

    def gives(self, store: Store | None) -> Literal["uses", "questions", "messages"]:
        """`questions` have memory ids but no times. `messages` have no memory ids.

        With no store to try them on, a column that may hold memory ids is taken to.
        """
        if self.is_empty or not self.columns.keys() & {"question", "content"}:
            return "uses"
        if self.ids_field is None or self._numbers_its_own_rows(store):
            return "messages"
        return "questions" if "at" not in self.columns and "question" in self.columns else "uses"

    def _numbers_its_own_rows(self, store: Store | None) -> bool:
        """A column that is only called `id` may number the messages, and name no memory."""
        if header_key(self.columns.get("one_id", "")) not in ("id", "uuid"):
            return False
        if "role" in self.columns or store is None:
            return "role" in self.columns
        return not self.text("one_id").is_in(store.records["id"].implode()).any()

    def fingerprint_with(self, store: Store) -> str:
        digest = hashlib.sha256(f"{store.fingerprint}\0{self.options.model_dump_json()}".encode())
        digest.update(self.file.data)
        return digest.hexdigest()

    def text(self, field: str) -> pl.Series:
        """Null throughout if the log has no such column."""
        if column := self.columns.get(field):
            return trimmed(self.rows.cells[column])
        return pl.repeat(None, len(self.rows.cells), dtype=pl.String, eager=True)

    def times(self) -> pl.Series:
        """Null where there is none that can be read."""
        spelling = Spelling(self.options, self.columns.get("at", ""), self.rows.place)
        return read_times(self.text("at"), spelling)

    def lists(self, field: str) -> pl.Series:
        """An empty cell is a search that found nothing."""
        cells = self.text(field)
        lists = id_lists(cells.set(cells.str.contains(NO_VALUE).fill_null(True), "[]"))
        lists = lists.list.eval(pl.element().str.strip_chars())
        if len(bad := lists.list.contains("").fill_null(True).arg_true()):
            raise unreadable("ids", cells[bad[0]], self.columns[field], self.rows.place(bad[0]))
        return lists

    def found(self) -> pl.Series:
        """Each row's list of memory ids. It is null where a row should have one id, and has none."""
        if self.ids_field != "one_id":
            return self.lists("ids")
        one = self.text("one_id")
        return pl.select(pl.when(one.is_not_null()).then(pl.concat_list(one))).to_series()

    def each_id(self, ids: pl.Series, scopes: str | None = "scopes") -> pl.DataFrame:
        """Each `id` in these lists, with its row's `index`, and its `scope`: its own, else its row's."""
        rows = pl.DataFrame({"id": ids, "scope": self.text("scope")}).with_row_index("index")
        named = rows.explode("id").drop_nulls("id")
        if scopes is None or scopes not in self.columns:
            return named
        own = pl.Series([cell and _scopes(cell) for cell in self.text(scopes)], dtype=pl.List(pl.String))
        own = own.gather(named["index"])
        scope = pl.lit(own).list.get(pl.int_range(pl.len()).over("index"), null_on_oob=True)
        return named.with_columns(scope=pl.when(own.is_null()).then("scope").otherwise(scope))

    def memories_named(self) -> pl.DataFrame:
        """Each `id` that the log may name, with its `scope`, or null if it may be anyone's."""
        each = (self.each_id(ids)[IDENTITY] for ids in (self.found(), self.lists("fetched")))
        named = pl.concat([RECORD.to_frame()[IDENTITY], *each])
        return named.with_columns(pl.when(~IS_UUID & (not self.traced)).then("scope")).unique()


def _scopes(cell: str) -> list[str | None]:
    """None for a hit whose user is not named."""
    listed = found if isinstance(found := json_or(cell), list) else []
    return [None if scope is None else str(scope).strip() or None for scope in listed]


def log_options(options: ReadOptions) -> ReadOptions:
    """Those of a store's options that hold for its log and its exam too."""
    shared = options.model_dump(include={"date_order", "decimal", "skip_bad_rows", "top"})
    return ReadOptions(**shared, map={"scope": user} if (user := options.map.get("scope")) else {})


@contextmanager
def opening_a_log() -> Iterator[None]:
    mend = "A log is read whole, even with a cluster: keep its latest weeks, or some of its users"
    try:
        with files.read_whole(mend):
            yield
    except InputError as error:
        if isinstance(error.__context__, FileNotFoundError):
            raise UnusableLogError(error.place, error.problem, error.mend) from None
        raise


def read_log(path: str | Path | Upload, options: ReadOptions, encoding: str | None = None) -> Log:
    """`options` are those of the log's store, and `encoding` is the log's own."""
    with opening_a_log():
        file = File.read(path, encoding)
    options = log_options(options)
    names = log_names(options.map)
    rows, traced = _table(file, options, names)
    columns = find_columns(rows.cells.columns, names)
    # Beside a list of memories, a column such as `id` numbers the searches.
    vague, is_asked = columns.pop("vague_id", None), columns.keys() & {"question", "content"}
    if vague and not ((ids := columns.get("ids")) and (is_asked or header_key(ids).endswith("ids"))):
        columns.setdefault("one_id", vague)
    if "one_id" in columns:
        columns.pop("ids", None)
    return Log(file, options, rows, columns, traced if "ids" in columns else ())


def _table(file: File, options: ReadOptions, names: Names) -> tuple[Rows, list[TracedSearch]]:
    """The log's rows and, if it is a trace, its searches. Of JSON, only the keys among `names` are read."""
    if not file.data.strip():
        return Rows(file.name, pl.DataFrame(), str), []
    if re.match(rb'\0*\{"', file.data):  # a crash leaves zeros for what was not written
        file = replace(file, data=file.data.replace(b"\0", b""))
    if not _OPENS_AS_JSON.match(file.utf8):
        rows = read_grid(file, options, [*all_names(names), *SPAN_COLUMNS])
        is_traced = is_trace(rows.cells.head(ENTRIES_TRIED).to_dicts())
        return _of_trace(rows, rows.cells.to_dicts(), options) if is_traced else (rows, [])
    known = set(map(header_key, all_names(names)))
    rows, entries = _json_entries(file, known)
    if is_trace(entries):
        return _of_trace(rows, entries, options)
    for index, entry in enumerate(entries):
        if not isinstance(entry, dict):
            raise InputError(rows.place(index), "this is not a JSON object", MEND)
    if any("messages" in entry for entry in entries):
        turns = [(index, turn) for index, entry in enumerate(entries) for turn in _turns(entry, names)]
        rows, entries = rows.at([index for index, _ in turns]), [turn for _, turn in turns]
    keys = [key for key in dict.fromkeys(chain.from_iterable(entries)) if header_key(key) in known]
    columns = (pl.Series(key, [as_text(entry.get(key)) for entry in entries], pl.String) for key in keys)
    return rows.with_columns(*columns), []


def _of_trace(rows: Rows, entries: list[Any], options: ReadOptions) -> tuple[Rows, list[TracedSearch]]:
    """A row for each search. A trace that recorded no hits is a log of questions."""
    searches = searches_in(rows.file, entries, options.map.get("scope"))
    cells = {
        "time": [search.at for search in searches],
        "scope": [search.user for search in searches],
        "question": [search.question for search in searches],
        "memory_ids": [dump_json(list(map(own_id, each.hits))) if each.hits else None for each in searches],
    }
    rows = replace(rows.at([search.index for search in searches]), cells=_blank(len(searches)))
    return rows.with_columns(*(pl.Series(key, each) for key, each in cells.items() if any(each))), searches


def _blank(rows: int) -> pl.DataFrame:
    """A frame needs a column to have rows."""
    return pl.DataFrame({"#": [None] * rows})


def _turns(entry: Object, names: Names) -> list[Object]:
    """A conversation's messages, each with the conversation's user and time unless it has its own."""
    names_memories = first_named(entry, (*names["ids"], *names["one_id"]))
    if names_memories or not isinstance(turns := entry.get("messages"), list):
        return [entry]
    return [
        {name: turn.get(name) for name in names["turn"]}
        | {"role": value_named(turn, (*names["role"], "type")) or "user"}
        | {"content": value_named(turn, (*names["content"], *names["question"]))}
        | {
            each[0]: value
            for each in (names["scope"], ["time", *names["at"]])
            if (value := value_named(turn, each) or value_named(entry, each)) is not None
        }
        for turn in turns
        if isinstance(turn, dict)
    ]


def _json_entries(file: File, known: Collection[str]) -> tuple[Rows, list[Any]]:
    """A row for each entry, as yet with no cells, and the entries."""
    try:
        entries = file.json()
    except InputError:
        if not _OPENS_AS_A_DOCUMENT.match(file.utf8):
            rows, entries = _json_lines(file)
            # A lone line that closes all that it opens is broken, not cut short.
            is_lone = not entries and len(file.utf8.strip().splitlines()) == 1
            if is_lone and file.utf8.count(b"{") == file.utf8.count(b"}") > 1:
                raise
            return rows, entries
        # OpenTelemetry's console exporter prints one indented object after another.
        pieces = re.split(r"(?<=[\r\n]\})(?=\s*\{)", file.text)
        lines = accumulate((piece.count("\n") for piece in pieces), initial=1)
        entries = [parse_json(piece, file.name, line) for piece, line in zip(pieces, lines, strict=False)]
    if isinstance(entries, dict):
        lists = [part for part in entries.values() if isinstance(part, list) and part]
        fields = [part for key, part in entries.items() if header_key(key) in known]
        is_entry = len(fields) > 1 and any(isinstance(part, list) for part in fields)
        wraps = len(lists) == 1 and isinstance(lists[0][0], dict) and not is_entry
        wraps = wraps and not ("messages" in entries and fields) and not is_trace([entries])
        entries = lists[0] if wraps else [entries]
    return Rows(file.name, _blank(len(entries)), lambda index: f"record {index + 1}"), entries


def _json_lines(file: File) -> tuple[Rows, list[Any]]:
    """A full disk or a kill leaves part of a line, and the next record may be glued to it."""
    values = dict(parse_lines(file))
    torn = [number for number, value in values.items() if isinstance(value, InputError)]
    records = [(number, value) for number, value in values.items() if not isinstance(value, InputError)]
    if torn:
        lines = file.utf8.split(b"\n") if b"\n" in file.utf8 else file.utf8.split(b"\r")
        # A record opens as a line does, which tells it from an object inside another.
        opening = b"|".join(map(re.escape, {b'{"time":', *_FIRST_KEY.findall(file.utf8)}))
        seam = re.compile(rb'(?=%s)|(?<=\})(?=\{")' % opening)
        pieces = ((number, piece.decode()) for number in torn for piece in seam.split(lines[number - 1]))
        whole = ((number, json_or(piece)) for number, piece in pieces if piece.startswith("{"))
        records = sorted([*records, *(each for each in whole if each[1] is not None)], key=lambda it: it[0])
    rows = Rows(file.name, _blank(len(records)), numbered("line", [each[0] for each in records]))
    if torn:
        message = f"The log has {count(len(torn), 'torn or glued line')}, starting with line {torn[0]}."
        rows = rows.noting("torn-log", f"{message} Whole records there were read, and the rest was skipped.")
    return rows, [record for _, record in records]
