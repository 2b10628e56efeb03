"""A policy's settings, as a policy file holds them.

The signal weights, the tier bounds and the working, episodic, semantic and procedural half-lives
are those of the Mem-101 course's `memlab`.
"""

import hashlib
import math
import tomllib
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    field_validator,
    model_validator,
)

from whyforget.model.errors import InputError
from whyforget.model.exam import Words
from whyforget.model.text import Unit, cap_label

LARGEST_CAP = 10**15
LONGEST_GRACE = 3650
LARGEST_WEIGHT = 2.0
FLOOR = 0.4
"""Where the floor is once fading is turned on."""
FADES_BY_NAME = ("ttl",)
"""To fade is all that these policies do, so whoever names one has turned fading on."""

SOFT = {"recall.pool": 12, "recall.slice": 4, "recall.cued_slice": 8, "recall.age_penalty": 0.15}
"""The gentler alternative to a cap, as changes to a policy."""


def _half_life(days: Any) -> float | Literal["never"]:
    if days == math.inf or (isinstance(days, str) and days.strip().lower() == "never"):
        return "never"
    if isinstance(days, bool) or not isinstance(days, int | float) or not 0 < days < 1e15:
        raise ValueError('should be a number of days above 0, or "never"')
    return int(days) if days == int(days) else days


def _dumped_if_changed(usual: Any, **limits: Any) -> Any:
    """For a newer setting, so that a policy which does not use it keeps its fingerprint and its file."""
    return Field(usual, exclude_if=lambda value: value == usual, **limits)


HalfLife = Annotated[Any, PlainValidator(_half_life)]
Weight = Annotated[float, Field(ge=-100, le=100)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=LARGEST_CAP)]
Size = Annotated[int, Field(ge=1, le=LARGEST_CAP)]
Days = Annotated[float, Field(ge=0.01, le=LARGEST_CAP)]
Uses = Annotated[float, Field(ge=0, le=1_000_000)]
"""A weight, counted in uses made today."""
Names = Annotated[
    tuple[Words, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]

HALF_LIFE_DAYS: dict[str, float | Literal["never"]] = {
    "status": 7,
    "working": 180,
    "episodic": 180,
    "semantic": 720,
    "preference": 720,
    "procedural": 1800,
    "decision": "never",
    "rule": "never",
}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation in (int, float):
            raise ValueError("should be a number")
        return value

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        """Only what differs from the default."""
        for name, field in type(self).model_fields.items():
            if (value := getattr(self, name)) == field.default:
                continue
            if isinstance(value, dict):
                value = {key: held for key, held in value.items() if field.default.get(key) != held}
            yield name, value


class Salience(Section):
    base: Weight = 0.5
    explicit: Weight = 0.30
    corroboration: Weight = 0.10
    """Per distinct id in `derived_from`."""
    use: Weight = 0.05
    """Per access."""
    procedure: Weight = 0.15
    """A procedure is taught once and rarely restated, so use under-serves it."""
    activity: Weight = -0.25
    hearsay: Weight = -0.20


class Tiers(Section):
    long_term: Share = 0.0
    """The floor: a weaker memory has faded. At 0 fading is off, under every policy."""
    working: Share = 0.20


class Protect(Section):
    """Matching memories are treated as pinned."""

    types: Names = ()
    topics: Names = ()
    contains: Names = ()


class RecallSettings(Section):
    """Settings for what a question recalls. Only `always_topics` also changes what is kept."""

    weight: float = Field(0.0, ge=0, le=LARGEST_WEIGHT)
    """The salience weight."""
    pool: Size = 12
    slice: Size = 10
    cued_slice: Count = 0
    age_penalty: Share = 0.0
    penalty_after_days: Count = 120
    always_topics: Names = ()
    fallback: bool = _dumped_if_changed(False)
    """Search the evicted and faded memories too, when the best visible hit is weak."""
    weak_below: Share = _dumped_if_changed(0.13)
    """A hit is weak if its relevance by words is under this. See "Falling back" in docs/benchmarks.md."""


ADAPTIVE_OPTIONS = (
    *("use_half_life_days", "head_start", "head_start_half_life_days"),
    *("standing_weight", "safety_weight"),
)


class Options(Section):
    """Settings of the policies other than the default."""

    seed: Count = 0
    """Of `random`."""
    variant: Literal["code", "paper"] = "code"
    """Which `generative-agents` and `memorybank` follow, since their code and papers differ."""
    decay_rate: float = Field(0.01, gt=0, lt=1)
    """Of `langchain`, per hour."""
    ttl_days: float = Field(90.0, gt=0, le=LARGEST_CAP)
    ttl_refresh_on_use: bool = True
    use_half_life_days: Days = _dumped_if_changed(21.0)
    head_start: Uses = _dumped_if_changed(1.0)
    head_start_half_life_days: Days = _dumped_if_changed(7.0)
    standing_weight: Uses = _dumped_if_changed(0.5)
    safety_weight: Uses = _dumped_if_changed(3.0)
    head_share: Share = _dumped_if_changed(0.75)
    """Of `openclaw`: how much of the limit goes to the top of a file that is too long."""
    tail_share: Share = _dumped_if_changed(0.25)

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if round(self.head_share + self.tail_share, 9) > 1:
            raise ValueError("should have a head_share and a tail_share that add up to 1 at most")
        return self


class Policy(Section):
    """Which scorer orders the memories, with its settings and the cap: the keys of a policy file.

    >>> Policy(cap=16, salience={"use": 0.1}, half_life_days={"status": 3})
    Policy(cap=16, salience=Salience(use=0.1), half_life_days={'status': 3})
    """

    name: str = "default"
    """Which scorer orders the memories."""
    cap: Size = 20
    """Per scope."""
    unit: Unit = "memories"
    salience: Salience = Salience()
    half_life_days: dict[str, HalfLife] = HALF_LIFE_DAYS
    tiers: Tiers = Tiers()
    protect: Protect = Protect()
    recall: RecallSettings = RecallSettings()
    options: Options = Options()
    grace_days: int = _dumped_if_changed(0, ge=0, le=LONGEST_GRACE)
    """For so many days a new memory does not fade, and ranks ahead of all but the pinned."""
    compared: int = _dumped_if_changed(1, ge=1, le=1000)
    """How many policies this one was picked from on the exam. Its certificate is corrected for that."""

    @field_validator("half_life_days")
    @classmethod
    def _extend_the_usual_types(cls, given: dict[str, HalfLife]) -> dict[str, HalfLife]:
        return HALF_LIFE_DAYS | {name.strip().lower(): days for name, days in given.items()}

    @model_validator(mode="before")
    @classmethod
    def _fade_by_name(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("name") not in FADES_BY_NAME:
            return given
        tiers = given.get("tiers", {})
        return given | {"tiers": {"long_term": FLOOR} | tiers} if isinstance(tiers, dict) else given

    def floor_under(self, name: str) -> float:
        """The floor after a switch to another policy. Fading that came with a name goes with it."""
        if name == self.name:
            return self.tiers.long_term
        if name in FADES_BY_NAME:
            return self.tiers.long_term or FLOOR
        return 0.0 if self.name in FADES_BY_NAME else self.tiers.long_term

    def with_fading(self, on: bool) -> Self:
        """A policy that has a floor already keeps it."""
        floor = (self.tiers.long_term or FLOOR) if on else 0.0
        return self.model_copy(update={"tiers": self.tiers.model_copy(update={"long_term": floor})})

    @property
    def names_a_cap(self) -> bool:
        """False where the cap is only the default, which nobody chose."""
        return "cap" in self.model_fields_set

    @property
    def cap_label(self) -> str:
        """The cap with its unit."""
        return cap_label(self.cap, self.unit)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    @property
    def ranking_fingerprint(self) -> str:
        """The same for policies whose rankings are: those that differ only in cap or in recall."""
        return self.model_dump_json(exclude={"cap", "recall", "compared"}) + repr(self.recall.always_topics)

    @property
    def lineup_fingerprint(self) -> str:
        """The same for policies that also differ in what `Scorer.prepare` may not read."""
        options = self.options.model_dump(exclude=set(ADAPTIVE_OPTIONS))
        return repr((self.name, self.unit, self.protect, self.recall.always_topics, options))


class RecordedPolicy(Policy):
    """A policy as a recorded pass ran it."""

    edition: int
    """Of its scorer's rules and weights."""


def policy_toml(policy: Policy) -> str:
    return tomli_w.dumps(policy.model_dump(mode="json", exclude_none=True))


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Read assignments such as `salience.use=0.1`. A bare word counts as text."""
    changes = {}
    for assignment in assignments:
        key, equals, written = (part.strip() for part in assignment.partition("="))
        place = f"`changes` {assignment}"
        if not (key and equals and written):
            raise InputError(place, "this is not KEY=VALUE", "Write it as salience.use=0.1")
        try:
            changes[key] = tomllib.loads(f"value = {written}")["value"]
        except tomllib.TOMLDecodeError:
            if written.startswith("[") and written.endswith("]"):  # a shell has eaten the quotes
                changes[key] = [word.strip(" \"'") for word in written[1:-1].split(",")]
            elif written[0] in "[{\"'":
                mend = "Close its brackets and quotes, as in protect.topics='[\"diet\"]'"
                raise InputError(place, "the value is not TOML", mend) from None
            else:
                changes[key] = written
    return changes


def flatten(policy: Policy) -> dict[str, Any]:
    """Every setting by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in policy:
        inner = dict(value) if isinstance(value, Section | dict) else {"": value}
        flat |= {f"{key}.{name}".rstrip("."): setting for name, setting in inner.items()}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in flat.items()}


def differences(policy: Policy, baseline: Policy) -> dict[str, Any]:
    """The changes that turn the baseline into the policy."""
    before = flatten(baseline) | {"tiers.long_term": baseline.floor_under(policy.name)}
    return {key: value for key, value in flatten(policy).items() if before.get(key) != value}
