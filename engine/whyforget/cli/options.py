"""The options that every command which reads a store shares."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import pydantic
import typer

from whyforget.api.loading import load_exam, load_policy, load_store
from whyforget.cli.output import progress_bar, warn
from whyforget.exam.grading import Grading, grade
from whyforget.model.errors import InputError, describe_invalid
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions
from whyforget.model.settings import parse_settings
from whyforget.model.store import Store
from whyforget.model.text import UNITS, cap_label
from whyforget.model.times import parse_as_of
from whyforget.policy.files import changed
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import rank

StoreName = Annotated[
    str, typer.Argument(metavar="STORE", help="A file, folder, sample or store in the workspace.")
]
ExamFile = Annotated[
    str | None, typer.Option("--exam", metavar="FILE", help="The exam, unless the store brings its own.")
]
WorkspaceOption = Annotated[
    str | None,
    typer.Option("--workspace", metavar="PATH|URL", help="Else $WHYFORGET_WORKSPACE, else your data folder."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Target = Annotated[float, typer.Option(help="The share of questions that are not critical that must pass.")]
Margin = Annotated[float, typer.Option(help="Room to leave above the minimum cap.")]
Confidence = Annotated[float, typer.Option(help="The certificate's confidence.")]


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help)


Cap = Annotated[int | None, _option("--cap", "N", "The cap for each scope; else the policy's.")]
UnitName = Annotated[str | None, _option("--unit", "NAME", f"One of {', '.join(UNITS)}.")]
AsOfDate = Annotated[str | None, _option("--as-of", "DATE", "Or latest, latest-per-scope, now.")]
OnlyScope = Annotated[str | None, _option("--scope", "NAME", "Only this scope.")]
Settings = Annotated[list[str] | None, _option("--set", "KEY=VALUE", "Such as tiers.long_term=0.")]
CapOnly = Annotated[bool, _option("--cap-only", None, "Set the floor to 0: nothing fades.")]
NoInfer = Annotated[bool, _option("--no-infer", None, "Infer no signal from wording.")]


@dataclasses.dataclass(frozen=True, kw_only=True)
class HowToRead:
    format: Annotated[str | None, _option("--format", "NAME", "The format, if not detected.")] = None
    more: Annotated[list[str] | None, _option("--with", "FILE", "Another file of the same store.")] = None
    usage: Annotated[str | None, _option("--usage", "FILE", "A usage log: scope, id, time.")] = None
    map: Annotated[list[str] | None, _option("--map", "FIELD=COLUMN", "Such as content=note.")] = None
    date_order: Annotated[str | None, _option("--date-order", "dmy|mdy", "Settles 03/04/2026.")] = None
    decimal: Annotated[str | None, _option("--decimal", ".|,", "Settles 1,234.")] = None
    encoding: Annotated[str | None, _option("--encoding", "NAME", "Such as cp1252.")] = None
    sheet: Annotated[str | None, _option("--sheet", "NAME", "A workbook's sheet.")] = None
    skip_bad_rows: Annotated[bool, _option("--skip-bad-rows", None, "Skip and list bad rows.")] = False
    no_infer: NoInfer = False
    workspace: WorkspaceOption = None

    @property
    def read_options(self) -> ReadOptions:
        pairs = [pair.partition("=") for pair in self.map or []]
        for field, equals, column in pairs:
            if not (field and column):
                raise InputError(
                    f"--map {field}{equals}{column}", "this is not FIELD=COLUMN", "Write it as content=note"
                )
        same = ("format", "date_order", "decimal", "encoding", "sheet", "skip_bad_rows")
        values = {name: getattr(self, name) for name in same}
        try:
            return ReadOptions(
                map={field.strip(): column for field, _, column in pairs}, infer=not self.no_infer, **values
            )
        except pydantic.ValidationError as error:
            option = "--" + str(error.errors()[0]["loc"][0]).replace("_", "-")
            raise InputError(option, describe_invalid(error), "Correct the value") from None

    def load_store(self, store: str, *more: str) -> Store:
        with progress_bar() as progress:
            files = (store, *more, *(self.more or []))
            return load_store(
                *files,
                options=self.read_options,
                usage=self.usage,
                progress=progress,
                workspace=self.workspace,
            )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Shared(HowToRead):
    policy: Annotated[str, _option("--policy", "NAME|FILE", "A policy's name or file.")] = "default"
    cap: Cap = None
    unit: UnitName = None
    as_of: AsOfDate = None
    scope: OnlyScope = None
    settings: Settings = None
    cap_only: CapOnly = False

    def load_policy(self) -> Policy:
        policy = self._policy()
        cap_given = self.cap is not None or "cap" in parse_settings(self.settings or [])
        if not cap_given and policy.unit != (unit := load_policy(self.policy).unit):
            was, now = cap_label(policy.cap, unit), cap_label(policy.cap, policy.unit)
            warn(f"Note: The unit changed and the number did not: {was} is now {now}. Add --cap N.", "yellow")
        return policy

    def check(self) -> None:
        """A mistyped option is refused even where no ranking will be made from it."""
        self._policy()
        if self.as_of is not None:
            parse_as_of(self.as_of)

    def files_read(self, *others: str | None) -> list[str]:
        """What a command must never write over."""
        return list(filter(None, [*others, *(self.more or []), self.usage, self.policy]))

    def _policy(self) -> Policy:
        policy = load_policy(self.policy, parse_settings(self.settings or []))
        for option, key, value in (
            ("--cap", "cap", self.cap),
            ("--unit", "unit", self.unit),
            ("--cap-only", "tiers.long_term", 0 if self.cap_only else None),
        ):
            policy = policy if value is None else changed(policy, {key: value}, option)
        return policy

    def plan(self, store: str) -> Plan:
        policy = self.load_policy()
        return cut(rank(self.load_store(store), policy, as_of=self.as_of, scope=self.scope))


def exam_for(store: Store, path: str | None) -> Exam | None:
    return store.exam if path is None else load_exam(path)


def graded(plan: Plan, path: str | None) -> Grading:
    """For commands that cannot work without an exam."""
    exam = exam_for(plan.ranking.store, path)
    if exam is None:
        raise InputError(plan.ranking.store.name, "this store brings no exam", "Name one with --exam FILE")
    return grade(plan.ranking, exam)


def with_shared(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `Shared`, or `HowToRead`, in place of the command's `shared` parameter."""
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "shared"]
    group = inspect.signature(command).parameters["shared"].annotation
    common = inspect.signature(group).parameters

    @functools.wraps(command)
    def run(**values: Any) -> None:
        shared = group(**{name: values.pop(name) for name in common})
        command(shared=shared, **values)

    parameters = [*own, *common.values()]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
