"""The command line. It only presents what the engine computes."""

import io
import re
import sys
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from whyforget.cli.commands import JOBS, OTHERS, Commands, module_of


class _Group(TyperGroup):
    """Lists the commands by what they are for, and keeps passwords out of usage errors."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        vars(self)["commands"] = Commands()

    def format_options(self, ctx: Any, formatter: Any) -> None:
        width = max(len(name) for commands in JOBS.values() for name in commands)
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), summary) for name, (_, summary) in commands.items()])
        with formatter.section("More commands"):
            formatter.write_dl([(title, ", ".join(commands)) for title, commands in OTHERS.items()])

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args[:1] == ["--version"]:  # not a declared option, for which Typer would load Pydantic
            from importlib import metadata

            typer.echo(f"whyforget {metadata.version('whyforget')}")
            raise typer.Exit
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:  # it repeats an argument that is out of place
            if isinstance(said := vars(error).get("message"), str):
                from whyforget.model.errors import without_password

                shown = re.sub(r"\w+://\S*[^\s).']", lambda found: without_password(found[0]), said)
                vars(error)["message"] = shown
            raise


app = typer.Typer(
    help="Explore and audit how an AI agent's memory forgets.\nWith no command, it opens the dashboard.",
    epilog="Try: whyforget sweep priya. Every command has --help; see also --version.",
    cls=_Group,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _without_a_command(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        module_of("serve").serve_the_sample()


def main(arguments: list[str] | None = None) -> None:
    run(app, "whyforget", arguments)


def run(commands: typer.Typer, name: str, arguments: list[str] | None) -> None:
    """Exit 0 is success, 1 a failed check, and 2 bad input, which gets a plain message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every memory
    try:
        commands(arguments, prog_name=name)
    except (OSError, TypeError, ValueError) as error:
        _refuse(error, sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        sys.exit(130)


def _refuse(error: Exception, typed: list[str]) -> NoReturn:
    """Say plainly what is wrong with the input. A fault of the program is raised again."""
    from whyforget.cli.output import as_flags, warn
    from whyforget.model.errors import BusyError, InputError

    if isinstance(error, OSError):  # such as a full disk, or a folder that may not be entered
        place, problem = str(error.filename or "the output"), f"it cannot be used ({error.strerror or error})"
        error = InputError(place, problem, "Check the path, its permissions and the free space")
    elif not isinstance(error, InputError):
        # Libraries refuse such text in many ways. It is not refused up front, as a file may be named so.
        garbled = [each for each in typed if each != each.encode(errors="replace").decode()]
        if not garbled:
            raise error
        mend = "Set the terminal to UTF-8, or rename the file"
        error = InputError(ascii(garbled[0]), "this argument is not UTF-8 text", mend)
    warn(f"Error: {as_flags(str(error))}")
    sys.exit(1 if isinstance(error, BusyError) else 2)
