"""The options that every command which reads a store shares."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from whyforget.api.loading import load_exam, load_policy, load_store
from whyforget.exam.grading import Grading, grade
from whyforget.model.errors import InputError
from whyforget.model.exam import Exam
from whyforget.model.store import Store
from whyforget.model.text import UNITS
from whyforget.policy.files import changed, parse_settings
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import rank
from whyforget.policy.settings import Policy

StoreName = Annotated[str, typer.Argument(metavar="STORE", help="A file, or a sample's name.")]
ExamFile = Annotated[
    str | None, typer.Option("--exam", metavar="FILE", help="The exam, unless the store brings its own.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Shared:
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help="The store's format, if not detected.")
    ] = None
    policy: Annotated[str, typer.Option(metavar="NAME|FILE", help="A policy's name, or a policy file.")] = (
        "default"
    )
    cap: Annotated[
        int | None, typer.Option(metavar="N", help="The cap for each scope; else the policy's.")
    ] = None
    unit: Annotated[str | None, typer.Option(metavar="NAME", help=f"The cap's unit: {', '.join(UNITS)}.")] = (
        None
    )
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="A date, latest, latest-per-scope or now.")
    ] = None
    scope: Annotated[str | None, typer.Option(metavar="NAME", help="Only this scope's memories.")] = None
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Change a policy setting, such as tiers.long_term=0."
        ),
    ] = None
    cap_only: Annotated[
        bool, typer.Option("--cap-only", help="Set the floor to 0, so that nothing fades.")
    ] = False

    def load_policy(self) -> Policy:
        policy = load_policy(self.policy, parse_settings(self.settings or []))
        for option, key, value in (
            ("--cap", "cap", self.cap),
            ("--unit", "unit", self.unit),
            ("--cap-only", "tiers.long_term", 0 if self.cap_only else None),
        ):
            policy = policy if value is None else changed(policy, {key: value}, option)
        return policy

    def load_store(self, store: str) -> Store:
        return load_store(store, format=self.format)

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
    """Show Typer the fields of `Shared` in place of the command's `shared` parameter."""
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "shared"]
    common = inspect.signature(Shared).parameters

    @functools.wraps(command)
    def run(**values: Any) -> None:
        shared = Shared(**{name: values.pop(name) for name in common})
        command(shared=shared, **values)

    parameters = [*own, *common.values()]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
