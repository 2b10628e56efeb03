"""The options of the commands that work on a workspace."""

import dataclasses
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from whyforget.audit.location import local_actor
from whyforget.cli.options import AsJson, WorkspaceOption
from whyforget.model.errors import InputError
from whyforget.model.times import parse_as_of
from whyforget.sources.saved import open_workspace

if TYPE_CHECKING:
    from whyforget.audit.workspace import Workspace

Name = Annotated[str, typer.Argument(metavar="NAME", help="A store in the workspace.")]
MemoryId = Annotated[str, typer.Argument(metavar="ID", help="The memory's id.")]
Scope = Annotated[
    str | None, typer.Option("--scope", metavar="NAME", help="Whose memory, if several have the id.")
]
Actor = Annotated[
    str | None, typer.Option("--actor", metavar="WHO", help="Else $WHYFORGET_ACTOR, or your login name.")
]
Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for the ledger.")]


def acting(actor: str | None) -> str:
    if actor is not None and not actor.strip():
        raise InputError("--actor", "the name is empty", "Name someone, or leave the option out")
    return actor or local_actor()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Writing:
    workspace: WorkspaceOption = None
    actor: Actor = None
    reason: Reason = ""
    as_json: AsJson = False

    def open(self) -> "Workspace":
        return open_workspace(self.workspace)

    @property
    def who(self) -> str:
        return acting(self.actor)


def moment(written: str | None, option: str) -> datetime | None:
    if written is None:
        return None
    try:
        when = parse_as_of(written)
    except InputError:
        when = None
    if not isinstance(when, datetime):
        raise InputError(option, f"{written!r} is not a date", "Use now, or a date such as 2026-03-31")
    return when
