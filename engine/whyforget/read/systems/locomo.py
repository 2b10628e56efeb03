"""LoCoMo (Maharana et al., ACL 2024): long conversations, with questions and the turns that answer them.

A conversation is a scope. Its memories are the extracted observations, or the turns themselves.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from whyforget.model.errors import InputError
from whyforget.model.exam import Exam, Question
from whyforget.model.reading import ReadOptions
from whyforget.model.record import SOURCE_TEXT
from whyforget.model.text import count, join_and
from whyforget.read.files import File
from whyforget.read.native import rows_from_records
from whyforget.read.reader import RowReader
from whyforget.read.rows import Object, Rows

_UNANSWERABLE = "5"
_SIGN = b'"session_1_date_time"'
SNIFFED_BYTES = 2**22


def _turn_ids(cited: Any) -> list[str]:
    """Turn ids come alone, in lists, and in strings such as "D8:6; D9:17"."""
    found = re.findall(r"D:?(\d+):(\d+)", str(cited))
    return list(dict.fromkeys(f"D{int(session)}:{int(turn)}" for session, turn in found))


def _sessions(parts: Object, suffix: str) -> list[int]:
    return sorted(int(found[1]) for key in parts if (found := re.fullmatch(rf"session_(\d+){suffix}", key)))


def _time(conversation: Object, session: int) -> Any:
    return conversation["conversation"].get(f"session_{session}_date_time") or None


def _said(turn: Object) -> str:
    photo = f" [shares {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    return f"{turn['text']}{photo}"


def _each_turn(conversation: Object) -> Iterator[tuple[int, Object]]:
    talk = conversation["conversation"]
    return ((session, turn) for session in _sessions(talk, "") for turn in talk[f"session_{session}"])


def _observations(conversation: Object) -> Iterator[Object]:
    said = {id: _said(turn) for _, turn in _each_turn(conversation) for id in _turn_ids(turn.get("dia_id"))}
    for session in _sessions(conversation["observation"], "_observation"):
        speakers = conversation["observation"][f"session_{session}_observation"]
        noted = [(speaker, note) for speaker, notes in speakers.items() for note in notes]
        for number, (speaker, (text, *cited)) in enumerate(noted, start=1):
            source = "\n".join(said[id] for id in _turn_ids(cited) if id in said)
            yield {
                "id": f"O{session}:{number}",
                "content": text,
                "created_at": _time(conversation, session),
                "derived_from": _turn_ids(cited),
                "metadata": {"speaker": speaker} | ({SOURCE_TEXT: source} if source else {}),
            }


def _turns(conversation: Object) -> Iterator[Object]:
    for session, turn in _each_turn(conversation):
        yield {
            "id": turn["dia_id"],
            "content": f"{turn['speaker']}: {_said(turn)}",
            "created_at": _time(conversation, session),
            "metadata": {"speaker": turn["speaker"]},
        }


def _questions(
    conversation: Object, scope: str, memories: list[Object], left_out: Counter[str]
) -> list[Question]:
    citing = defaultdict(list)
    for memory in memories:
        for turn in memory.get("derived_from", _turn_ids(memory["id"])):
            citing[turn].append(memory["id"])
    questions = []
    for number, asked in enumerate(conversation.get("qa", []), start=1):
        evidence = _turn_ids(asked.get("evidence"))
        if str(asked.get("category")) == _UNANSWERABLE:
            left_out["unanswerable by design"] += 1
        elif not evidence:
            left_out["with no evidence"] += 1
        elif any(turn not in citing for turn in evidence):
            left_out["citing a turn that no memory covers"] += 1
        else:
            needs = tuple(tuple(citing[turn]) for turn in evidence)
            id, text = f"{scope}-q{number}", asked["question"]
            questions.append(Question(id=id, scope=scope, text=text, needs=needs, critical=False))
    return questions


def _read(extract: Callable[[Object], Iterator[Object]], file: File, options: ReadOptions) -> Rows:
    document = file.json()
    memories: list[Any] = []
    questions: list[Question] = []
    left_out: Counter[str] = Counter()
    for number, conversation in enumerate(document if isinstance(document, list) else [document], start=1):
        try:
            scope = str(conversation.get("sample_id", f"conversation-{number}"))
            found: list[Any] = [{"scope": scope, **memory} for memory in extract(conversation)]
            questions += _questions(conversation, scope, found, left_out)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            fault = f"it has no {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
            mend = "Use an unchanged LoCoMo file"
            if isinstance(error, KeyError) and error.args == ("observation",):
                mend += '; for one without observations, use `format="locomo-turns"`'
            found = [InputError(f"{file.name}, conversation {number}", f"this is not LoCoMo: {fault}", mend)]
        memories += found
    unmapped = ReadOptions(skip_bad_rows=options.skip_bad_rows)
    rows = rows_from_records(file.name, memories, lambda n: "{scope} {id}".format_map(memories[n]), unmapped)
    if left_out:
        reasons = join_and([f"{number:,} {reason}" for reason, number in left_out.most_common()])
        message = f"The exam has {count(len(questions), 'question')}; {left_out.total():,} are left out"
        rows = rows.noting("left-out", f"{message}: {reasons}.")
    # Each question was checked as it was made. Ids repeat only if scopes do, and the records' check says so.
    exam = Exam.model_construct(questions=tuple(questions), name=file.name) if questions else None
    return replace(rows.not_mapping(options.map), exam=exam, default_as_of="latest-per-scope")


def may_open(first_bytes: bytes) -> bool:
    """Whether a file that starts so could be LoCoMo's, the one format with an exam. Zeros mean UTF-16."""
    return _SIGN in first_bytes or (0 in first_bytes[:4])


def _is_locomo(file: File, part: str) -> bool:
    if file.utf8.find(_SIGN, 0, SNIFFED_BYTES) < 0:
        return False
    try:
        document = file.json()
    except InputError:
        return False
    first = document[0] if isinstance(document, list) else document
    return isinstance(first, dict) and all(isinstance(first.get(key), dict) for key in ("conversation", part))


def _reader(name: str, part: str, extract: Callable[[Object], Iterator[Object]]) -> RowReader:
    return RowReader(name, partial(_is_locomo, part=part), partial(_read, extract), cites_outside=True)


OBSERVATIONS = _reader("locomo", "observation", _observations)
TURNS = _reader("locomo-turns", "conversation", _turns)
