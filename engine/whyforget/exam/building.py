"""Making an exam a step at a time. Each step takes an exam and returns a new one."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.exam import Exam, MustKeep, Question
from whyforget.model.record import IDENTITY, Identity
from whyforget.model.store import Store
from whyforget.model.text import shorten
from whyforget.policy.ranking import Ranking

"""A memory's scope and id."""
MUST_KEEP = "must-keep"
MUST_FORGET = "must-forget"
_DRAWN = "drawn:"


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

    old: list[Question | MustKeep] = [*exam.questions, *exam.rules]
    new: list[Question | MustKeep] = [*other.questions, *other.rules]
    unmatched = Counter(map(substance, old))
    taken: dict[str | None, set[str]] = {}
    for part in old:
        taken.setdefault(getattr(part, "scope", None), set()).add(part.id)
    for part in new:
        unmatched[substance(part)] -= 1
        if unmatched[substance(part)] < 0:
            names = taken.setdefault(getattr(part, "scope", None), set())
            old.append(part.model_copy(update={"id": _take_name(part.id, names)}))
    return _rebuilt(
        exam,
        (part for part in old if isinstance(part, Question)),
        (part for part in old if isinstance(part, MustKeep)),
    )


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
    return merged(exam, _rebuilt(Exam(), [question]))


def _is_mark(question: Question, mark: str, memory: Identity) -> bool:
    return (question.scope, question.id) == (memory[0], f"{mark}:{memory[1]}".strip())


def mark_of(exam: Exam, memory: Identity) -> str | None:
    marks = (MUST_KEEP, MUST_FORGET)
    return next((mark for mark in marks if any(_is_mark(q, mark, memory) for q in exam.questions)), None)


def with_mark(exam: Exam, memory: Identity, content: str, mark: str | None) -> Exam:
    """Mark a memory MUST_KEEP or MUST_FORGET in place of any earlier mark; None clears it."""
    scope, id = memory
    questions = [
        question
        for question in exam.questions
        if not (_is_mark(question, MUST_KEEP, memory) or _is_mark(question, MUST_FORGET, memory))
    ]
    if mark is not None:
        verb, field = ("Must keep", "needs") if mark == MUST_KEEP else ("Must forget", "forbids")
        fields = {"id": f"{mark}:{id}", "scope": scope, "text": f"{verb}: {shorten(content)}", field: id}
        questions.append(Question.model_validate(fields))
    return _rebuilt(exam, questions)


def draw_order(ranking: Ranking, seed: int = 0) -> pl.DataFrame:
    """Every live memory in a uniformly random order, with nothing that tells how it is ranked."""
    # In file order: a shuffle of the ranking's order would change with the policy.
    live = ranking.memories.select("scope", "id", "content", "retired").filter(pl.col("retired").is_null())
    return live.drop("retired").sample(fraction=1, shuffle=True, seed=seed)


def still_to_mark(order: pl.DataFrame, exam: Exam, not_needed: Collection[Identity]) -> pl.DataFrame:
    """Hand-picked memories stay in the draw: leaving them out would bias it."""
    needed = [(q.scope, q.id.removeprefix(_DRAWN)) for q in exam.questions if q.id.startswith(_DRAWN)]
    marked = pl.DataFrame([*needed, *not_needed], dict.fromkeys(("scope", "id"), pl.String), orient="row")
    return order.join(marked, on=IDENTITY, how="anti", maintain_order="left")


def with_drawn(exam: Exam, memory: Identity, content: str) -> Exam:
    """A drawn memory that is needed. It is a sample, so it is not critical and counts for the certificate."""
    scope, id = memory
    text = f"Needed: {shorten(content)}"
    question = Question(id=_DRAWN + id, scope=scope, text=text, needs=((id,),), critical=False)
    return merged(exam, _rebuilt(Exam(), [question]))


def without_drawn(exam: Exam, memory: Identity) -> Exam:
    return _rebuilt(exam, (q for q in exam.questions if (q.scope, q.id) != (memory[0], _DRAWN + memory[1])))


def without_scopes(exam: Exam) -> Exam:
    """For a log that names users, beside a store that does not."""
    return _rebuilt(exam, (question.model_copy(update={"scope": None}) for question in exam.questions))


def with_scopes(exam: Exam, store: Store, chosen: str | None = None) -> Exam:
    """In a store of several scopes, a question without one gets the scope that holds its ids."""
    if len(store.scopes) == 1 or all(question.scope is not None for question in exam.questions):
        return exam

    def ids_of(question: Question) -> list[str]:
        references = [*(one for group in question.needs for one in group), *question.forbids]
        return [reference for reference in references if isinstance(reference, str)]

    wanted = list({id for question in exam.questions for id in ids_of(question)})
    named = store.records.select(IDENTITY).filter(
        pl.col("id").is_in(pl.Series(wanted, dtype=pl.String).implode())
    )
    owners = {id: set(scopes) for id, scopes in named.group_by("id").agg("scope").iter_rows()}

    def placed(question: Question) -> Question:
        known = [owners[id] for id in ids_of(question) if id in owners]
        fitting = set.intersection(*known) if known else set()
        scope = fitting.pop() if len(fitting) == 1 else chosen
        if scope is None:
            problem = f"it names no scope, and its ids do not tell which of {len(store.scopes):,} is meant"
            raise InputError(f"{exam.name}, question {question.id!r}", problem, "Give it a scope")
        return question.model_copy(update={"scope": scope})

    scoped = _rebuilt(exam, (question for question in exam.questions if question.scope is not None))
    return merged(scoped, _rebuilt(Exam(), (placed(q) for q in exam.questions if q.scope is None)))
