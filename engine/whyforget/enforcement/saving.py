"""Saving a study to the workspace, and what that would replace."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import polars as pl

from whyforget.health.mends import Mend, exam_after
from whyforget.history.exports import cannot_precede, order_doubt
from whyforget.model.errors import InputError
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy, differences
from whyforget.model.reading import Upload
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import count, join_and
from whyforget.read.dating import given
from whyforget.read.identity import unrelated
from whyforget.read.logs import log_options
from whyforget.sources.live.live import Live
from whyforget.sources.opening import with_signals
from whyforget.sources.saved import open_workspace
from whyforget.sources.source import Source
from whyforget.study import Study
from whyforget.workspace.importing import Imported
from whyforget.workspace.marking import MarkLedger
from whyforget.workspace.workspace import Workspace


@dataclass(frozen=True)
class Written:
    snapshots: tuple[Imported, ...]
    sentence: str
    note: str = ""
    """That the order of the snapshots is a guess, if it is."""


def _described(policy: Policy) -> str:
    return f"{policy.name} at {policy.cap_label}"


def _placed(
    stores: list[Store], name: str, workspace: Workspace, is_newest: bool
) -> list[tuple[Store, Imported | None, int | None]]:
    """Each export, with the snapshot that it already is, and the snapshot that it must come before."""
    held = workspace.snapshots(name) if stores and name in workspace.names() else []
    placed: list[tuple[Store, Imported | None, int | None]] = []
    limit = len(held)
    for store in reversed(stores):
        same = workspace.holding(store, name, is_newest=is_newest and not placed)
        date = store.export_date
        later = [n for n, each in enumerate(held) if date.at and each.date.at and each.date.at > date.at]
        if same:
            limit = min(limit, [each.number for each in held].index(same.snapshot))
        elif date.known:
            limit = min([limit, *later])
        if held and not (same or is_newest or placed):
            limit = min([len(held) - 1, *later])
        placed.append((store, same, held[limit].number if limit < len(held) else None))
    return placed[::-1]


def save(
    study: Study,
    name: str,
    *,
    actor: str,
    workspace: str | Path | Workspace | None = None,
    reason: str = "",
    taken_at: datetime | None = None,
    with_policy: bool = True,
    as_one: bool = False,
    newest: bool | None = None,
    force: bool = False,
) -> Written:
    """Save the store, its exam and its policy. What-ifs are not saved.

    Each export becomes a snapshot, the newest dated `taken_at`; `as_one` saves just the store in view.
    An export that is there already is not added again. `newest` answers `order_warning`, and
    `force` answers `store_warning`.
    A store that is there under this name already has only its exam and policy saved.
    """
    if study.store.is_partial:  # a snapshot is of every user
        study = study.replace(scope=None)
    workspace = workspace_to_write(study, workspace)
    if not force and (why := _why_another_store(study, name, workspace)):
        problem = f"this looks like another store than the one saved as {name}"
        raise InputError(name, problem, f"{why} Choose another name, or add `force=True`")
    doubt = "" if newest is not None else order_warning(study, name, workspace, taken_at)
    if study.store.live_marks:
        stores = [given(as_read(study), taken_at)]
    else:
        stores = [given(study.store, taken_at)] if as_one else _to_save(study, name, workspace, taken_at)
    snapshots = tuple(
        same
        or workspace.import_store(
            replace(store, exam=study.exam), name, actor=actor, reason=reason, before=before
        )
        for store, same, before in _placed(stores, name, workspace, newest is not False)
    )
    has_new_policy = with_policy and study.policy != (workspace.saved_policy(name) or Policy())
    # The next pass runs the saved policy, so looking around must not change one that is in effect.
    if not (in_effect := workspace.enforcement(name).in_effect):
        remember(study, name, workspace, actor)
    policy = study.policy if has_new_policy and not in_effect else None
    wrote = workspace.save(name, policy=policy, exam=study.exam, actor=actor, reason=reason)
    parts = [f"the policy, {_described(policy)}"] if policy else []
    if added := [each for each in snapshots if each.added]:
        sentence = f"Saved {count(len(added), 'snapshot')} as {name}."
        sentence += f" It opens with {parts[0]}." if parts else ""
        sentence += " Erased memories were left out." if any(each.left_out for each in added) else ""
    elif wrote:
        sentence = f"Saved {join_and(['the exam'] * (study.exam != study.store.exam or not parts) + parts)}."
    else:
        sentence = f"Nothing new to save: {name} is as it was."
    if same := [str(each.snapshot) for each in snapshots if not each.added]:
        these = "This export is" if len(snapshots) == 1 else count(len(same), "export is", "exports are")
        sentence += f" {these} there already, as snapshot{'s' * (len(same) > 1)} {join_and(same)}."
    if has_new_policy and in_effect:
        sentence += " The policy in effect stays, until another is signed off."
    if isinstance(study.log, Upload):
        sentence += " An uploaded log gives the snapshot its uses, but its searches are not saved."
    return Written(snapshots, sentence, doubt and f"{doubt} It was saved as the newer.")


def workspace_to_write(study: Study, named: str | Path | Workspace | None) -> Workspace:
    return open_workspace(named or (study.saved.workspace if study.saved else study.workspace))


def record_mends(study: Study, mends: Sequence[Mend], actor: str, reason: str) -> range:
    """Their events go in the ledger, and the saved exam follows any memory that they merge."""
    store, saved = study.store, study.saved
    if saved is None:
        raise InputError(store.name, "only a store in the workspace has a ledger", "Import it first")
    catch_up(study, actor=actor)
    events = [event for mend in mends for event in mend.events]
    entries = saved.workspace.record_all(saved.name, events, actor=actor, reason=reason)
    if store.exam and (exam := exam_after(store.exam, mends, store, study.scope)) != store.exam:
        saved.workspace.save(saved.name, exam=exam, actor=actor, reason=reason)
    return entries


def catch_up(study: Study, *, actor: str) -> int:
    """Save a live store as it was read, so the ledger knows its new memories. Gives the number."""
    assert study.saved is not None
    workspace, name = study.saved.workspace, study.saved.name
    if study.store.live_marks is None or study.store.is_partial:
        return workspace.snapshots(name)[-1].number
    return MarkLedger(workspace, name, actor).save_snapshot(as_read(study))


def as_read(study: Study) -> Store:
    """A live store as it listed itself, with every use that is known."""
    store = study.store.without_estimates()
    uses = store.events.slice(store.recorded).sort("at", *IDENTITY)
    listed = store if store.as_listed is None else store.as_listed
    return replace(listed, events=uses, uses_logged=store.uses_logged, inferred=None)


def remember(study: Study, name: str, workspace: Workspace, actor: str) -> None:
    """Where a live store is and how it is read, and where any store's log is."""
    live = study.source if isinstance(study.source, Live) and study.source.can_mark else None
    known = live and live.enforcement
    setup = known.setup if known and known.name == name else workspace.enforcement(name).setup
    if isinstance(study.log, str) and Path(study.log).is_file():
        log = {"log": str(Path(study.log).absolute()), "uses_only": study.uses_only}
        setup = setup.model_copy(update=log if live else log | {"options": log_options(study.options)})
    if live:
        setup = setup.model_copy(update={"address": live.address, "options": live.options})
    workspace.remember(name, setup, live.place if live else None, actor=actor)


def _newest_other(study: Study, name: str, workspace: Workspace) -> Store | None:
    """The newest snapshot that still holds a memory, unless the study is of that very name."""
    if is_saved_as(study, name, workspace) or name not in workspace.names():
        return None
    held = [each for each in workspace.snapshots(name) if each.memories]
    return workspace.load(name, held[-1].number) if held else None


def _why_another_store(study: Study, name: str, workspace: Workspace) -> str | None:
    theirs = _newest_other(study, name, workspace)
    return None if theirs is None else unrelated(theirs, study.store)


def store_warning(study: Study, name: str, workspace: Workspace) -> str:
    """That the name belongs to what looks like another store; empty if it does not."""
    why = _why_another_store(study, name, workspace)
    return f"This looks like another store than the one saved as {name}. {why}" if why else ""


def order_warning(study: Study, name: str, workspace: Workspace, taken_at: datetime | None = None) -> str:
    """That this export may be older than the snapshot that it would follow; empty if that is clear."""
    theirs, ours = _newest_other(study, name, workspace), given(study.store, taken_at)
    if theirs is None or cannot_precede(theirs, ours):
        return ""
    if not (why := order_doubt(theirs, ours)) or workspace.holding(ours, name):
        return ""
    when = workspace.snapshots(name)[-1].date.when
    return f"This export may be older than the newest snapshot of {name}, of {when}: {why}."


def policy_warning(study: Study, name: str, workspace: Workspace) -> str:
    """Which policy `save` would replace, for someone to agree to; empty if no one need be asked."""
    saved = workspace.saved_policy(name) if name in workspace.names() else None
    if saved is None or saved == study.policy or workspace.enforcement(name).in_effect:
        return ""
    set_by = workspace.log(name, kinds=["apply", "save", "sign-off"])
    set_by = set_by.filter(~pl.col("undone")).drop_nulls("policy_version")
    kinds = set_by.filter(pl.col("policy_version") == pl.col("policy_version").last())["kind"].to_list()
    how = "signed-off" if "sign-off" in kinds else "applied" if "apply" in kinds else "saved"
    if how == "saved" and is_saved_as(study, name, workspace):
        return ""
    others = differences(study.policy, saved).keys() - {"name", "cap", "unit"}
    more = f", and differs in {count(len(others), 'other setting')}" if others else ""
    return f"The {how} policy of {name} is {_described(saved)}. Yours is {_described(study.policy)}{more}."


def exam_warning(study: Study, name: str, workspace: Workspace) -> str:
    """Which exam of another store `save` would replace; empty if none."""
    if study.exam is None or is_saved_as(study, name, workspace) or name not in workspace.names():
        return ""
    theirs: Exam | None = workspace.load(name).exam
    if theirs is None or theirs.fingerprint == study.exam.fingerprint:
        return ""
    return f"Your exam ({study.exam.size}) will replace that of {name} ({theirs.size})."


def is_saved_as(study: Study, name: str, workspace: Workspace) -> bool:
    saved = study.saved
    return saved is not None and saved.name == name and saved.workspace.place == workspace.place


def _to_save(study: Study, name: str, workspace: Workspace, taken_at: datetime | None) -> list[Store]:
    if is_saved_as(study, name, workspace):
        return []
    exports = study.memo("exports", study.source.exports)
    *earlier, newest = (replace(export.store, dated=export.date) for export in exports)
    if study.log and exports[-1].estimated:
        newest = replace(newest, dated=None)  # a use may be newer than any memory
    newest = with_signals(newest, study.options.model_copy(update={"infer": False}), study.log)
    stores = [*earlier, given(newest, taken_at)]
    for one, other in pairwise(stores):
        if cannot_precede(one, other):
            problem = f"{other.export_date.when} is before the previous export, of {one.export_date.when}"
            raise InputError("The date", problem, "Choose a later date, or none")
    return stores


def read_again(study: Study, source: Source) -> Study:
    """The same settings, on a fresh reading."""
    exam = None if study.exam == study.store.exam else study.exam
    fresh = study.open(
        source,
        policy=study.policy,
        exam=exam,
        log=study.log,
        options=study.options,
        workspace=study.workspace,
    )
    same = ("as_of", "scope", "what_ifs", "target", "margin", "confidence", "uses_only")
    return fresh.replace(**{name: getattr(study, name) for name in same})
