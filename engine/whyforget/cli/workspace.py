"""Putting stores in the workspace, and applying a policy to them."""

import dataclasses
from typing import Annotated

import polars as pl
import typer

from whyforget.api.study import Study
from whyforget.cli.options import (
    AsJson,
    AsOfDate,
    Cap,
    CapOnly,
    ExamFile,
    HowToRead,
    NoInfer,
    OnlyScope,
    PolicyName,
    Settings,
    Shared,
    UnitName,
    WorkspaceOption,
    say_what_is_reset,
    with_shared,
)
from whyforget.cli.output import print_json, print_table, progress_bar, say, say_notices, warn
from whyforget.cli.workspace_options import Actor, Name, Reason, Writing, acting, moment
from whyforget.model.policy import Policy
from whyforget.model.text import cap_label, count, join_and
from whyforget.model.times import day
from whyforget.sources.saved import open_workspace

app = typer.Typer()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Deciding(Writing):
    policy: PolicyName = None
    unit: UnitName = None
    settings: Settings = None
    cap_only: CapOnly = False

    def policy_for(self, name: str, cap: int | None, *, cap_resets: bool) -> Policy:
        asked = Shared(
            policy=self.policy, cap=cap, unit=self.unit, settings=self.settings, cap_only=self.cap_only
        )
        saved = self.open().saved_policy(name)
        if not saved or not cap_resets or cap is None or asked.changes_policy:
            return asked.policy_for(saved)
        policy = asked.policy_for(None)
        say_what_is_reset(saved, policy, ["cap"])
        return policy


@app.command("import", epilog="Example: whyforget import export.json history.db --name support")
@with_shared
def import_files(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="The files of one export.")],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="Use it again to add a snapshot.")],
    shared: HowToRead,
    taken_at: Annotated[
        str | None, typer.Option("--taken-at", metavar="DATE", help="When the export was made.")
    ] = None,
    exam: ExamFile = None,
    actor: Actor = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Save a store in the workspace, as a dated snapshot."""
    when, who = moment(taken_at, "--taken-at"), acting(actor)
    given = dataclasses.replace(shared, no_infer=True)
    with progress_bar() as progress:
        study = Study.open(
            given.source(*files), exam=exam, log=given.usage, options=given.read_options, progress=progress
        )
    (done,) = study.save(
        name,
        actor=who,
        workspace=open_workspace(shared.workspace),
        reason=reason,
        taken_at=when,
        with_policy=False,
        as_one=True,
    ).snapshots
    if as_json:
        print_json({"name": name, **dataclasses.asdict(done)})
        return
    say(f"Saved {count(done.memories, 'memory', 'memories')} as snapshot {done.snapshot} of {name}.", "bold")
    if done.left_out:
        say(f"Left out {count(done.left_out, 'erased memory', 'erased memories')}.", "yellow")
    say_notices(study.store.notices)


@app.command(epilog="Example: whyforget stores")
def stores(workspace: WorkspaceOption = None, as_json: AsJson = False) -> None:
    """List the workspace's stores and their snapshots."""
    opened = open_workspace(workspace)
    held = {
        name: [dataclasses.asdict(each) for each in opened.snapshots(name, withdrawn=True)]
        for name in opened.names()
    }
    if as_json:
        print_json({"stores": [{"name": name, "snapshots": snapshots} for name, snapshots in held.items()]})
    elif not held:
        say("The workspace holds no store. Add one with: whyforget import FILE --name NAME")
    else:
        rows = [
            (
                name,
                f"{each['number']}{' (withdrawn)' * each['withdrawn']}",
                day(each["taken_at"]),
                each["format"],
                each["memories"],
            )
            for name, snapshots in held.items()
            for each in snapshots
        ]
        print_table(pl.DataFrame(rows, ["store", "snapshot", "taken", "format", "memories"], orient="row"))


@app.command(epilog="Example: whyforget apply support --cap 16 --reason 'Monthly pass'")
@with_shared
def apply(
    name: Name,
    shared: Deciding,
    cap: Cap = None,
    as_of: AsOfDate = None,
    scope: OnlyScope = None,
    no_infer: NoInfer = False,
) -> None:
    """Run a policy and record each change of status.

    With no policy option, the policy last applied or signed off is used.
    """
    policy = shared.policy_for(name, cap, cap_resets=True)
    done = shared.open().apply(
        name, policy, actor=shared.who, as_of=as_of, scope=scope, infer=not no_infer, reason=shared.reason
    )
    if shared.as_json:
        print_json({**dataclasses.asdict(done), "policy": policy.name, "cap": policy.cap})
        return
    changes = [f"{number:,} {status}" for status, number in done.changes.items() if number]
    say(f"Recorded {join_and(changes)}." if changes else "No memory changed status.", "bold")
    when = f"as of {day(done.as_of)}" if done.as_of else "no date"
    say(f"{name} · policy {policy.name} · {cap_label(policy.cap, policy.unit)} · {when}", "dim")


@app.command("sign-off", epilog="Example: whyforget sign-off support --cap 24 --reason 'March review'")
@with_shared
def sign_off(
    name: Name,
    cap: Annotated[int, typer.Option("--cap", metavar="N", help="The cap that was agreed.")],
    shared: Deciding,
) -> None:
    """Record that a cap was agreed, and whether it passes the exam.

    With no other policy option, it is a cap for the policy last applied or signed off.
    """
    policy = shared.policy_for(name, cap, cap_resets=False)
    seq, terms = shared.open().sign(name, policy, actor=shared.who, reason=shared.reason)
    if shared.as_json:
        print_json(
            {"seq": seq, "policy": policy.name, "cap": policy.cap, "unit": policy.unit, **terms.facts()}
        )
    else:
        say(f"Entry {seq}: signed off {cap_label(policy.cap, policy.unit)} under policy {policy.name}.")
        say(" · ".join(f"{label}: {fact}" for label, fact in terms.described().items()), "dim")
    if terms.needs_reason:
        unexplained = "" if shared.reason.strip() else " The ledger records that, with no reason."
        warn(f"Warning: {terms.sentence}{unexplained} {terms.detail}", "yellow")
    elif not shared.as_json:
        say(terms.sentence)
