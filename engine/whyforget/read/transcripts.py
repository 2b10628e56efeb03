"""The messages and compactions in a transcript of Claude Code, Codex or OpenClaw."""

import io
import re
import shlex
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from whyforget.model.errors import InputError, NotAStoreError, Notice, choose_from
from whyforget.read.files import MAX_FILE_BYTES, MEGABYTE, SQLITE, File, opened, parse_json, parse_lines
from whyforget.read.rows import Object
from whyforget.read.sqlite import has_table, read_table
from whyforget.read.systems.fields import moment, opening_json

_ZSTD = b"\x28\xb5\x2f\xfd"
_EVENTS = "transcript_events", {"session_id", "seq", "event_json"}
_OPENING_LINES = 200
_LIST = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[\s*(?:\{|$)")
_CODEX_KEEPS = 80_000
"""Characters of the newest user messages, where a compaction does not list them: 20,000 tokens."""
_BOILERPLATE = re.compile(
    r"\A(?:This session is being continued from|Another language model started to solve)[^\n]*?(?::\s|\n)"
    r"|<analysis>.*?</analysis>|</?summary>"
    r"|^(?:If you need specific details from before compaction"
    r"|(?:Please c|C)ontinue the conversation from).*",
    re.DOTALL | re.MULTILINE,
)
_NOT_TYPED = re.compile(
    r"\s*(?:<(?:command-|local-command-|bash-)|\[Request interrupted|Caveat: The messages below|\[cron:"
    r"|(?:\[[^\]\n]*\] )?(?:Read HEARTBEAT\.md|Pre-compaction memory flush|A new session was started via)"
    r"|\[OpenClaw heartbeat)"
)
_INJECTED = re.compile(
    r"<(system-reminder|task-notification|ide_\w+|environment_context|relevant-memories)>.*?(?:</\1>|\Z)"
    r"|^[^\n]*(?:Conversation info|\(untrusted[^\n]*\)|⟦openclaw:ctx⟧)[^\n]*\s*```.*?```"
    r"|^[^\n]*⟦openclaw:ctx⟧[^\n]*|^System(?: \(untrusted\))?: \[[^\n]*"
    r"|^\[[^\]\n]*\d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] (?![A-Z]{4})"
    r"|\A# Context from my IDE setup:.*?## My request for Codex:",
    re.DOTALL | re.MULTILINE,
)
_ANSWER = re.compile(
    r"(?:The u|U)ser (?:has (?:answered|approved)|doesn't want to)|Your questions have been answered"
)


@dataclass(frozen=True)
class Message:
    role: str
    """`user`, `assistant`, or `answer` for what the user chose in a tool's dialogue."""
    text: str


@dataclass(frozen=True)
class RecordedSummary:
    at: datetime | None
    text: str | None
    """None if it is encrypted, or was not saved."""
    verbatim: list[str]
    """The user's messages that stay beside it."""


Turn = Message | RecordedSummary | None
"""None is a reset, after which the conversation starts afresh."""


def is_transcript(file: File) -> bool:
    if file.data.startswith(_ZSTD):
        with suppress(InputError):
            return _format_of(File(file.name, _unpacked(file.name, file.data, MEGABYTE))) is not None
    return has_table(file, *_EVENTS) or _format_of(file) is not None


def may_be_transcript(path: str | Path, encoding: str | None) -> bool:
    """Told from its opening, since a store may be too large to read whole."""
    with opened(path) as stream:
        if stream.read(len(SQLITE)).startswith((SQLITE, _ZSTD)):
            return Path(path).stat().st_size <= MAX_FILE_BYTES
        stream.seek(0)
        opening = _opening(stream)
    # A line of UTF-16 ends in the middle of a character.
    is_utf16 = opening.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    return is_utf16 or is_transcript(File(str(path), opening, encoding=encoding))


def transcript_refused(name: str) -> InputError:
    mend = f"To see what its compactions lost, run: whyforget drift {shlex.quote(name)}"
    return NotAStoreError(name, "it is a transcript, not a store of memories", mend)


def read_transcript(file: File, session: str | None = None) -> tuple[list[Turn], list[Notice]]:
    """The live branch, in order. `session` chooses among those of a database."""
    notices: list[Notice] = []
    if file.data.startswith(_ZSTD):
        file = File(file.name, _unpacked(file.name, file.data), encoding=file.encoding)
    try:
        if has_table(file, *_EVENTS):
            return list(_openclaw(_stored_session(file, session, notices))), notices
        if (turns_of := _format_of(file)) is None:
            mend = "Give the session file of Claude Code, Codex or OpenClaw"
            raise InputError(file.name, "it is not a transcript", mend)
        return list(turns_of(_entries(file, notices))), notices
    except (AttributeError, KeyError, TypeError) as error:
        problem = f"an entry is not laid out as its agent writes it ({error!r:.100})"
        raise InputError(file.name, problem, "Give the agent's own file, unedited") from None


def _opening(stream: BinaryIO) -> bytes:
    """The first lines, less those too long to parse only for a look, such as a pasted picture."""
    lines = islice(iter(lambda: stream.readline(MEGABYTE), b""), _OPENING_LINES)
    first = next(lines, b"")
    if _LIST.match(first):
        return first + stream.read(MEGABYTE)
    return b"".join(line for line in (first, *lines) if len(line) < MEGABYTE)


def _format_of(file: File) -> Callable[[list[Object]], Iterator[Turn]] | None:
    opening = File(file.name, _opening(io.BytesIO(file.utf8)))
    listed = opening_json(opening) if _LIST.match(opening.data) else None
    for entry in islice(listed or (value for _, value in parse_lines(opening)), _OPENING_LINES):
        if not isinstance(entry, dict):
            continue
        if {"type", "uuid", "parentUuid"} <= entry.keys():
            return _claude_code
        if entry.get("type") == "session_meta" and "payload" in entry:
            return _codex
        if entry.get("type") in ("message", "compaction") and entry.keys() & {"parentId", "firstKeptEntryId"}:
            return _openclaw if entry.keys() & {"message", "summary"} else None
        if entry.get("type") == "session" and entry.keys() & {"version", "cwd"} and "content" not in entry:
            return _openclaw
    return None


def _unpacked(name: str, data: bytes, most: int = MAX_FILE_BYTES + 1) -> bytes:
    import pyarrow as pa

    parts: list[bytes] = []
    try:
        stream = pa.input_stream(pa.py_buffer(data), compression="zstd")
        while len(parts) * MEGABYTE < most and (part := stream.read(MEGABYTE)):
            parts.append(part)
    except OSError:
        raise InputError(name, "its compressed data is damaged", "Copy the file again") from None
    return b"".join(parts)


def _entries(file: File, notices: list[Notice]) -> list[Object]:
    """An agent that is still writing, or was killed, leaves a torn line."""
    lines = list(enumerate(file.json(), start=1) if _LIST.match(file.utf8) else parse_lines(file))
    if torn := [number for number, entry in lines if not isinstance(entry, dict)]:
        more = f", and so were {len(torn) - 1:,} more" if torn[1:] else ""
        notices.append(Notice("torn-line", f"Line {torn[0]} is not a whole entry, and was left out{more}."))
    return [entry for _, entry in lines if isinstance(entry, dict)]


def _stored_session(file: File, session: str | None, notices: list[Notice]) -> list[Object]:
    sessions: dict[str, list[Object]] = {}
    for row in sorted(read_table(file, *_EVENTS, as_stored=True), key=lambda row: row["seq"]):
        text = row["event_json"] or _unpacked(file.name, row["event_zstd"]).decode(errors="replace")
        sessions.setdefault(row["session_id"], []).append(parse_json(text, file.name))
    if session is None:
        compacted = {
            name: max(times)
            for name, entries in sessions.items()
            if (times := [str(each.get("timestamp")) for each in entries if each.get("type") == "compaction"])
        }
        newest, *others = sorted(compacted, key=compacted.__getitem__, reverse=True) or [""]
        if others:
            message = f"This is session {newest}, the last to be compacted. `scope` chooses another, such as"
            notices.append(Notice("sessions", f"{message} {', '.join(others[:3])}."))
        return sessions.get(newest, [])
    if session not in sessions:
        raise InputError("`scope`", f"there is no session {session!r}", choose_from(session, sessions))
    return sessions[session]


def _texts(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content or () if isinstance(block.get("text"), str)]


def _typed(content: Any) -> str:
    """A user's message, less what the agent's program added to it."""
    blocks = (_INJECTED.sub("", text).strip() for text in _texts(content) if not _NOT_TYPED.match(text))
    return "\n".join(block for block in blocks if block and not _NOT_TYPED.match(block))


def _summary(entry: Object, text: str | None, verbatim: list[str]) -> RecordedSummary:
    at = moment(str(entry.get("timestamp")))
    return RecordedSummary(at, text and _BOILERPLATE.sub("", text).strip(), verbatim)


def _branch(ids: list[Any], parents: list[Any]) -> list[int]:
    """The places from the root to the last entry. Where a parent is missing, the entry before stands in."""
    places = {id: place for place, id in enumerate(ids)}
    path = [len(ids) - 1] if ids else []
    while path and path[-1] and parents[path[-1]] is not None:
        parent = places.get(parents[path[-1]], len(ids))
        path.append(parent if parent < path[-1] else path[-1] - 1)
    return path[::-1]


def _claude_code(lines: list[Object]) -> Iterator[Turn]:
    by_id: dict[str, Object] = {}
    for line in lines:
        if "uuid" in line and not line.get("isSidechain"):
            by_id.setdefault(line["uuid"], line)
    ids, entries = list(by_id), list(by_id.values())
    parents = [
        each.get("logicalParentUuid") or "" if _is_boundary(each) else each.get("parentUuid")
        for each in entries
    ]
    summaries = {each.get("parentUuid"): each for each in entries if each.get("isCompactSummary")}
    # A late progress line can hang from an old entry, so the branch ends at the last line of conversation.
    ends = (at for at, each in enumerate(entries, 1) if "message" in each or _is_boundary(each))
    end = max(ends, default=0)
    live = set(_branch(ids[:end], parents[:end]))
    rewound: set[str] = set()
    typed: dict[str, str] = {}
    for place, (id, entry) in enumerate(by_id.items()):
        content, attached = (entry.get("message") or {}).get("content"), entry.get("attachment") or {}
        is_user = entry.get("type") == "user" and not (entry.get("isMeta") or entry.get("isCompactSummary"))
        text = _typed(content) if is_user and _is_human(entry) else ""
        # Parallel tool calls fork too, but only a rewind leaves a prompt or a compaction behind.
        if place not in live and (text or _is_boundary(entry) or parents[place] in rewound):
            rewound.add(id)
            continue
        if attached.get("type") == "queued_command" and _is_human(attached):
            text = _typed(attached.get("prompt"))
        typed[id] = text
        if text:
            yield Message("user", text)
        elif entry.get("type") == "assistant":
            yield Message("assistant", "\n".join(_texts(content)))
        elif is_user and isinstance(content, list):
            results = (text for block in content for text in _texts(block.get("content")))
            yield from (Message("answer", text) for text in results if _ANSWER.match(text))
        elif _is_boundary(entry):
            summary = "\n".join(_texts(summaries[id]["message"]["content"])) if id in summaries else None
            yield _summary(entry, summary, _preserved(entry.get("compactMetadata") or {}, typed))


def _is_boundary(entry: Object) -> bool:
    return entry.get("subtype") == "compact_boundary"


def _is_human(entry: Object) -> bool:
    return bool((entry.get("origin") or {}).get("kind", "human") == "human")


def _preserved(metadata: Object, typed: dict[str, str]) -> list[str]:
    ids, segment = list(typed), metadata.get("preservedSegment") or {}
    kept = (metadata.get("preservedMessages") or {}).get("uuids")
    if kept is None and {segment.get("headUuid"), segment.get("tailUuid")} <= typed.keys():
        kept = ids[ids.index(segment["headUuid"]) : ids.index(segment["tailUuid"]) + 1]
    return [typed[id] for id in kept or () if id in typed]


def _codex(entries: list[Object]) -> Iterator[Turn]:
    turns: list[Turn] = []
    prompts: list[int] = []
    payloads = [each.get("payload") or {} for each in entries]
    paginated = not any(payload.get("type") == "user_message" for payload in payloads)
    for entry, payload in zip(entries, payloads, strict=True):
        kind, item = payload.get("type"), payload.get("item") or {}
        is_paged_prompt = paginated and kind == "item_completed" and item["type"] == "UserMessage"
        if kind == "user_message" or is_paged_prompt:
            prompts.append(len(turns))
            turns.append(Message("user", _typed(payload.get("message") or item.get("content"))))
        elif payload.get("role") == "assistant":
            turns.append(Message("assistant", "\n".join(_texts(payload.get("content")))))
        elif kind == "thread_rolled_back" and prompts and (undone := payload.get("num_turns")):
            del turns[prompts[-undone:][0] :], prompts[-undone:]
        elif entry.get("type") == "compacted":
            history, text = payload.get("replacement_history"), payload.get("message") or ""
            if history is None:
                said = (turn.text for turn in turns if isinstance(turn, Message) and turn.role == "user")
                kept = ["\n\n".join(said)[-_CODEX_KEEPS:]]
            else:
                kept = [_typed(each.get("content")) for each in history if each.get("role") == "user"]
            hidden = history is None or any(each.get("encrypted_content") for each in history)
            turns.append(_summary(entry, None if hidden and not text else text, kept))
    yield from turns


def _openclaw(lines: list[Object]) -> Iterator[Turn]:
    entries = [each for each in lines if each.get("type") != "session"]
    parents = [each.get("targetId" if each.get("type") == "leaf" else "parentId", "") for each in entries]
    typed: dict[Any, str] = {}
    for place in _branch([each.get("id") for each in entries], parents):
        entry = entries[place]
        id, kind = entry.get("id", place), entry.get("type")
        message = entry["message"] if kind == "message" else {}
        relayed = (message.get("provenance") or {}).get("kind") in ("inter_session", "internal_system")
        typed[id] = _typed(message.get("content")) if message.get("role") == "user" and not relayed else ""
        if typed[id]:
            yield Message("user", typed[id])
        elif message.get("role") == "assistant":
            yield Message("assistant", "\n".join(_texts(message.get("content"))))
        elif kind == "reset":
            yield None
        elif kind == "compaction":
            first = entry.get("firstKeptEntryId")
            kept = list(typed.values())[list(typed).index(first) :] if first in typed else []
            yield _summary(entry, entry.get("summary") or None, kept)
