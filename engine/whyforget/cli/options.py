"""The options that commands share."""

import dataclasses
import functools
import inspect
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import pydantic
import typer

from whyforget.cli.commands import DECLARED
from whyforget.cli.output import BRIEF, as_flags, progress_bar, stage_progress, warn
from whyforget.model.errors import InputError, describe_invalid
from whyforget.model.policy import FLOOR, Policy, parse_settings
from whyforget.model.reading import ReadOptions
from whyforget.model.text import UNITS
from whyforget.model.times import parse_as_of
from whyforget.policy.files import changed, with_saved_cap
from whyforget.policy.registry import scorer_named
from whyforget.read.transcripts import may_be_transcript, transcript_refused
from whyforget.read.writing import check_writable
from whyforget.sources.opening import (
    check_files,
    check_settings,
    load_policy,
    source_of,
)
from whyforget.sources.saved import open_workspace
from whyforget.sources.source import Source
from whyforget.study import Study
from whyforget.workspace.location import local_actor

if TYPE_CHECKING:
    from whyforget.workspace.workspace import Workspace


Needs = Literal["exam", "evidence", "log"] | None
"""What a command cannot do without. A log may stand in for an exam.

`evidence` is an exam, or else a policy that cuts a memory file as its agent does.
"""
StoreName = Annotated[
    str, typer.Argument(metavar="STORE", help="A file, folder, address, sample or store in the workspace.")
]
ExamFile = Annotated[
    str | None, typer.Option("--exam", metavar="FILE", help="The exam, unless the store brings its own.")
]
WorkspaceOption = Annotated[
    str | None,
    typer.Option("--workspace", metavar="PATH|URL", help="Else $WHYFORGET_WORKSPACE, else your data folder."),
]
Fallback = Annotated[
    bool | None,
    typer.Option(
        "--fallback/--no-fallback", help="Search hidden memories when the best visible hit is weak."
    ),
]
Hybrid = Annotated[bool, typer.Option("--hybrid", help="Search by meaning as well as words.")]
ModelOption = Annotated[str | None, typer.Option(metavar="NAME|FOLDER", help="Hybrid, with this model.")]
JudgeOption = Annotated[
    str | None,
    typer.Option("--judge", metavar="words|model|COMMAND", help="Else the model once it was used, or words."),
]
Details = Annotated[bool, typer.Option("--details", help="Show everything, not only what fits a screen.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Target = Annotated[float, typer.Option(help="The share of questions that are not critical that must pass.")]
Margin = Annotated[float, typer.Option(help="Room to leave above the minimum cap.")]
Price = Annotated[float | None, typer.Option(help="Of a million prompt tokens, to show a saving as money.")]
Rate = Annotated[float | None, typer.Option(help="Requests a day, to go with --price.")]
Confidence = Annotated[float, typer.Option(help="The certificate's confidence.")]


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help)


Cap = Annotated[int | None, _option("--cap", "N", "The cap for each user; else the policy's.")]
UnitName = Annotated[str | None, _option("--unit", "NAME", f"One of {', '.join(UNITS)}.")]
AsOfDate = Annotated[str | None, _option("--as-of", "DATE", "Or latest, latest-per-scope, now.")]
OnlyScope = Annotated[str | None, _option("--scope", "NAME", "Only this user.")]
Settings = Annotated[list[str] | None, _option("--set", "KEY=VALUE", "Such as salience.use=0.1.")]
Fade = Annotated[bool, _option("--fade", None, f"Also forget what is weaker than {FLOOR}, whatever the cap.")]
NoFade = Annotated[bool, typer.Option("--no-fade", "--cap-only", help="Forget only what the cap evicts.")]
PolicyName = Annotated[str | None, _option("--policy", "NAME|FILE", "Else the saved one, or default.")]
NoInfer = Annotated[bool, _option("--no-infer", None, "Infer no signal from wording.")]


@dataclasses.dataclass(frozen=True, kw_only=True)
class HowToRead:
    """The options that say how to read a store."""

    format: Annotated[str | None, _option("--format", "NAME", "The format, if not detected.")] = None
    more: Annotated[list[str] | None, _option("--with", "FILE", "Another file of the same store.")] = None
    dated: Annotated[list[str] | None, _option("--dated", "FILE=DATE", "When it was exported.")] = None
    in_order: Annotated[bool, _option("--in-order", None, "The exports are named oldest first.")] = False
    log: Annotated[str | None, _option("--log", "FILE", "A log of searches, or of uses.")] = None
    usage: Annotated[str | None, _option("--usage", "FILE", "A log that gives only uses.")] = None
    top: Annotated[int | None, _option("--top", "K", "How many hits of a search count; else 1.")] = None
    map: Annotated[list[str] | None, _option("--map", "FIELD=COLUMN", "Such as content=note.")] = None
    date_order: Annotated[str | None, _option("--date-order", "dmy|mdy", "Settles 03/04/2026.")] = None
    decimal: Annotated[str | None, _option("--decimal", ".|,", "Settles 1,234.")] = None
    encoding: Annotated[str | None, _option("--encoding", "NAME", "Such as cp1252.")] = None
    sheet: Annotated[str | None, _option("--sheet", "NAME", "A workbook's sheet.")] = None
    table: Annotated[str | None, _option("--table", "NAME", "A database's table.")] = None
    collection: Annotated[str | None, _option("--collection", "NAME", "Of Chroma or mem0.")] = None
    skip_bad_rows: Annotated[bool, _option("--skip-bad-rows", None, "Skip and list bad rows.")] = False
    group_namespaces: Annotated[
        bool, _option("--group-namespaces", None, "Nested namespaces are one user.")
    ] = False
    no_infer: NoInfer = False
    workspace: WorkspaceOption = None

    @functools.cached_property
    def closing(self) -> ExitStack:
        """What stays open until the command ends."""
        return ExitStack()

    @property
    def log_file(self) -> str | None:
        if self.log and self.usage:
            raise InputError("--usage", "--log gives the uses too", "Give one of them")
        return self.log or self.usage

    @property
    def read_options(self) -> ReadOptions:
        pairs = [pair.partition("=") for pair in self.map or []]
        for field, equals, column in pairs:
            if not (field and column):
                raise InputError(
                    f"--map {field}{equals}{column}", "this is not FIELD=COLUMN", "Write it as content=note"
                )
        same = ("format", "date_order", "decimal", "encoding", "sheet", "skip_bad_rows", "in_order")
        values = {
            name: getattr(self, name) for name in (*same, "group_namespaces", "table", "collection", "top")
        }
        values["dated"] = dict(pair.rpartition("=")[::2] for pair in self.dated or [])
        if "" in values["dated"]:
            raise InputError("--dated", "this is not FILE=DATE", "Write it as april.json=2026-04-30")
        try:
            # Only what was given, since a live store's name remembers the rest.
            values["infer"] = not self.no_infer
            usual = ReadOptions()
            given = {name: value for name, value in values.items() if value != getattr(usual, name)}
            return ReadOptions(**given, map={field.strip(): column for field, _, column in pairs})
        except pydantic.ValidationError as error:
            option = "--" + str(error.errors()[0]["loc"][0]).replace("_", "-")
            raise InputError(option, describe_invalid(error, lambda key: "it"), "Correct the value") from None

    def source(self, *stores: str) -> Source:
        found = source_of(*stores, *(self.more or []), options=self.read_options, workspace=self.workspace)
        for notice in found.notices:
            if notice.kind == "shadowed":
                warn(f"Note: {notice.message}", "yellow")
        return found


@dataclasses.dataclass(frozen=True, kw_only=True)
class Shared(HowToRead):
    """The reading and policy options, which open a `Study`."""

    policy: PolicyName = None
    cap: Cap = None
    unit: UnitName = None
    as_of: AsOfDate = None
    scope: OnlyScope = None
    settings: Settings = None
    fade: Fade = False
    no_fade: NoFade = False

    @property
    def changes_policy(self) -> bool:
        """In more than its cap."""
        return bool(self.policy is not None or self.unit or self.settings or self.fade or self.no_fade)

    def policy_for(self, own: Policy | None, *, is_samples: bool = False) -> Policy:
        """The store's `own` policy, with the options' changes. `--policy` keeps only a saved one's cap."""
        base = own if own and self.policy is None else load_policy(self.policy or "default")
        policy = self.applied_to(base)
        if policy.unit != base.unit and self.cap is None and "cap" not in parse_settings(self.settings or []):
            if base is own and not is_samples:  # a pass must not enforce the saved number in another unit
                policy = Policy.model_validate(policy.model_dump(exclude={"cap"}))
            now = policy.cap_label
            warn(f"Note: The unit changed and no cap is given, so this is {now}. Add --cap N.", "yellow")
        if self.fade and not scorer_named(policy.name).can_fade:
            warn(f"Note: Nothing fades under the policy {policy.name}, even with --fade.", "yellow")
        return policy if is_samples else with_saved_cap(policy, own)

    def applied_to(self, base: Policy) -> Policy:
        """With every policy option but `--policy`."""
        if self.fade and self.no_fade:
            raise InputError("--fade", "--no-fade says the opposite", "Give one of them")
        policy = changed(base, parse_settings(self.settings or []))
        for key, value in (("cap", self.cap), ("unit", self.unit)):
            if value is not None:
                policy = changed(policy, {key: value}, f"--{key}")
        return policy.with_fading(self.fade) if self.fade or self.no_fade else policy

    def study(self, store: str, exam: str | None = None, needs: Needs = None, **standard: Any) -> Study:
        """`standard` is any of target, margin and confidence."""
        return self.study_of(*self.checked(store, exam, needs, **standard), exam, **standard)

    def checked(
        self, store: str, exam: str | None, needs: Needs = None, **standard: Any
    ) -> tuple[Source, Policy]:
        """Whatever can be refused without reading the store is refused here."""
        source = self.source(store)
        policy = self.policy_for(source.policy(), is_samples=source.is_bundled)
        check_files(exam, self.log_file)
        check_settings(as_of=self.as_of, **standard)
        if needs == "log" and self.log_file is None and not source.may_bring_log():
            raise InputError(
                source.names()[0], "a backtest needs a log of searches", 'Name one with `log="FILE"`'
            )
        needs_exam = needs == "exam" or (needs == "evidence" and not scorer_named(policy.name).own_cap)
        if needs_exam and exam is None and self.log_file is None and not source.may_bring_exam():
            mend = 'Name one with `exam="FILE"`, or a log of searches with `log="FILE"`'
            if needs == "evidence" and store.lower().endswith(".md"):
                mend = 'Name the agent that loads it, with `policy="claude-code"` or `policy="openclaw"`'
            elif store.endswith(".jsonl") and Path(store).is_file() and may_be_transcript(store, None):
                raise transcript_refused(store)
            raise InputError(source.names()[0], "this store brings no exam", mend)
        return source, policy

    def check_output(self, path: str | None, *read: str | None) -> None:
        if path is not None:
            check_writable(path, self.files_read(*read))

    def study_of(self, source: Source, policy: Policy, exam: str | None, **standard: Any) -> Study:
        with progress_bar() as progress:
            opened = Study.open(
                source,
                policy=policy,
                exam=exam,
                log=self.log_file,
                scope=self.scope,
                options=self.read_options,
                workspace=self.workspace,
                progress=progress,
            )
        uses_only = bool(self.usage) if self.log_file else opened.uses_only
        return opened.replace(as_of=self.as_of, uses_only=uses_only, **standard)

    def files_read(self, *others: str | None) -> list[str]:
        """What a command must never write over."""
        return list(filter(None, [*others, *(self.more or []), self.log_file, self.policy]))


def command(example: str, *, brief: bool = False) -> Callable[[Callable[..., None]], None]:
    """Declare the command that the example starts with.

    Its `shared` parameter stands for that dataclass's fields, each an option.
    A `brief` command keeps its lists short, unless it is given `--details`.
    """

    def declare(function: Callable[..., None]) -> None:
        own = dict(inspect.signature(function).parameters)
        group = own.pop("shared").annotation if "shared" in own else None
        common = dict(inspect.signature(group).parameters) if group else {}

        def run(*, details: bool = not brief, **values: Any) -> None:
            if group:
                values["shared"] = group(**{name: values.pop(name) for name in common})
            with getattr(values.get("shared"), "closing", ExitStack()) as closing:
                closing.callback(BRIEF.reset, BRIEF.set(not details))
                function(**values)

        details = inspect.Parameter(
            "details", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Details
        )
        parameters = [*own.values(), *common.values(), *([details] if brief else [])]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        DECLARED[example.split()[0]] = run, function.__doc__ or "", example

    return declare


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
class EntryOptions:
    """The options of a command that adds an entry to the ledger."""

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


@dataclasses.dataclass(frozen=True, kw_only=True)
class Clustered(Shared):
    cluster: Annotated[
        str | None,
        typer.Option("--cluster", metavar="local|ADDRESS", help="Share the work among Dask workers."),
    ] = None

    def spread_study(
        self, store: str, exam: str | None = None, needs: Needs = None, **standard: Any
    ) -> Study:
        source, policy = self.checked(store, exam, needs, **standard)
        if self.cluster is None:
            return self.study_of(source, policy, exam, **standard)
        from whyforget.cli.cluster import open_on_cluster
        from whyforget.cluster.workers import connected
        from whyforget.read.pieces import CannotSplitError

        # Being stopped must still stop local workers, and remove what they put on disk.
        usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        self.closing.callback(signal.signal, signal.SIGTERM, usual)
        workers = self.closing.enter_context(connected(self.cluster, stage_progress))
        try:
            return open_on_cluster(
                workers,
                source,
                exam,
                self.scope,
                policy=policy,
                options=self.read_options,
                log=self.log_file,
                as_of=self.as_of,
                uses_only=bool(self.usage),
                **standard,
            )
        except CannotSplitError as why:
            warn(as_flags(f"Note: This runs in one process, since {why}."), "yellow")
        self.closing.close()
        return self.study_of(source, policy, exam, **standard)
