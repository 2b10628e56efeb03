"""Erasing a memory from the workspace."""

import sys
from typing import Annotated

import typer

from whyforget.cli.options import (
    AsJson,
    WorkspaceOption,
)
from whyforget.cli.output import print_json, say
from whyforget.cli.workspace_options import Actor, MemoryId, Name, Reason, Scope, acting
from whyforget.model.errors import InputError
from whyforget.model.text import quote
from whyforget.sources.saved import open_workspace

app = typer.Typer()


@app.command(epilog="Example: whyforget erase support m12 --reason 'Request 4411' --yes")
def erase(
    name: Name,
    id: MemoryId,
    reason: Reason,
    scope: Scope = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    workspace: WorkspaceOption = None,
    actor: Actor = None,
    as_json: AsJson = False,
) -> None:
    """Destroy a memory's text throughout the workspace. This cannot be undone."""
    opened, who = open_workspace(workspace), acting(actor)
    if not reason.strip():
        raise InputError("--reason", "an erasure needs a reason", "Say why, such as the request's number")
    if yes:
        effects = opened.erase(name, id, actor=who, reason=reason, scope=scope)
    else:
        effects = opened.erasure_effects(name, id, scope=scope)
    affected = {
        "scope": effects.scope,
        "id": effects.id,
        "copies": effects.copies,
        "quoting": effects.quoting,
        "derived": [derived for derived, _ in effects.derived],
        "questions": effects.questions,
    }
    if not as_json:
        # With --yes the output is likely to be logged, and a log would keep the text.
        say(f"Memory {id}" + ("" if yes else f": {quote(effects.content)}"), "bold")
        say(f"Copies, erased too: {effects.copies:,}. Memories that lose a quotation: {effects.quoting:,}.")
        if effects.questions:
            say(f"Saved exam questions removed: {', '.join(effects.questions)}.")
        for derived, content in effects.derived:
            named = derived + ("" if yes else f" {quote(content)}")
            say(f"Derived from it, so may say the same, and could no longer be re-derived: {named}")
    if not yes:
        if as_json:
            print_json({"erased": False, **affected})
        if as_json or not sys.stdin.isatty() or not typer.confirm("Erase it for good?"):
            raise InputError(f"{name}, {id}", "nothing was erased", "Add --yes to erase it for good")
        opened.erase(name, id, actor=who, reason=reason, scope=effects.scope)
    if as_json:
        print_json({"erased": True, **affected})
    else:
        say("Erased. Source files, downloaded reports and backups still hold the text.", "bold")
