"""What a policy's scorer provides, and the traits that it declares."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import polars as pl

from whyforget.model.errors import InputError, Notice, choose_from
from whyforget.model.policy import Policy
from whyforget.model.state import days_since
from whyforget.model.text import Unit

TERM = "term."
DECIMALS = 9
"""Scores are compared at this precision, so 0.5 + 0.1 − 0.2 is on the 0.40 bound and not under it."""
LAST_ACCESS = pl.max_horizontal("clock", "last_used_at")
"""The latest creation, confirmation or use."""
IDLE_DAYS = days_since(LAST_ACCESS).clip(lower_bound=0)
COLUMNS = (
    *("content", "type", "topic", "size", "age_days", "idle_days"),
    *("access_count", "importance", "authority", "explicit", "activity"),
)
"""What a scorer's `terms` may read."""

Row = dict[str, Any]
Trait = Literal["half-lives", "time-to-live", "reads-words", "use-moves-others", "loaded-whole"]
"""`half-lives`: `score` adds `half_life_days`. `use-moves-others`: `prepare` reads the last access.
`loaded-whole`: the agent loads what is kept into every prompt."""


@dataclass(frozen=True)
class TermLabel:
    """How one term of one memory is shown."""

    label: str
    """The input in a few words, such as "used 3 times"."""
    origin: str = "given"
    """`given`, `inferred` or `absent`."""
    evidence: str = ""
    """For an inferred signal, the rule and the words behind it."""


@dataclass(frozen=True, eq=False)
class Fading:
    day: pl.Expr = field(default_factory=lambda: pl.lit(None, pl.Int64))
    """The first whole day of age on which a scored memory has faded."""
    floor: float | None = None
    reason: str = "the policy lets it go"
    """Where there is no floor."""


@dataclass(frozen=True, eq=False, repr=False)
class Scorer:
    """A policy of your own, to name in the entry-point group `whyforget.policies`.

    Each of the `terms` is a Polars expression of one memory's columns. They add up to its strength, and the
    weakest memory goes first. `labels` says how to word a term.

    >>> import polars as pl
    >>> Scorer("brief", "Short memories stay.", {"brevity": 10 / (10 + pl.col("content").str.len_chars())})
    <Scorer 'brief': Short memories stay.>
    """

    name: str
    summary: str
    """A built-in policy is a subclass that sets these two, and overrides `score` and `word_terms`."""
    terms: Mapping[str, pl.Expr] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    traits: ClassVar[tuple[Trait, ...]] = ()
    words_read: ClassVar[tuple[str | pl.Expr, ...] | None] = None
    """The columns that `word_terms` reads, so that memories alike in them are worded once. None is all."""
    can_fade: ClassVar[bool] = False
    """Its memories fade if the policy has a floor."""
    edition: ClassVar[int] = 1
    """Rises when its rules or weights change. A `RecordedPolicy` asks for those of an earlier one."""
    own_cap: ClassVar[tuple[int, Unit] | None] = None
    """The cap that comes with the policy's name, where the system that it follows has a fixed one."""

    def __post_init__(self) -> None:
        if not self.terms and type(self).score is Scorer.score:
            raise self._fault("it has no terms", "Give it at least one")
        for name, term in self.terms.items():
            if name in ("clamp", "decay"):
                raise self._fault(f"the term name {name!r} is reserved", "Rename the term")
            if not isinstance(term, pl.Expr) or not term.meta.is_row_separable():
                mend = "Use pl.col or pl.lit, with nothing such as max or rank that reads other memories"
                raise self._fault(f"the term {name!r} is not an expression of one memory", mend)
            for column in set(term.meta.root_names()) - set(COLUMNS):
                raise self._fault(
                    f"the term {name!r} reads no known column: {column!r}", choose_from(column, COLUMNS)
                )

    def __repr__(self) -> str:
        return f"<Scorer {self.name!r}: {self.summary}>"

    def _fault(self, problem: str, mend: str) -> InputError:
        return InputError(f"Policy {self.name!r}", problem, mend)

    def prepare(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        """Adds what depends on a memory's neighbours. It may not read weights, half-lives or tiers."""
        return state

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        """Adds `term.<signal>` columns that sum to `salience`, `strength` in 0–1, `sort_key` and `faded`.

        Each row's result depends on that row alone, so remedies can be tried on one row.
        """
        terms = {name: term.cast(pl.Float64) for name, term in self.terms.items()}
        try:
            values = (
                state.with_columns(idle_days=IDLE_DAYS).select(*COLUMNS).with_columns(**terms)[list(terms)]
            )
        except pl.exceptions.PolarsError as error:
            raise self._fault(f"a term fails: {str(error).splitlines()[0]}", "Correct the term") from error
        for value in values:
            if not value.is_finite().all():
                raise self._fault(f"the term {value.name!r} is not finite", "Guard against dividing by 0")
        known = state.with_columns(value.is_not_null().alias(f"known.{value.name}") for value in values)
        return clamped(known, {value.name: pl.lit(value.fill_null(0.0)) for value in values})

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        """The label of each term of a scored row, by signal."""
        return {
            name: TermLabel(self.labels.get(name, name), "given" if row[f"known.{name}"] else "absent")
            for name in self.terms
        } | CLAMP

    def word_decay(self, row: Row, policy: Policy) -> TermLabel | None:
        """The label of the step from salience to strength, if they can differ."""
        return None

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        """What the scorer had to assume about these live memories."""
        return []

    def fading(self, policy: Policy) -> Fading:
        """When and why a memory fades. By default none does."""
        return Fading()


CLAMP = {"clamp": TermLabel("clamp to 0–1")}


def clamped(state: pl.DataFrame, terms: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """Scores by the sum of the terms, with one more that holds salience within 0–1. Nothing fades."""
    columns = {TERM + name: term for name, term in terms.items()}
    total = pl.col("sort_key")
    salience = total.clip(0, 1)
    return (
        state.with_columns(**columns)
        .with_columns(sort_key=pl.sum_horizontal(*columns).round(DECIMALS))
        .with_columns(
            (salience - total).alias(TERM + "clamp"), salience=salience, strength=salience, faded=False
        )
    )
