"""The names that columns go by in stores, logs and exams, and which column holds which field."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from whyforget.model.errors import InputError, NotAStoreError, Notice, choose_from
from whyforget.model.record import RECORD
from whyforget.model.text import shorten


def normalise_header(name: str) -> str:
    """ "User ID", "userId" and "user-id" all become "user_id"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W_]+", "_", words).strip("_").lower()


def header_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name).lower()


# In every list, the likeliest name comes first.
_USER = "user_id user username owner customer_id"
_ASKED = "question query prompt question_text"
USUAL_NAMES = {
    "content": "memory text memory_text fact page_content observation statement body",
    "scope": f"{_USER} agent_id namespace",
    "id": "memory_id uuid",
    "type": "memory_type kind",
    "topic": "category",
    "created_at": "created creation_date date_created created_on create_time timestamp datetime date time",
    "confirmed_at": "updated_at updated last_updated modified_at modified last_modified",
    "access_count": "use_count uses recall_count hit_count hits",
    "last_used_at": "last_used last_accessed_at last_accessed",
    "pinned": "is_pinned",
    "derived_from": "source_ids source_memory_ids source_fact_ids",
    "expires_at": "expires expiry expiration_date",
}
_NAMES = {field: (field, *USUAL_NAMES.get(field, "").split()) for field in RECORD}
KNOWN = frozenset(name for names in _NAMES.values() for name in names)
# Beside a search, an agent is who searched, so it is the last resort.
_WHOSE = f"scope {_USER} namespace group_id agent_id"
_LOG_NAMES = {
    "scope": _WHOSE,
    "at": "used_at accessed_at retrieved_at recalled_at timestamp datetime time at ts date when created_at",
    "question": f"{_ASKED} input message q text",
    "request": "question_id query_id request_id trace_id",
    "one_id": "memory_id mem_id memory_key record_id",
    "ids": "memory_ids retrieved_ids recalled_ids ids retrieved recalled memories retrieved_memories"
    " context_ids hits results evidence needs",
    "vague_id": "id memory key uuid",
    # A chat's.
    "content": "content",
    "role": "role sender",
    "turn": "message_id id",
    # As `watch` writes them. The scopes name the user of each id, when a search's hits have several.
    "scopes": "memory_scopes",
    "hidden": "hidden_ids",
    "hidden_scopes": "hidden_scopes",
    "fetched": "fetched_ids",
}
HIT_ID = ("memory_id", "mem_id", "record_id", "id", "id_", "key", "uuid")
"""Of a hit that is logged as an object."""
SEARCH_KEYS = ("question", "query", "questiontext", "q")
"""By `header_key`, the names that mean a search, as opposed to a chat's message."""
_EXAM_NAMES = {
    "id": "id question_id qid name",
    "scope": _WHOSE,
    "text": f"text {_ASKED}",
    "needs": "needs need evidence evidence_ids requires memory_ids memory_id",
    "forbids": "forbids forbid forbidden",
    "critical": "critical is_critical",
    "contains": "contains must_keep",
    "topics": "topics topic",
    "types": "types type",
}
Names = dict[str, list[str]]
"""From a field to the names that its column may have."""
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{5}")
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2}")


def log_names(chosen: Mapping[str, str]) -> Names:
    return _with_chosen_user(_LOG_NAMES, chosen)


def exam_names(chosen: Mapping[str, str]) -> Names:
    return _with_chosen_user(_EXAM_NAMES, chosen)


def _with_chosen_user(table: Mapping[str, str], chosen: Mapping[str, str]) -> Names:
    """The column that `map` names for a store's user names the user in its log and its exam too."""
    names = {field: words.split() for field, words in table.items()}
    if column := chosen.get("scope"):
        # Of a path such as metadata.client, a log or an exam may have only the end.
        firsts = {header_key(each[0]) for each in names.values()}
        names["scope"][1:1] = [n for n in (column, column.rpartition(".")[2]) if header_key(n) not in firsts]
    return names


def all_names(names: Names) -> list[str]:
    return [name for each in names.values() for name in each]


def by_key(columns: Iterable[str]) -> dict[str, str]:
    """From `header_key` to the first column that has it."""
    return {header_key(column): column for column in reversed(list(columns))}


def first_named(columns: Iterable[str], names: Iterable[str]) -> str | None:
    keyed = by_key(columns)
    return next((keyed[key] for key in map(header_key, names) if key in keyed), None)


def find_columns(columns: Collection[str], names: Names) -> dict[str, str]:
    """From field to column, in a log or an exam. The user's column holds nothing else."""
    user = first_named(columns, names["scope"])
    others = [column for column in columns if column != user]
    found = {field: user if field == "scope" else first_named(others, each) for field, each in names.items()}
    return {field: column for field, column in found.items() if column}


def value_named(entry: Mapping[str, Any], names: Iterable[str]) -> Any:
    """Of a JSON object: the value under the first of these names that has one."""
    key = first_named((key for key, value in entry.items() if value is not None), names)
    return None if key is None else entry[key]


def map_fields(columns: Collection[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """From field to column: the user's choice, else the field's own name, else a usual one."""
    keyed = by_key(columns)
    asked = {field: it if it in columns else keyed.get(header_key(it)) for field, it in chosen.items() if it}
    mapping = {field: column for field, column in asked.items() if column}
    for field, names in _NAMES.items():
        if field not in chosen:
            candidates = (name if name in columns else keyed.get(name.replace("_", "")) for name in names)
            if found := next((c for c in candidates if c and c not in mapping.values()), None):
                mapping[field] = found
    return mapping


def check_field(field: str) -> None:
    if field not in RECORD:
        raise InputError("`map`", f"there is no field {field!r}", choose_from(field, RECORD))


UNUSED_MAP = "unused-map"


def unused_map(file: str, fields: Iterable[str], why: str) -> tuple[Notice, ...]:
    """Notices, since `map` may be meant for another file, and its `scope` for a log or an exam."""
    notices = []
    for field in fields:
        check_field(field)
        kind = "unused-scope-map" if field == "scope" else UNUSED_MAP
        notices.append(Notice(kind, f"`map` cannot set {field} in {file}: {why}."))
    return tuple(notices)


def check_map(file: str, columns: Collection[str], chosen: Mapping[str, str]) -> None:
    for field, column in chosen.items():
        check_field(field)
        if column and first_named(columns, [column]) is None:
            problem = f"there is no column {column!r} to read {field} from"
            raise InputError(file, problem, choose_from(column, columns))


def is_prose(values: Sequence[object]) -> bool:
    """Most are several words, or a run of a script that is written without spaces."""
    given = [value for value in values if value is not None]
    return 2 * sum(map(_is_phrase, given)) > len(given)


def _is_phrase(value: object) -> bool:
    if not isinstance(value, str) or value.startswith(("{", '["', "[{")):
        return False
    words = _WORD.findall(value[:200])
    # Two capitalised words are likelier a name.
    return len(words) > 2 or (len(words) == 2 and words[1].islower()) or bool(_UNSPACED.search(value[:200]))


def no_content_column(
    place: str, columns: Collection[str], sample: Mapping[str, Sequence[Any]]
) -> InputError:
    """`sample` holds the first values of each column, by which the only likely one is named."""
    listed = ", ".join(repr(shorten(name, 30)) for name in list(columns)[:20]) or "none"
    names = log_names({})
    prose = [name for name, values in sample.items() if is_prose(values)]
    mend = "If one holds the memory's whole text, name it as the content with `map`"
    if first_named(columns, names["ids"]) and first_named(columns, (*names["at"], *_ASKED.split())):
        mend = "It looks like a log of searches or an exam. Name the store that it is about"
    elif first_named(columns, ("error", "errors")) and len(columns) < 5:
        mend = "It looks like a server's error. Export the store again"
    # Of several texts any may be only a part, and a question is no memory.
    elif len(prose) == 1 and all(sample[prose[0]]) and not first_named(prose, _ASKED.split()):
        mapping = json.dumps({"content": prose[0]}, ensure_ascii=False)
        mend = f"Name the one that holds the memory's text, such as `map={mapping}`"
    return NotAStoreError(place, f"there is no content column; the columns are {listed}", mend)
