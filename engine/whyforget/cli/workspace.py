"""Putting stores in the workspace, and applying a policy to them."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from whyforget.cli.options import (
    Actor,
    AsJson,
    AsOfDate,
    Cap,
    EntryOptions,
    ExamFile,
    Fade,
    HowToRead,
    Name,
    NoFade,
    NoInfer,
    OnlyScope,
    PolicyName,
    Reason,
    Settings,
    Shared,
    UnitName,
    WorkspaceOption,
    acting,
    command,
    moment,
)
from whyforget.cli.output import print_json, print_table, progress_bar, say, say_notices, warn
from whyforget.history.exports import Export
from whyforget.model.errors import InputError, Notice
from whyforget.model.policy import Policy
from whyforget.model.text import count, join_and
from whyforget.model.times import HOW, day
from whyforget.sources.git import GitFile
from whyforget.sources.naming import arranged, files_of
from whyforget.sources.opening import source_of
from whyforget.sources.saved import Saved, open_workspace
from whyforget.sources.source import Source
from whyforget.study import Study


@dataclasses.dataclass(frozen=True, kw_only=True)
class DecisionOptions(EntryOptions):
    policy: PolicyName = None
    unit: UnitName = None
    settings: Settings = None
    fade: Fade = False
    no_fade: NoFade = False

    def policy_for(self, name: str, cap: int | None) -> Policy:
        asked = Shared(
            policy=self.policy,
            cap=cap,
            unit=self.unit,
            settings=self.settings,
            fade=self.fade,
            no_fade=self.no_fade,
        )
        saved = self.open().saved_policy(name)
        return asked.policy_for(saved)


@command("import export.json history.db --name support")
def import_files(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="The files of one export, or of several.")
    ],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="Use it again to add a snapshot.")],
    shared: HowToRead,
    taken_at: Annotated[
        str | None, typer.Option("--taken-at", metavar="DATE", help="When the newest export was made.")
    ] = None,
    exam: ExamFile = None,
    git: Annotated[bool, typer.Option("--git", help="A snapshot for each commit that changed it.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Do not ask, even if it looks like another store.")
    ] = False,
    actor: Actor = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    from whyforget.enforcement.saving import order_warning, save, store_warning

    when, who = moment(taken_at, "--taken-at"), acting(actor)
    given, opened = dataclasses.replace(shared, no_infer=True), open_workspace(shared.workspace)
    may_ask = sys.stdin.isatty() and not (yes or as_json)

    def read(source: Source) -> Study:
        source = dataclasses.replace(source, may_be_empty=name in opened.names())
        with progress_bar() as progress:
            return Study.open(
                source, exam=exam, log=given.log_file, options=given.read_options, progress=progress
            ).replace(uses_only=bool(shared.usage))

    names = [*files, *(given.more or [])]
    if git and (len(names) > 1 or when):
        raise InputError("--git", "it takes one file, and each commit's own date", "Name just the file")
    study = read(GitFile(files[0], given.read_options) if git else shared.source(*files))
    exports = study.exports() if len(names) > 1 or git or Path(files[0]).is_dir() else []
    # However much it was rewritten since, a history that began in this store is this store's.
    yes = yes or (git and opened.holding(exports[0].store, name, is_newest=False) is not None)
    if may_ask and len(names) > 1 and any(export.doubt for export in exports):
        names_in_order, options = arranged(names, given.read_options, _order_agreed(exports, names))
        study = read(source_of(*names_in_order, options=options, workspace=shared.workspace))
    stranger = "" if yes else store_warning(study, name, opened)
    if stranger and not (may_ask and typer.confirm(f"{stranger} Save it as {name} all the same?")):
        raise InputError(name, "nothing was saved", f"{stranger} Choose another --name, or add --yes")
    doubt = may_ask and order_warning(study, name, opened, when)
    written = save(
        study,
        name,
        actor=who,
        workspace=opened,
        reason=reason,
        taken_at=when,
        with_policy=study.store.policy is not None and name not in opened.names(),  # a sample's own
        as_one=len(exports) < 2,
        newest=typer.confirm(f"{doubt} Is this export the newer?", default=True) if doubt else None,
        force=True,
    )
    notices = [notice for notice in study.store.notices if notice.kind != "earlier-exports"]
    if written.note:
        notices.append(
            Notice("order-in-doubt", f"{written.note} If it is not, withdraw it and give its date.")
        )
    dates = {each.number: each.date for each in opened.snapshots(name)}
    if as_json:
        saved = [dataclasses.asdict(done) | dates[done.snapshot].json_fields() for done in written.snapshots]
        print_json(saved[-1], name=name, snapshots=saved, problems=notices)
        return
    for done in written.snapshots:
        date, place = dates[done.snapshot], f"snapshot {done.snapshot} of {name}"
        if not done.added:
            say(f"No snapshot was added: this export is already {place}.", "bold")
            continue
        say(f"Saved {count(done.memories, 'memory', 'memories')} as {place}.", "bold")
        say(f"It is of {day(date.at)}, {HOW[date.by]}." if date.at else "Nothing says when it was exported.")
        if done.left_out:
            say(f"Left out {count(done.left_out, 'erased memory', 'erased memories')}.", "yellow")
    say_notices(notices)


def _order_agreed(exports: list[Export], names: list[str]) -> list[Export]:
    order = list(exports)
    for later in (n for n, export in enumerate(exports) if export.doubt):
        first, second = (files_of(export, names)[0] for export in order[later - 1 : later + 1])
        question = f"The order is a guess: {exports[later].doubt}. Is {first} older than {second}?"
        if not typer.confirm(question, default=True):
            order[later - 1], order[later] = order[later], order[later - 1]
    return order


@command("stores")
def stores(workspace: WorkspaceOption = None, as_json: AsJson = False) -> None:
    opened = open_workspace(workspace)
    held = {name: opened.snapshots(name, withdrawn=True, pruned=True) for name in opened.names()}
    if as_json:
        print_json(stores=[{"name": name, "snapshots": snapshots} for name, snapshots in held.items()])
    elif not held:
        say("The workspace holds no store. Add one with: whyforget import FILE --name NAME")
    else:
        rows = [
            (
                name,
                f"{each.number}{' (withdrawn)' * each.withdrawn}{' (pruned)' * each.pruned}",
                each.date.when,
                each.format,
                None if each.pruned else each.memories,
            )
            for name, snapshots in held.items()
            for each in snapshots
        ]
        columns = ["store", "snapshot", "taken", "format", "memories"]
        print_table(pl.DataFrame(rows, columns, orient="row", infer_schema_length=None))


@command("apply support --cap 16 --reason 'Monthly pass'")
def apply(
    name: Name,
    shared: DecisionOptions,
    cap: Cap = None,
    as_of: AsOfDate = None,
    scope: OnlyScope = None,
    no_infer: NoInfer = False,
) -> None:
    """With no policy option, the policy last applied or signed off is used."""
    policy = shared.policy_for(name, cap)
    done = shared.open().apply(
        name, policy, actor=shared.who, as_of=as_of, scope=scope, infer=not no_infer, reason=shared.reason
    )
    if shared.as_json:
        print_json(done, policy=policy.name, cap=policy.cap)
        return
    changes = [f"{number:,} {status}" for status, number in done.changes.items() if number]
    say(f"Recorded {join_and(changes)}." if changes else "No memory changed status.", "bold")
    when = f"as of {day(done.as_of)}" if done.as_of else "no date"
    say(f"{name} · policy {policy.name} · {policy.cap_label} · {when}", "dim")


@command("sign-off support --cap 24 --reason 'March review'")
def sign_off(
    name: Name,
    cap: Annotated[int, typer.Option("--cap", metavar="N", help="The cap that was agreed.")],
    shared: DecisionOptions,
    log: Annotated[str | None, typer.Option("--log", metavar="FILE", help="Else the remembered log.")] = None,
) -> None:
    """One that fails needs --reason. Without --policy, it is for the policy last applied or signed off."""
    from whyforget.enforcement.signing import sign_off_terms

    policy = shared.policy_for(name, cap)
    study = Study.open(Saved(shared.open(), name), policy=policy, log=log)
    terms, seq = sign_off_terms(study), study.sign_off(actor=shared.who, reason=shared.reason)
    if shared.as_json:
        print_json(terms.facts(), seq=seq, policy=policy.name, cap=policy.cap, unit=policy.unit)
    else:
        say(f"Entry {seq}: signed off {policy.cap_label} under policy {policy.name}.")
        say(" · ".join(f"{label}: {fact}" for label, fact in terms.described().items()), "dim")
    if terms.needs_reason:
        warn(f"Warning: {terms.sentence} {terms.detail}", "yellow")
    elif not shared.as_json:
        say(terms.sentence)
