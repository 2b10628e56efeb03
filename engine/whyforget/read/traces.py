"""The searches in other tools' logs: OpenTelemetry, OpenInference, Langfuse and OpenClaw.

Their hits are matched to memories by id, else by exact text, else by file and lines.
"""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import Any
from unicodedata import normalize

import polars as pl

from whyforget.model import record
from whyforget.model.errors import UnusableLogError
from whyforget.model.record import Identity
from whyforget.model.store import Store
from whyforget.read.columns import HIT_ID, value_named
from whyforget.read.json_shapes import json_in
from whyforget.read.rows import Object

ENTRIES_TRIED = 20
_START = ("startTimeUnixNano", "start_time", "startTime", "Start Time")
_TRACE = ("context.trace_id", "trace_id", "traceId")
_SPAN = ("context.span_id", "span_id", "spanId", "id")
_PARENT = ("parent_id", "parentSpanId", "parent_span_id", "parentObservationId", "parent_observation_id")
_USER = ("user.id", "enduser.id", "langfuse.user.id", "userId", "user_id", "metadata.user_id")
_KIND = ("gen_ai.operation.name", "openinference.span.kind", "span_kind", "type")
_QUERY = ("gen_ai.retrieval.query.text", "gen_ai.memory.query.text", "input.value", "input")
_HITS = ("gen_ai.retrieval.documents", "gen_ai.memory.records", "retrieval.documents", "output")
SPAN_COLUMNS = (*_START, *_TRACE, *_PARENT, *_KIND)
_HOLDERS = ("resourceSpans", "resource_spans", "scopeSpans", "scope_spans", "spans", "observations", "data")
_OPENCLAW = ("memory.recall.", "memory.dream.", "memory.promotion.")
_RECALLS = ("memory.recall.recorded", "memory.recall.skipped")
_LANGFUSE_TYPES = ("RETRIEVER", "SPAN", "GENERATION", "EVENT", "AGENT", "TOOL", "CHAIN", "EMBEDDING")
_NUMBERED = re.compile(r"retrieval\.documents\.(\d+)\.(.+)")
_WRAPPER = re.compile(r"^(document|node|kwargs|value)\.")
_TEXT = ("content", "page_content", "text", "memory", "snippet")


@dataclass(frozen=True)
class TracedHit:
    id: str | None = None
    text: str | None = None
    path: str | None = None
    lines: tuple[int, int] | None = None


@dataclass(frozen=True)
class TracedSearch:
    index: int
    """Of its entry in the log."""
    at: str | None
    user: str | None
    question: str | None
    hits: list[TracedHit]


def is_trace(entries: Sequence[Any]) -> bool:
    """Whether a log's first entries are spans, Langfuse's traces or OpenClaw's events."""
    return any(
        _is_span(each) or "bookmarked" in each or str(each.get("type")).startswith(_OPENCLAW)
        for entry in entries[:ENTRIES_TRIED]
        for each in _within(entry)
    )


def _is_span(entry: Object) -> bool:
    if not any(key in entry for key in _START):
        return False
    is_an_observation = entry.get("type") in _LANGFUSE_TYPES
    return is_an_observation or any(key.startswith(("attributes", "span_kind", "spanId")) for key in entry)


def _within(entry: Any) -> Iterator[Object]:
    """An entry and all that it wraps, such as a trace and its observations."""
    if isinstance(entry, list):
        for each in entry:
            yield from _within(each)
    elif isinstance(entry, dict):
        yield entry
        for key in (*_HOLDERS, "trace"):
            yield from _within(entry.get(key))


def searches_in(name: str, entries: Sequence[Any], user: str | None) -> list[TracedSearch]:
    """`user` is an attribute that names the user, before the usual ones."""
    found = [(n, each) for n, entry in enumerate(entries) for each in _within(entry)]
    searches = [*_recalls(found), *_retrievals(found, (user, *_USER) if user else _USER)]
    if not searches:
        mend = "Export the spans or observations of the agent's memory searches, with their input and output"
        raise UnusableLogError(name, "the trace has no retrieval", mend)
    return searches


def _recalls(found: list[tuple[int, Object]]) -> Iterator[TracedSearch]:
    """OpenClaw splits one search's hits between two events, by the kind of file that they are in."""
    events = defaultdict(list)
    for number, event in found:
        if event.get("type") in _RECALLS:
            events[_first(event, ["timestamp"]), _first(event, ["query"])].append((number, event))
    for (at, question), parts in events.items():
        results = [result for _, event in parts for result in _listed(event.get("results"))]
        if len(parts) > 1:
            with suppress(TypeError, KeyError):
                results = sorted(results, key=lambda result: -result["score"])
        yield TracedSearch(parts[0][0], at, None, question, list(map(_hit, results)))


def _retrievals(found: list[tuple[int, Object]], user_keys: Sequence[str]) -> Iterator[TracedSearch]:
    # By trace and span, so a span that was exported twice counts once.
    spans: dict[tuple[str | None, object], tuple[int, Object]] = {}
    users: dict[str | None, set[str]] = defaultdict(set)
    for index, (number, entry) in enumerate(found):
        span = _flat(entry)
        trace, id = _first(span, _TRACE), _first(span, _SPAN)
        if is_span := _is_span(entry):
            spans[trace, id or index] = number, span
        if (user := _first(span, user_keys)) and (whole := trace or (None if is_span else id)):
            users[whole].add(user)
    for (trace, _), (number, span) in spans.items():
        if not _is_retrieval(span):
            continue
        above: dict[str, Object] = {}
        parent = _first(span, _PARENT)
        while parent and parent not in above and (trace, parent) in spans:
            above[parent] = spans[trace, parent][1]
            parent = _first(above[parent], _PARENT)
        # A retriever that wraps others reports what the agent got.
        if any(_is_retrieval(each) and _hits(each) for each in above.values()):
            continue
        named = [_first(each, user_keys) for each in (span, *above.values())]
        user = next(filter(None, [*named, *(users[trace] if len(users[trace]) == 1 else ())]), None)
        yield TracedSearch(number, _start(span), user, _question(span), _hits(span))


def _is_retrieval(span: Object) -> bool:
    return any(str(span.get(key)).lower() in ("retriever", "retrieval", "search_memory") for key in _KIND)


def _flat(entry: Object) -> Object:
    """Fields and attributes under their dotted names, however the export nests them."""
    flat: Object = {}

    def add(name: str, value: Any) -> None:
        flat[name] = value
        # A table holds an object as text.
        if isinstance(inner := json_in(value) if name in ("user", "metadata") else value, dict):
            for key, each in inner.items():
                add(f"{name}.{key}", each)

    attributes = json_in(entry.get("attributes"))
    if isinstance(attributes, list):
        attributes = _untyped({"values": attributes}, "kvlistValue")
    for key, value in (entry | (attributes if isinstance(attributes, dict) else {})).items():
        if key != "attributes":
            add(str(key).removeprefix("attributes."), value)
    return flat


def _untyped(value: Any, kind: str = "") -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(value, dict):
        return value
    if not kind:
        return next((_untyped(inner, key) for key, inner in value.items()), None)
    values = [each for each in _listed(value.get("values")) if isinstance(each, dict)]
    if kind.startswith("array"):
        return list(map(_untyped, values))
    return {str(pair.get("key")): _untyped(pair.get("value")) for pair in values}


def _first(span: Object, keys: Sequence[str]) -> str | None:
    return _text(*map(span.get, keys))


def _text(*values: Any) -> str | None:
    texts = (str(value).strip() for value in values if isinstance(value, str | int | float))
    return next(filter(None, texts), None)


def _start(span: Object) -> str | None:
    if (start := _first(span, _START)) and re.fullmatch(r"[0-9]{18,19}", start):
        return (datetime.fromtimestamp(0, UTC) + timedelta(microseconds=int(start) // 1000)).isoformat()
    return start


def _question(span: Object) -> str | None:
    given = next((span[key] for key in _QUERY if span.get(key)), None)
    asked = json_in(given)
    if isinstance(asked, dict):  # a function's arguments
        named = _flat(asked)
        keys = ("query", "question", "query_str", "input", "text", "kwargs.query", "kwargs.question")
        return _first(named, keys) or _text(*_listed(named.get("args")))
    return _text(given)


def _hits(span: Object) -> list[TracedHit]:
    numbered: dict[int, Object] = defaultdict(dict)
    for key, value in span.items():
        if (found := _NUMBERED.fullmatch(key)) and value not in (None, ""):
            numbered[int(found[1])][found[2]] = value
    listed = next((span[key] for key in _HITS if span.get(key)), None)
    if listed is span.get("output") and span.get("type") != "RETRIEVER":
        listed = None
    return list(map(_hit, [numbered[n] for n in sorted(numbered)] or _listed(listed)))


def _listed(value: Any) -> list[Any]:
    value = json_in(value)
    if isinstance(value, dict):
        inner = value_named(value, ("results", "documents", "memories", "hits", "matches", "nodes"))
        return [value] if inner is None else _listed(inner)
    return value if isinstance(value, list) else [value] if value else []


def _hit(document: Any) -> TracedHit:
    document = json_in(document)
    if isinstance(document, list) and document:  # a document and its score
        document = document[0]
    if not isinstance(document, dict):
        return TracedHit(_text(document), _text(document))
    fields = {_WRAPPER.sub("", key): each for key, each in _flat(document).items()}
    start, end = fields.get("startLine"), fields.get("endLine")
    lines = (start, end) if isinstance(start, int) and isinstance(end, int) else None
    return TracedHit(_first(fields, HIT_ID), _first(fields, _TEXT), _first(fields, ["path"]), lines)


UNMATCHED = "(no one memory)"
"""Stands for a hit's id, so that it keeps its rank and no notice quotes its text."""


class Matcher:
    def __init__(self, store: Store, hits: list[TracedHit]) -> None:
        scopes = {normalize("NFC", scope): scope for scope in store.scopes}
        self._scopes_of = cache(partial(_scopes_of, scopes))
        self._by_id: dict[str | None, list[Identity]] = defaultdict(list)
        self._by_text: dict[str | None, list[Identity]] = defaultdict(list)
        self._by_file: dict[str, list[tuple[str, int, int, Identity]]] = defaultdict(list)
        # Of a user's memories with one text, the oldest that stands is the one that was there to find.
        ended = pl.coalesce("retired_as", "superseded_by").is_not_null()
        records = store.records.sort(ended, "created_at", "id", nulls_last=True)
        texts = pl.col("content").str.strip_chars().str.normalize("NFC")
        for scope, id, text in records.select("scope", "id", texts).iter_rows():
            self._by_id[id].append((scope, id))
            self._by_text[text].append((scope, id))
        if any(hit.lines for hit in hits):
            for scope, id, size, metadata in records["scope", "id", "size_lines", "metadata"].iter_rows():
                if place := _place(json.loads(metadata or "{}"), size or 1):
                    self._by_file[posixpath.basename(place[0])].append((*place, (scope, id)))

    def memories(self, hit: TracedHit, user: str | None) -> list[tuple[str | None, str]]:
        """A range of lines may hold several. What several users hold is nobody's, unless `user` tells."""
        scopes = self._scopes_of(user)
        by_id, by_text, by_lines = (
            [memory for memory in found if memory[0] in scopes]
            for found in (
                self._by_id.get(hit.id, []),
                self._by_text.get(hit.text and normalize("NFC", hit.text), []),
                self._in_lines(hit),
            )
        )
        for found, most in ((by_id, 1), (by_text, 1), (by_lines, None)):
            if len({scope for scope, _ in found}) == 1:
                return list(found[:most])
        return [(user, UNMATCHED if by_id else own_id(hit))]

    def _in_lines(self, hit: TracedHit) -> list[Identity]:
        if not (hit.path and hit.lines):
            return []
        path, (first, last) = posixpath.normpath(hit.path.replace("\\", "/")), hit.lines
        named = self._by_file.get(posixpath.basename(path), [])
        # The store's paths start at the folder that was opened, which may lie above or below the log's.
        files = {file for file, *_ in named if f"/{path}".endswith(f"/{file}") or file.endswith(f"/{path}")}
        files = {path} if path in files else files
        if len(files) != 1:
            return []
        there = sorted((start, end, memory) for file, start, end, memory in named if file in files)
        same = [memory for start, end, memory in there if (start, end) == hit.lines]
        return same or [memory for start, end, memory in there if start <= last and first <= end]


def _scopes_of(scopes: dict[str, str], user: str | None) -> set[str]:
    """A user's own scope, else the namespaces that have the user's id as a level."""
    if user is None or list(scopes) == [""]:
        return set(scopes.values())
    if (name := normalize("NFC", user)) in scopes:
        return {scopes[name]}
    return {scope for each, scope in scopes.items() if f".{name}." in f".{each}."}


def own_id(hit: TracedHit) -> str:
    """A bare string may be a text, so it is taken for an id only if it is one word."""
    return hit.id if hit.id and (hit.id != hit.text or len(hit.id.split()) == 1) else UNMATCHED


def _place(metadata: object, size: int) -> tuple[str, int, int] | None:
    """A note's file and lines, or those that OpenClaw's recall store gives."""
    match metadata:
        case {"path": str(path), "startLine": int(start), "endLine": int(end)}:
            return path, start, end
        case {record.KEY: {"file": str(path), "line": int(start)}}:
            return path, start, start + size - 1
    return None
