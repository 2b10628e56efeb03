"""The recall command."""

from typing import Annotated

import typer

from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, graded, with_shared
from whyforget.cli.output import print_json, print_table, say
from whyforget.exam.recalled import recall_exam
from whyforget.model.errors import InputError
from whyforget.model.text import count
from whyforget.recall.search import DEFAULT_LIMIT, Searcher

app = typer.Typer()


@app.command(epilog='Example: whyforget recall priya "Where does Priya work?" --weight 1')
@with_shared
def recall(
    shared: Shared,
    store: StoreName,
    question: Annotated[str | None, typer.Argument(help="Leave it out to ask the exam's questions.")] = None,
    exam: ExamFile = None,
    weight: Annotated[float, typer.Option(help="The salience weight, 0 to 2. It evicts nothing.")] = 0.0,
    limit: Annotated[int, typer.Option(help="How many hits.")] = DEFAULT_LIMIT,
    archive: Annotated[
        bool, typer.Option("--archive", help="Search every status, by relevance alone.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show what a question recalls, or which of the exam's questions recall all that they need."""
    plan = shared.plan(store)
    if question is None:
        asked = recall_exam(graded(plan, exam), weight=weight, limit=limit, archive=archive)
        if as_json:
            return print_json({"questions": asked.select("id", "scope", "recalled")})
        recalled = int(asked["recalled"].sum())
        say(
            f"{recalled:,} of {count(asked.height, 'question')} have all their needs in the top {limit}.",
            "bold",
        )
        return print_table(asked.sort("recalled", maintain_order=True).select("id", "recalled", "text"))
    if exam is not None:
        raise InputError("--exam", "there is a question too", "Give either a question or an exam")
    hits = Searcher(plan.ranking).recall(plan, question, weight=weight, limit=limit, archive=archive)
    hits = hits.select("id", "relevance", "strength", "score", "status", "content")
    if as_json:
        return print_json({"hits": hits})
    if hits.is_empty():
        say("Nothing is recalled." + ("" if archive else " Add --archive to search forgotten memories too."))
    return print_table(hits)
