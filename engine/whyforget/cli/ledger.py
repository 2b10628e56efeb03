"""Adding to the ledger, reading it and checking it."""

import dataclasses
from datetime import datetime
from typing import Annotated

import polars as pl
import typer

from whyforget.cli.options import (
    AsJson,
    EntryOptions,
    MemoryId,
    Name,
    OnlyScope,
    Scope,
    WorkspaceOption,
    command,
    moment,
)
from whyforget.cli.output import (
    is_brief,
    print_json,
    print_json_pages,
    print_table,
    say,
    say_notices,
)
from whyforget.model.record import EventKind
from whyforget.present.sentences import DETAIL, KIND
from whyforget.sources.saved import open_workspace

Seq = Annotated[int, typer.Argument(metavar="SEQ", min=1, max=2**31 - 1, help="An entry's number in `log`.")]
At = Annotated[str | None, typer.Option("--at", metavar="DATE", help="When it happened.")]
_TERMS = pl.List(pl.Struct({"signal": pl.String, "value": pl.Float64, "label": pl.String}))


@dataclasses.dataclass(frozen=True, kw_only=True)
class MemoryOptions(EntryOptions):
    scope: Scope = None

    def record(
        self, name: str, kind: EventKind, id: str, value: str | None = None, at: datetime | None = None
    ) -> None:
        seq = self.open().record(
            name, kind, id, actor=self.who, scope=self.scope, reason=self.reason, value=value, at=at
        )
        if self.as_json:
            print_json(seq=seq, kind=kind, id=id)
        else:
            say(f"Entry {seq}: {kind}, memory {id}. The next `apply` records any change of status.")


@command("reinforce support m12 --at 2026-03-31")
def reinforce(name: Name, id: MemoryId, shared: MemoryOptions, at: At = None) -> None:
    shared.record(name, "use", id, at=moment(at, "--at"))


@command("confirm support m12 --reason 'She said so again'")
def confirm(name: Name, id: MemoryId, shared: MemoryOptions, at: At = None) -> None:
    shared.record(name, "confirm", id, at=moment(at, "--at"))


@command("pin support m12 --reason Allergy")
def pin(name: Name, id: MemoryId, shared: MemoryOptions, at: At = None) -> None:
    shared.record(name, "pin", id, at=moment(at, "--at"))


@command("unpin support m12")
def unpin(name: Name, id: MemoryId, shared: MemoryOptions, at: At = None) -> None:
    shared.record(name, "unpin", id, at=moment(at, "--at"))


@command("retype support m12 rule")
def retype(
    name: Name,
    id: MemoryId,
    type: Annotated[str, typer.Argument(metavar="TYPE", help="The new type, which picks the lifespan.")],
    shared: MemoryOptions,
    at: At = None,
) -> None:
    shared.record(name, "retype", id, type, moment(at, "--at"))


@command("supersede support m07 m31")
def supersede(
    name: Name,
    id: MemoryId,
    by: Annotated[str, typer.Argument(metavar="BY", help="The id of the memory that replaces it.")],
    shared: MemoryOptions,
    at: At = None,
) -> None:
    shared.record(name, "supersede", id, by, moment(at, "--at"))


@command("withdraw support 3 --reason 'Wrong file'")
def withdraw(
    name: Name,
    snapshot: Annotated[int, typer.Argument(metavar="SNAPSHOT", help="Its number in `stores`.")],
    shared: EntryOptions,
) -> None:
    """It needs --reason, and `undo` brings it back."""
    opened = shared.open()
    seq = opened.withdraw(name, snapshot, actor=shared.who, reason=shared.reason)
    if shared.as_json:
        print_json(seq=seq, kind="withdraw", snapshot=snapshot)
    else:
        newest = opened.snapshots(name)[-1].number
        say(f"Entry {seq}: withdrew snapshot {snapshot}. The store is snapshot {newest}.")


@command("undo support 41 --reason 'Wrong memory'")
def undo(name: Name, seq: Seq, shared: EntryOptions) -> None:
    opened = shared.open()
    notices = opened.enforcement(name).if_undone(seq)
    added = opened.undo(name, seq, actor=shared.who, reason=shared.reason)
    if shared.as_json:
        print_json(seq=added, kind="undo", undoes=seq, problems=notices)
    else:
        say(f"Entry {added}: undid entry {seq}.")
        say_notices(notices)


@command("log support --id m12", brief=True)
def log(
    name: Name,
    id: Annotated[str | None, typer.Option("--id", metavar="ID", help="Only this memory.")] = None,
    scope: OnlyScope = None,
    last: Annotated[
        int | None,
        typer.Option("--last", metavar="N", min=1, max=2**31 - 1, help="Only the newest N entries."),
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: AsJson = False,
) -> None:
    opened = open_workspace(workspace)
    if as_json:
        pages = opened.log_pages(name, scope=scope, id=id, last=last)
        events = (page.with_columns(pl.col("terms").str.json_decode(_TERMS)) for page in pages)
        print_json_pages("events", events, {"head": opened.head()})
        return
    with opened.choosing(name, scope=scope, id=id) as chosen:
        entries = pl.concat(map(chosen.read, chosen.pages(last or (15 if is_brief() else None))))
        size, several = chosen.count(), chosen.names_several_scopes()
    if entries.is_empty():
        say("The ledger has no such entry. Leave out --id and --scope to see them all.")
    if size > entries.height:
        hint = "--last N sets how many" if last else "add --details to see all"
        say(f"The last {entries.height:,} of {size:,} entries; {hint}.", "dim")
    rows = entries.select(
        "seq",
        pl.col("at").dt.strftime("%Y-%m-%d %H:%M").alias("at (UTC)"),
        "actor",
        KIND,
        *(["scope"] if several else []),
        *("id", DETAIL, "value"),
        pl.col("reason").replace("", None),
    )
    said = rows.select(column.name for column in rows if column.null_count() < rows.height)
    print_table(said, None, whole=True)


@command("verify --head HASH-FROM-A-REPORT")
def verify(
    head: Annotated[
        str | None, typer.Option("--head", metavar="HASH", help="A head hash that was kept elsewhere.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: AsJson = False,
) -> None:
    """Exits 1 if one was altered."""
    found = open_workspace(workspace).verify(head)
    if as_json:
        print_json(found)
    else:
        say(found.message, "bold green" if found.ok else "bold red")
        if found.ok and found.head:
            say(f"Head: {found.head}")
    raise typer.Exit(0 if found.ok else 1)


@command("replay 41")
def replay(seq: Seq, workspace: WorkspaceOption = None, as_json: AsJson = False) -> None:
    """Exits 1 if the result differs, and 2 if it was pruned."""
    found = open_workspace(workspace).replay(seq)
    if as_json:
        print_json(found)
    else:
        say(found.message, "bold green" if found.same else "bold yellow" if found.pruned else "bold red")
    raise typer.Exit(0 if found.same else 2 if found.pruned else 1)
