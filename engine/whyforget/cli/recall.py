"""The recall command."""

from typing import Annotated

import typer

from whyforget.cli.options import AsJson, ExamFile, Fallback, Hybrid, ModelOption, Shared, StoreName, command
from whyforget.cli.output import print_json, print_table, progress_bar, say
from whyforget.model.errors import InputError
from whyforget.model.policy import SOFT, parse_settings
from whyforget.recall.hybrid import DEFAULT_MODEL
from whyforget.recall.search import HIT_COLUMNS, SearchOptions


@command('recall priya "Where does Priya work?" --weight 1', brief=True)
def recall(
    shared: Shared,
    store: StoreName,
    question: Annotated[str | None, typer.Argument(help="Leave it out to ask the exam's questions.")] = None,
    exam: ExamFile = None,
    id: Annotated[str | None, typer.Option(help="Fetch this memory, whatever its status.")] = None,
    weight: Annotated[float | None, typer.Option(help="The salience weight, 0 to 2; usually 0.")] = None,
    limit: Annotated[int | None, typer.Option(help="The slice: how many hits; usually 10.")] = None,
    soft: Annotated[
        bool, typer.Option("--soft", help="Pool 12, slice 4, −0.15 after 120 idle days.")
    ] = False,
    topic: Annotated[list[str] | None, typer.Option(help="Only this topic.")] = None,
    where: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only this metadata.")] = None,
    archive: Annotated[bool, typer.Option("--archive", help="Every status, by relevance alone.")] = False,
    fallback: Fallback = None,
    hybrid: Hybrid = False,
    model: ModelOption = None,
    as_json: AsJson = False,
) -> None:
    """With none, show which of the exam's recall all that they need."""
    if sum(given is not None for given in (question, exam, id)) > 1:
        raise InputError("recall", "a question, --exam and --id exclude each other", "Give only one of them")
    study = shared.study(store, exam)
    if id is not None:
        found = study.fetch(id).select("id", "strength", "status", "content")
        hits = found.with_columns(relevance=None, score=None)
        return print_json(hits=hits) if as_json else print_table(found)
    if soft:
        study = study.replace(changes=SOFT | parse_settings(shared.settings or []))
    study = study.with_recall(weight=weight, limit=limit, fallback=fallback)
    model = model or (DEFAULT_MODEL if hybrid else None)
    search = SearchOptions(tuple(topic or ()), tuple(where or ()), archive, model)
    if question is None:
        with progress_bar() as bar:
            sentence, asked = study.recall_exam(search, bar)
        if as_json:
            shown = ("id", "scope", "recalled", "recalls_forbidden", "retrievable", "used_archive")
            return print_json(questions=asked.select(shown))
        say(sentence, "bold")
        looked = ["used_archive"] * study.policy.recall.fallback
        unmet_first = asked.sort("recalled", maintain_order=True)
        return print_table(unmet_first.select("id", "recalled", "retrievable", *looked, "text"))
    with progress_bar() as bar:
        result = study.recall(question, search, bar)
    if as_json:
        return print_json(result)
    say(result.sentence, "bold")
    say(result.detail, "dim")
    print_table(
        result.slice.select(HIT_COLUMNS).drop([] if study.policy.recall.age_penalty else ["penalty"]), 14
    )
    if not result.missed.is_empty():
        say("What missed the slice:", "bold")
    return print_table(result.missed.select("id", "relevance", "status", "because", "content"), 3)
