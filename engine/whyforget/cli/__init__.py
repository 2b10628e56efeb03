"""The command line. It only presents what the engine computes."""

import io
import re
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from whyforget.cli import (
    backtest,
    compaction,
    exams,
    history,
    ledger,
    recall,
    removal,
    report,
    serve,
    stores,
    sync,
    workspace,
)
from whyforget.cli.output import as_flags, say, warn
from whyforget.model.errors import BusyError, InputError, without_password

SECTIONS = {
    "Look at a store": "serve inspect plan why ask recall health diff convert",
    "Choose a cap": "sweep backtest tune check compare forecast report export exam",
    "Put it into effect": "sync status restore",
    "Compaction": "drift summary lineage",
    "Keep a record, in the workspace": "import stores apply sign-off log verify replay withdraw prune",
    "Change a memory, in the workspace": "reinforce confirm pin unpin retype supersede undo erase",
}


class _Commands(TyperGroup):
    """Lists the commands by what they are for, and keeps passwords out of usage errors."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        left = {name: command for name, command in self.commands.items() if not command.hidden}
        width = max(map(len, left))
        sections = {
            title: {name: left.pop(name) for name in names.split()} for title, names in SECTIONS.items()
        }
        for title, commands in (sections | ({"Other": left} if left else {})).items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), each.get_short_help_str(200)) for name, each in commands.items()]
                )

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:  # it repeats an argument that is out of place
            if isinstance(said := vars(error).get("message"), str):
                shown = re.sub(r"\w+://\S*[^\s).']", lambda found: without_password(found[0]), said)
                vars(error)["message"] = shown
            raise


app = typer.Typer(
    help="Explore and audit how an AI agent's memory forgets. With no command, opens the dashboard.",
    epilog="Try: whyforget plan priya --cap 16. Every command has --help.",
    cls=_Commands,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (
    serve,
    stores,
    history,
    exams,
    backtest,
    report,
    recall,
    compaction,
    sync,
    workspace,
    removal,
    ledger,
):
    app.add_typer(commands.app)


@app.callback(invoke_without_command=True)
def _without_a_command(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        from importlib import metadata

        say(f"whyforget {metadata.version('whyforget')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        serve.serve_the_sample()


def main(arguments: list[str] | None = None) -> None:
    run(app, "whyforget", arguments)


def run(commands: typer.Typer, name: str, arguments: list[str] | None) -> None:
    """Exit 0 is success, 1 a failed check, and 2 bad input, which gets a plain message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every memory
    try:
        _run(commands, name, arguments)
    except InputError as error:
        warn(f"Error: {as_flags(str(error))}")
        sys.exit(1 if isinstance(error, BusyError) else 2)
    except KeyboardInterrupt:
        sys.exit(130)


def _run(commands: typer.Typer, name: str, arguments: list[str] | None) -> None:
    try:
        commands(arguments, prog_name=name)
    except OSError as error:  # such as a full disk, or a folder that may not be entered
        place, problem = str(error.filename or "the output"), f"it cannot be used ({error.strerror or error})"
        raise InputError(place, problem, "Check the path, its permissions and the free space") from None
    except (TypeError, ValueError) as error:
        # Libraries refuse such text in many ways. It is not refused up front, as a file may be named so.
        typed = sys.argv[1:] if arguments is None else arguments
        garbled = [each for each in typed if each != each.encode(errors="replace").decode()]
        if isinstance(error, InputError) or not garbled:
            raise
        mend = "Set the terminal to UTF-8, or rename the file"
        raise InputError(ascii(garbled[0]), "this argument is not UTF-8 text", mend) from None
