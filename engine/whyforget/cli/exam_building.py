"""Turning a retrieval log into an exam."""

from typing import Annotated

import typer

from whyforget.api.examining import exam_bytes, exam_from_log
from whyforget.cli.options import HowToRead
from whyforget.cli.output import say, say_notices
from whyforget.formats.saving import write_file
from whyforget.model.text import count

app = typer.Typer()


@app.command(epilog="Example: whyforget exam retrievals.jsonl -o exam.toml")
def exam(
    log: Annotated[
        str, typer.Argument(metavar="LOG", help="Questions, and the ids that reached the prompt.")
    ],
    output: Annotated[str, typer.Option("--output", "-o", metavar="EXAM.toml", help="The file to write.")],
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp1252.")] = None,
    top: Annotated[
        int | None, typer.Option(metavar="K", help="How many hits of a search count; else all.")
    ] = None,
) -> None:
    """Turn a retrieval log into an exam."""
    made, notices = exam_from_log(log, HowToRead(encoding=encoding, top=top).read_options)
    write_file(output, exam_bytes(made), [log])
    say(f"Wrote {count(len(made.questions), 'question')} to {output}.")
    say_notices(notices)
