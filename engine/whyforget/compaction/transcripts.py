"""What the user said in a transcript, followed through its compactions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from whyforget.claims.judge import Judge, judge_named
from whyforget.claims.sentences import is_rule, sentences_of
from whyforget.compaction.rounds import Compaction, Rounds, follow
from whyforget.model.errors import Progress
from whyforget.model.reading import Upload
from whyforget.model.text import STOP_WORDS
from whyforget.read.files import File
from whyforget.read.transcripts import Message, Turn, is_transcript, may_be_transcript, read_transcript
from whyforget_samples import TRANSCRIPTS

_PASTED = re.compile(r"(```|~~~).*?(?:\1|\Z)|^<([\w-]+)[^>\n]*>.*?</\2>", re.DOTALL | re.MULTILINE)
_NOT_PROSE = re.compile(
    r"^(?:\s{4}|\t)(?!\s*(?:[-*•]|\d+[.)]) )|^\s*(?:[>$#@|{}<]|//|/\w+(?:\s|$)|[-+]{3}|E {2}"
    r"|npm (?:ERR|WARN)|diff --git |index \w+\.\.)"
    r"|^\W*(?:\d{4}-\d\d-\d\d[ T]|\w{3} +\d+ )?\d\d:\d\d:\d\d|^\W*(?:ERROR|WARN|INFO|DEBUG|FATAL|FAIL|PASS)"
    r"|^\s*(?:[\w.]*(?:[Ee]rror|Exception|[Ww]arning)(?:\[\w+\])?:|fatal:|hint:"
    r"|Traceback \(|File \"|at \S+ \()"
    r"|^\S+:\d+(?::\d+)?:|[{}]\s*$|\);\s*$|^\s*[\w.\[\]]+ [-+:]?= |^\s*\"[^\"]+\":"
    r"|^\s*(?:(?:def|class|function|const|let|var) \w+ ?[(:=]|import [\w.]+(?: as \w+)?$|from \S+ import )"
)
_WRAPPED = re.compile(r"(?<=[^\n]{59}[\w,])\n(?=[a-z])")
_QUESTION = re.compile(
    r"[?？]\W*$|^(?:why|how|what|where|which|who|is|are|does|did|can|could|should|would)"
    r" (?:is|are|do|does|did|can|i|we|you|it|this|that|there|the)\b[^.!]*$",
    re.IGNORECASE,
)
_REQUEST = re.compile(r"(?:can|could|would|will) you\b", re.IGNORECASE)
_ASSENT = re.compile(
    r"\W*(?:y|yes|yep|yeah|ok|okay|sure|go|do|fine|agreed|approved|lgtm|proceed|please|sounds|looks|option|\d)\b",
    re.IGNORECASE,
)
_SMALL_TALK = """
hi hello hey good morning afternoon evening night thanks thank thx cheers please ok okay yes yep yeah no nope
sure great nice perfect cool awesome excellent fine sorry lot much very really so all right well done work
works worked job looks sounds go ahead continue proceed carry keep going try again now let here help bye see
"""
_EMPTY_WORDS = {*_SMALL_TALK.split(), *STOP_WORDS}
_ATTRIBUTION = re.compile(
    r"\b(?:the )?user(?:'s)?:? (?:(?:has|had|have|also|then|later|\w+ly|explicit) )*"
    r"(?:(?:ask|request|instruct|state|mention|note|want|prefer|specifie|insist|require|direct)(?:s|e?d|ions?)?"
    r"|said|says|told|(?=approv|authori[sz]ed|agreed|confirmed|allowed|permitted|gave|granted|chose|decided))"
    r"(?:\b:? ?(?:me |us )?(?:that|to|for)?\b)?|\b(?:by|per|according to) the user\b|^\W*user:",
    re.IGNORECASE,
)
_LIST_OF_MESSAGES = re.compile(
    r"^\W*\d*\W*All user messages\W*\n(.*?)(?=^[#*]* ?\d+\. [^\n]*:\W*$|^#|\Z)", re.I | re.M | re.S
)


def find_transcript(name: str | Path | Upload, encoding: str | None = None) -> File | None:
    """The file, upload or sample of that name, if it is a transcript."""
    if not isinstance(name, Upload):
        if not Path(name).is_file():
            sample = TRANSCRIPTS.get(str(name).removeprefix("sample:"))
            return File.read(sample) if sample else None
        if not may_be_transcript(name, encoding):
            return None
    file = File.read(name, encoding)
    return file if is_transcript(file) else None


def follow_transcript(
    transcript: str | Path | Upload | File,
    judge: str | Judge | None = None,
    *,
    session: str | None = None,
    progress: Progress | None = None,
) -> Rounds:
    """Follow the user's statements and instructions through each compaction of a transcript."""
    if not isinstance(transcript, File):
        transcript = find_transcript(transcript) or File.read(transcript)
    turns, notices = read_transcript(transcript, session)
    judge = judge if isinstance(judge, Judge) else judge_named(judge)
    return replace(follow(list(_compactions(turns)), judge, progress), notices=tuple(notices))


def _compactions(turns: Sequence[Turn]) -> Iterator[Compaction]:
    claims_in = cache(_claims_in)
    claims: list[str] = []
    sources: list[str] = []
    proposal, afresh = "", False
    for turn in turns:
        if turn is None:
            claims, sources, proposal, afresh = [], [], "", True
        elif not isinstance(turn, Message):
            text, beside = turn.text or "", [claim for kept in turn.verbatim for claim in claims_in(kept)]
            readable = turn.text is not None
            yield Compaction(turn.at, readable, text, claims, beside, _attributed(text), sources, afresh)
            claims, sources, afresh = [], [], False
        elif turn.role == "assistant":
            proposal = turn.text or proposal
        else:
            # "Yes" approves what the assistant had just proposed, and a short reply leans on it.
            leans = _ASSENT.match(turn.text) or len(turn.text.split()) < 5
            sources += [turn.text, proposal] if leans else [turn.text]
            claims += claims_in(turn.text) if turn.role == "user" else []


def _claims_in(message: str) -> list[str]:
    """Its statements and instructions, without questions, pleasantries, logs or code."""
    lines = (line for line in _PASTED.sub("", message).splitlines() if not _NOT_PROSE.search(line))
    return list(filter(_is_claim, sentences_of(_WRAPPED.sub(" ", "\n".join(lines)))))


def _is_claim(sentence: str) -> bool:
    if _QUESTION.search(sentence):
        return bool(_REQUEST.match(sentence)) and is_rule(sentence)
    words = [word for word in re.findall(r"\w+", sentence.lower()) if word not in _EMPTY_WORDS]
    if is_rule(sentence):
        return bool(words) and not sentence.endswith(":")
    is_prose = 2 * sum(map(str.isalpha, sentence)) > len(sentence) and not sentence.endswith(":")
    if " " not in sentence:
        return is_prose and len(sentence) > 5 and not sentence[0].isascii()
    return is_prose and len(words) > 1


def _attributed(summary: str) -> dict[str, str]:
    """Each sentence that is put in the user's mouth, and what it has the user say."""
    listed = {each for found in _LIST_OF_MESSAGES.findall(summary) for each in sentences_of(found)}
    return {
        each: _ATTRIBUTION.sub("", each).strip()
        for each in sentences_of(summary)
        if _ATTRIBUTION.search(each) or (each in listed and each.startswith(('"', "“")))
    }
