"""An exam: questions, and the memories that each one needs within reach."""

import hashlib
from collections import Counter
from functools import cached_property
from typing import Annotated, Self

import polars as pl
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from whyforget.model.notebook import Shown
from whyforget.model.text import count, shorten

NO_LANGUAGE_MODEL = "The exam checks that the evidence is retrievable. It runs no language model."
UNTESTED_IS_NOT_SAFE = "Untested does not mean safe to forget: the exam would not notice the loss."
OMITS_THE_FORGOTTEN = (
    "A retrieval log omits what was already forgotten, so it cannot show what today's cap is losing."
)
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _ExamPart(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, populate_by_name=True)


class Contains(_ExamPart):
    """Any memory with these words, so that an exam outlives ids."""

    contains: Words


Reference = str | Contains
_OR_ONE = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
"""A lone item stands for a list of it."""
_Group = Annotated[tuple[Reference, ...], Field(min_length=1), _OR_ONE]


class Question(_ExamPart):
    """The memories, by id or by words, that an answer `needs` within reach, and those that it `forbids`."""

    id: Words
    scope: str | None = None
    text: str = ""
    needs: Annotated[tuple[_Group, ...], _OR_ONE] = ()
    """Every group is needed; any one memory of a group will do."""
    forbids: Annotated[tuple[Reference, ...], _OR_ONE] = ()
    critical: bool = True

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not self.needs and not self.forbids:
            raise ValueError("it has neither needs nor forbids, so it could never fail")
        return self

    @property
    def references(self) -> list[Reference]:
        """All that it needs or forbids."""
        return [*(one for group in self.needs for one in group), *self.forbids]

    @property
    def ids(self) -> list[str]:
        """The memories that it names by id."""
        return [reference.strip() for reference in self.references if isinstance(reference, str)]

    def __repr__(self) -> str:
        return f"<Question {self.id!r}: {shorten(self.text, 60) or 'no text'}>"


class MustKeep(_ExamPart):
    """A rule that stands for one critical question per matching live memory, in every scope.

    A memory matches if it has any of the words, topics or types.
    """

    id: Words
    contains: Annotated[tuple[Words, ...], _OR_ONE] = ()
    topics: Annotated[tuple[Words, ...], _OR_ONE] = ()
    types: Annotated[tuple[Words, ...], _OR_ONE] = ()

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if not (self.contains or self.topics or self.types):
            raise ValueError("it has none of contains, topics and types, so it matches nothing")
        return self


class Exam(Shown, _ExamPart):
    """Questions, and must-keep `rules`, that say which memories have to stay retrievable."""

    questions: tuple[Question, ...] = Field(default=(), alias="question")
    rules: tuple[MustKeep, ...] = Field(default=(), alias="must_keep")
    name: str = Field(default="exam", exclude=True)

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        names = [(question.scope, question.id) for question in self.questions]
        names += [(None, rule.id) for rule in self.rules]
        for (_, name), times in Counter(names).most_common(1):
            if times > 1:
                raise ValueError(f"the id {name!r} is used {times} times")
        return self

    @property
    def size(self) -> str:
        """Such as "3 questions, 1 rule"."""
        return f"{count(len(self.questions), 'question')}, {count(len(self.rules), 'rule')}"

    def _headline(self) -> str:
        return f"{count(len(self.questions), 'question')} and {count(len(self.rules), 'must-keep rule')}"

    def _table(self) -> pl.DataFrame:
        rows = [one.model_dump(exclude={"needs", "forbids"}) for one in self.questions]
        return pl.DataFrame(rows, infer_schema_length=None)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.model_dump_json(by_alias=True).encode()).hexdigest()
