"""Which memories a trace's hit means: by id, else by exact text, else by file and lines."""

import json
import posixpath
from collections import defaultdict
from unicodedata import normalize

import polars as pl

from whyforget.model.record import KEY, Identity
from whyforget.model.store import Store
from whyforget.read.traces import Hit

UNMATCHED = "(no one memory)"
"""Stands for a hit's id, so that it keeps its rank and no notice quotes its text."""


class Matcher:
    def __init__(self, store: Store, hits: list[Hit]) -> None:
        self._scopes = {normalize("NFC", scope): scope for scope in store.scopes}
        self._of_user: dict[str | None, set[str]] = {}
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
            for scope, id, size, metadata in records.select(
                "scope", "id", "size_lines", "metadata"
            ).iter_rows():
                if place := _place(json.loads(metadata or "{}"), size or 1):
                    self._by_file[posixpath.basename(place[0])].append((*place, (scope, id)))

    def memories(self, hit: Hit, user: str | None) -> list[tuple[str | None, str]]:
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

    def _scopes_of(self, user: str | None) -> set[str]:
        """A user's own scope, else the namespaces that have the user's id as a level."""
        if user not in self._of_user:
            name, scopes = normalize("NFC", user or ""), self._scopes
            if user is None or list(scopes) == [""]:
                names = list(scopes)
            else:
                names = [name] if name in scopes else [each for each in scopes if f".{name}." in f".{each}."]
            self._of_user[user] = {scopes[each] for each in names}
        return self._of_user[user]

    def _in_lines(self, hit: Hit) -> list[Identity]:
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


def own_id(hit: Hit) -> str:
    """A bare string may be a text, so it is taken for an id only if it is one word."""
    return hit.id if hit.id and (hit.id != hit.text or len(hit.id.split()) == 1) else UNMATCHED


def _place(metadata: object, size: int) -> tuple[str, int, int] | None:
    """A note's file and lines, or those that OpenClaw's recall store gives."""
    match metadata:
        case {"path": str(path), "startLine": int(start), "endLine": int(end)}:
            return path, start, end
        case dict():
            match metadata.get(KEY):
                case {"file": str(path), "line": int(start)}:
                    return path, start, start + size - 1
    return None
