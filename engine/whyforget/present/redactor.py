"""The one redactor, for Mask and for redacted reports.

The engine always works on the real store, so no figure changes and no placeholder is ever saved.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.exam import Exam
from whyforget.model.secrets import data_without_secrets, sentence_without_secrets, without_secrets
from whyforget.model.store import Store
from whyforget.model.text import one_line, quote

# Columns that hold only whyforget's own words, or a type. A new column is private until it is named here.
_OWN_WORDS = {
    *(
        "status",
        "statuses",
        "kind",
        "type",
        "by its type",
        "one for all",
        "exam",
        "verdict",
        "estimate",
        "tier",
    ),
    *("why", "why it missed", "mend", "policy", "kept only by", "signal", "at (utc)", "last active"),
    *("change", "score", "relevance", "passed only by", " "),
}
_NOUNS = {"scope": "User", "user": "User", "id": "Id", "actor": "Person", "topic": "Topic"}
_GISTS = {
    "cut-short": "The export may be cut short, so memories may be missing from every figure here.",
    "earlier-exports": "The store is the newest of several exports.",
    "estimated-log": "The log names no memories, so its evidence is estimated by word search.",
    "log-without-times": "The log has no times, so it gives no uses and no backtest.",
    "skipped-row": "Rows that could not be read were skipped.",
}
_QUOTATION = re.compile("“([^“”]*)”")
_COMPARED = 400
"""Characters of a text that tell it from others. No quotation is longer."""


def _as_quoted(text: str) -> str:
    return quote(text, _COMPARED)[1:-1]


class Redactor:
    """Numbered placeholders for a store's words. They count up, so a guess cannot be checked against them.

    With no store it hides only secrets.
    """

    def __init__(self, store: Store | None = None, exam: Exam | None = None) -> None:
        self.store, self.exam = store, exam
        self.on = store is not None
        self._placeholders: dict[tuple[str, str], str] = {}
        self._originals: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        for scope in store.scopes if store is not None else ():
            self.user(scope)

    def text(self, text: str, width: int | None = None, noun: str = "Text") -> str:
        """A text that is all the user's own, as one line if a `width` is given."""
        if not self.on or (noun == "Text" and (not text or text in self._originals)):
            text = without_secrets(text) if noun == "Text" else text
            return text if width is None else one_line(text, width)
        key = noun, self._whole(text) if noun == "Text" else text
        if key not in self._placeholders:
            self._counts[noun] += 1
            self._placeholders[key] = f"{noun} {self._counts[noun]}"
            self._originals[self._placeholders[key]] = text
        return self._placeholders[key]

    def id(self, id: str) -> str:
        return self.text(id, noun="Id")

    def user(self, scope: str) -> str:
        return self.text(scope, noun="User") or "(not named)"

    def original(self, shown: str) -> str:
        """What a placeholder stands for, when a browser sends one back."""
        return self._originals.get(shown, shown)

    def sentence(self, sentence: str) -> str:
        """One of ours, which holds the user's words only in a `quote`, or as "the NAME question"."""
        if not self.on:
            return sentence_without_secrets(sentence)
        sentence = _QUOTATION.sub(lambda found: f"“{self.text(found[1])}”", sentence)
        for question in self.exam.questions if self.exam and " question" in sentence else ():
            if (named := f"he {question.id} question") in sentence:
                sentence = sentence.replace(named, f"he {self.id(question.id)} question")
        return sentence

    def notice(self, notice: Notice) -> str:
        """A note on how files were read may hold any part of them, so only its gist is given."""
        if self.store is None or notice.kind not in {own.kind for own in self.store.notices}:
            return self.sentence(notice.message)
        return _GISTS.get(notice.kind, "A note on how the files were read is left out, as it may quote them.")

    def table(self, rows: pl.DataFrame, own: Iterable[str] = ()) -> pl.DataFrame:
        """`own` names more columns that hold only our words and sentences."""
        if not self.on:
            return pl.DataFrame(data_without_secrets(rows))
        return rows.with_columns(self._column(column, {*_OWN_WORDS, *own}) for column in rows)

    def _column(self, column: pl.Series, spared: set[str]) -> pl.Series:
        name = column.name.lower()
        cells = column.list.join(", ") if column.dtype == pl.List(pl.String) else column
        if cells.dtype != pl.String:
            return cells

        def shown(cell: str) -> str:
            return self.sentence(cell) if name in spared else self.text(cell, noun=_NOUNS.get(name, "Text"))

        return pl.Series(column.name, [None if cell is None else shown(cell) for cell in cells], pl.String)

    def data(self, sent: Any, name: str = "") -> Any:
        """Nested lists and objects, as a script is sent them."""
        if not self.on:
            return sent
        if isinstance(sent, dict):
            return {field: self.data(value, field) for field, value in sent.items()}
        if isinstance(sent, list | tuple):
            return [self.data(value, name) for value in sent]
        if not isinstance(sent, str):
            return sent
        if name in ("text", *_NOUNS):
            return self.text(sent, noun=_NOUNS.get(name, "Text"))
        return self.sentence(sent)

    def _whole(self, text: str) -> str:
        """A memory keeps its placeholder wherever it is cut short."""
        quoted = _as_quoted(text)
        if not quoted.endswith("…"):
            return quoted
        at = bisect_left(self._texts, quoted[:-1])
        fitting = [whole for whole in self._texts[at : at + 2] if whole.startswith(quoted[:-1])]
        return fitting[0] if len(fitting) == 1 else quoted

    @cached_property
    def _texts(self) -> list[str]:
        return sorted(map(_as_quoted, () if self.store is None else self.store.records["content"].unique()))


PLAIN = Redactor()
