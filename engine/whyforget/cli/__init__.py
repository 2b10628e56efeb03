"""The command line. It only presents what the engine computes."""

import sys

import typer

from whyforget.cli import (
    benchmark,
    compaction,
    compare,
    convert,
    diff,
    exam_building,
    exams,
    forecast,
    gate,
    health,
    ledger,
    lineage,
    recall,
    report,
    serve,
    stores,
    workspace,
)
from whyforget.cli.listing import Sectioned
from whyforget.cli.output import warn
from whyforget.model.errors import InputError

app = typer.Typer(
    help="Explore and audit how an AI agent's memory forgets. With no command, opens the dashboard.",
    epilog="Try: whyforget plan priya --cap 16. Every command has --help.",
    cls=Sectioned,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (
    serve,
    stores,
    health,
    convert,
    diff,
    exams,
    compare,
    exam_building,
    gate,
    report,
    forecast,
    recall,
    compaction,
    lineage,
    workspace,
    ledger,
    benchmark,
):
    app.add_typer(commands.app)


@app.callback(invoke_without_command=True)
def _without_a_command(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        serve.serve_the_sample()


def main(arguments: list[str] | None = None) -> None:
    """Exit 0 is success, 1 a failed check, 2 bad input."""
    try:
        app(arguments, prog_name="whyforget")
    except InputError as error:
        warn(f"Error: {error}")
        sys.exit(2)
    except OSError as error:  # such as a full disk, or a folder that may not be entered
        problem = f"it cannot be used ({error.strerror or error})"
        place = str(error.filename or "the output")
        warn(f"Error: {InputError(place, problem, 'Check the path, its permissions and the free space')}")
        sys.exit(2)
