"""Making an exam a step at a time. Each step takes an exam and returns a new one."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.exam import Exam, MustKeep, Question
from whyforget.model.record import IDENTITY, Identity
from whyforget.model.safety import SAFETY_WORDS
from whyforget.model.secrets import secrets_in
from whyforget.model.store import Store
from whyforget.model.text import one_line
from whyforget.policy.ranking import Ranking

MUST_KEEP = "must-keep"
MUST_FORGET = "must-forget"
DRAWN = "drawn"


def _rebuilt(exam: Exam, questions: Iterable[Question], rules: Iterable[MustKeep] | None = None) -> Exam:
    # Not model_copy, which would carry the cached fingerprint along.
    parts = {"questions": tuple(questions), "rules": exam.rules if rules is None else tuple(rules)}
    return Exam.model_validate({"name": exam.name, **parts})


def _take_name(name: str, taken: set[str]) -> str:
    """Take the name, or the first numbered one that is free."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}-{number}"
    taken.add(free)
    return free


def merged(exam: Exam, other: Exam) -> Exam:
    """Both. What is there already is not added again, as it would count twice towards a certificate."""

    def substance(part: Question | MustKeep) -> str:
        return part.model_dump_json(exclude={"id"})

    parts: list[Question | MustKeep] = [*exam.questions, *exam.rules]
    unmatched = Counter(map(substance, parts))
    taken: dict[str | None, set[str]] = defaultdict(set)
    for part in parts:
        taken[getattr(part, "scope", None)].add(part.id)
    new: list[Question | MustKeep] = [*other.questions, *other.rules]
    for part in new:
        unmatched[substance(part)] -= 1
        if unmatched[substance(part)] < 0:
            name = _take_name(part.id, taken[getattr(part, "scope", None)])
            parts.append(part.model_copy(update={"id": name}))
    questions = (part for part in parts if isinstance(part, Question))
    return _rebuilt(exam, questions, (part for part in parts if isinstance(part, MustKeep)))


def with_rules(exam: Exam, rules: Iterable[MustKeep]) -> Exam:
    """A rule takes the place of the one with its id."""
    by_id = {rule.id: rule for rule in exam.rules}
    taken = {question.id for question in exam.questions if question.scope is None}
    for rule in rules:
        name = _take_name(rule.id, taken)
        by_id[name] = rule.model_copy(update={"id": name})
    return _rebuilt(exam, exam.questions, by_id.values())


def without_rule(exam: Exam, id: str) -> Exam:
    return _rebuilt(exam, exam.questions, (rule for rule in exam.rules if rule.id != id))


def with_question(exam: Exam, scope: str, text: str, ids: Sequence[str], *, any_one: bool = False) -> Exam:
    """A hand-picked question, which is therefore critical."""
    if not ids:
        raise InputError("The question", "it has no evidence", "Tick the memories that answer it")
    needs = (tuple(ids),) if any_one else tuple((id,) for id in ids)
    question = Question(id=f"q{len(exam.questions) + 1}", scope=scope, text=text.strip(), needs=needs)
    return merged(exam, Exam(questions=(question,)))


def _marks(exam: Exam, memory: Identity, *marks: str) -> dict[Question, str]:
    """The questions by which the exam gives a memory any of these marks."""
    names = {f"{mark}:{memory[1]}".strip(): mark for mark in marks}
    return {one: names[one.id] for one in exam.questions if one.scope == memory[0] and one.id in names}


def mark_of(exam: Exam, memory: Identity) -> str | None:
    return next(iter(_marks(exam, memory, MUST_KEEP, MUST_FORGET).values()), None)


def with_mark(exam: Exam, memory: Identity, content: str, mark: str | None) -> Exam:
    """Mark a memory MUST_KEEP or MUST_FORGET in place of any earlier mark; None clears it."""
    exam = without_questions(exam, _marks(exam, memory, MUST_KEEP, MUST_FORGET))
    added = () if mark is None else _marked(memory, content, mark).questions
    return _rebuilt(exam, (*exam.questions, *added))


def with_drawn(exam: Exam, memory: Identity, content: str) -> Exam:
    """A drawn memory that is needed. It is a sample, so it is not critical and counts for the certificate."""
    return merged(exam, _marked(memory, content, DRAWN))


def without_drawn(exam: Exam, memory: Identity) -> Exam:
    return without_questions(exam, _marks(exam, memory, DRAWN))


def _marked(memory: Identity, content: str, mark: str) -> Exam:
    scope, id = memory
    verb = {MUST_KEEP: "Must keep", MUST_FORGET: "Must forget", DRAWN: "Needed"}[mark]
    # A secret is not copied into the exam, and erasure would not know the wording with it hidden.
    text = f"{verb}: {id if secrets_in(content) else one_line(content)}"
    question = {"id": f"{mark}:{id}", "scope": scope, "text": text, "critical": mark != DRAWN}
    return Exam.model_validate({"question": [question | {"forbids" if mark == MUST_FORGET else "needs": id}]})


def draw_order(ranking: Ranking) -> pl.DataFrame:
    """Every live memory in a uniformly random order, with nothing that tells how it is ranked."""
    # In file order: a shuffle of the ranking's order would change with the policy.
    live = ranking.memories.select("scope", "id", "content", "retired").filter(pl.col("retired").is_null())
    return live.drop("retired").sample(fraction=1, shuffle=True, seed=0)


def still_to_mark(order: pl.DataFrame, exam: Exam, not_needed: Collection[Identity]) -> pl.DataFrame:
    """Hand-picked memories stay in the draw: leaving them out would bias it."""
    drawn = f"{DRAWN}:"
    needed = [(one.scope, one.id.removeprefix(drawn)) for one in exam.questions if one.id.startswith(drawn)]
    marked = pl.DataFrame([*needed, *not_needed], dict.fromkeys(IDENTITY, pl.String), orient="row")
    return order.join(marked, on=IDENTITY, how="anti", maintain_order="left")


def without_scopes(exam: Exam) -> Exam:
    """For a log that names users, beside a store that does not."""
    return _rebuilt(exam, (question.model_copy(update={"scope": None}) for question in exam.questions))


def scopes_of(exam: Exam, store: Store, chosen: str | None = None) -> list[str | None]:
    """Each question's scope: its own, else the one that holds its ids, else `chosen`."""
    if len(store.scopes) == 1:
        return [next(iter(store.scopes)) if one.scope is None else one.scope for one in exam.questions]
    wanted = pl.Series([id for one in exam.questions if one.scope is None for id in one.ids], dtype=pl.String)
    owners: dict[str, set[str]] = {}
    if len(wanted):
        named = (
            store.holding(chosen, exam).records.select(IDENTITY).filter(pl.col("id").is_in(wanted.implode()))
        )
        owners = {id: set(scopes) for id, scopes in named.group_by("id").agg("scope").iter_rows()}
    # Where scopes share ids, one that the chosen scope has lost must fail there, not move to another.
    if chosen is not None and any(len(scopes) > 1 for scopes in owners.values()):
        owners = {}

    def owner(question: Question) -> str | None:
        known = [owners[id] for id in question.ids if id in owners]
        fitting = set.intersection(*known) if known else set()
        return fitting.pop() if len(fitting) == 1 else chosen

    return [owner(one) if one.scope is None else one.scope for one in exam.questions]


def with_scopes(exam: Exam, scopes: Sequence[str | None]) -> Exam:
    """Write down the scope of each question that names none."""
    placed = (
        question.model_copy(update={"scope": scope})
        for question, scope in zip(exam.questions, scopes, strict=True)
        if question.scope is None
    )
    scoped = _rebuilt(exam, (question for question in exam.questions if question.scope is not None))
    return merged(scoped, Exam.model_construct(questions=tuple(placed)))


def with_changed(exam: Exam, question: Question, **fields: Any) -> Exam:
    """Change a question, keeping its place in the exam."""
    parts = dict(question) | fields
    if not parts["needs"] and not parts["forbids"]:
        mend = "Pick another memory first, or remove the question"
        raise InputError("The question", "it would have no evidence left", mend)
    others: list[Question | MustKeep] = [*exam.rules, *(one for one in exam.questions if one != question)]
    parts["id"] = _take_name(
        question.id, {one.id for one in others if getattr(one, "scope", None) == parts["scope"]}
    )
    return _rebuilt(exam, (Question(**parts) if one == question else one for one in exam.questions))


def without_questions(exam: Exam, questions: Collection[Question]) -> Exam:
    gone = set(questions)
    return _rebuilt(exam, (question for question in exam.questions if question not in gone))


def missing_starters(exam: Exam) -> list[MustKeep]:
    """A starter is there even if it was edited, or numbered because a question has its name."""
    names = {re.sub(r"-\d+$", "", rule.id) for rule in exam.rules}
    return [MustKeep(id=name, contains=words) for name, words in SAFETY_WORDS.items() if name not in names]


def typed_rule(name: str, words: str, topics: str = "", types: str = "") -> MustKeep:
    """A rule from lists as a person types them, between commas, semicolons or lines."""
    lists = [
        tuple(filter(None, map(str.strip, re.split(r"[,;\n]", typed)))) for typed in (words, topics, types)
    ]
    if not any(lists):
        raise InputError("The rule", "it would match nothing", "Give it words, topics or types")
    name = name.strip() or next(listed[0] for listed in lists if listed)
    return MustKeep(id=name, contains=lists[0], topics=lists[1], types=lists[2])
