"""Both compaction loops through the user's own summariser."""

from functools import cache
from typing import Annotated, Any, Literal, Self

import polars as pl
from pydantic import BaseModel, Field, ValidationError, computed_field, model_validator

from whyforget.caps.grading import Grading
from whyforget.claims.judge import OWN_JUDGES, Judge, judged_by
from whyforget.claims.programs import output_of, without_arguments
from whyforget.claims.verdicts import Judged, Verdict, outcome
from whyforget.compaction.loops import claims_to_compact, failed_groups
from whyforget.model.errors import InputError, Progress, describe_invalid
from whyforget.model.text import count
from whyforget.policy.ranking import Ranking
from whyforget.read.files import File

TIMEOUT = 120.0
_CONTRACT = "It must read text on standard input and print the summary, in UTF-8, on standard output"


class Original(BaseModel):
    id: str
    content: str


class SavedVerdict(BaseModel):
    """The verdict on an original, as it is saved."""

    id: str
    verdict: Verdict
    sentence: str | None
    """The evidence."""

    @model_validator(mode="before")
    @classmethod
    def _with_verdict(cls, saved: Any) -> Any:
        """A result that names no judge says only whether each claim survived."""
        if isinstance(saved, dict) and "survived" in saved:
            return {"verdict": "kept" if saved["survived"] else "lost"} | saved
        return saved

    @computed_field  # type: ignore[prop-decorator]
    @property
    def survived(self) -> bool:
        return self.verdict == "kept"


class SummaryRound(BaseModel):
    text: str
    matches: list[SavedVerdict]
    invented: list[str] = []
    failing: list[str] | None
    """Ids of the exam questions that surely lack their evidence. None without an exam."""

    @property
    def verdicts(self) -> list[Verdict]:
        return [match.verdict for match in self.matches]


class SummaryLoop(BaseModel):
    idempotent: bool
    rounds: Annotated[list[SummaryRound], Field(min_length=1)]
    """From round 0, the originals."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def claims(self) -> list[int]:
        return [held.verdicts.count("kept") for held in self.rounds]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def survivors(self) -> list[str]:
        return [match.id for match in self.rounds[-1].matches if match.survived]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def unsure(self) -> list[int]:
        return [held.verdicts.count("unsure") for held in self.rounds]


class SummariserRun(BaseModel):
    """Both loops' rounds through one summariser. It is saved as JSON, which a page can open."""

    kind: Literal["summariser-run"]
    estimate: Literal[True] = True
    store: str
    command: str
    originals: Annotated[list[Original], Field(min_length=1)]
    naive: SummaryLoop
    rederived: SummaryLoop
    judge: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.naive.rounds) != len(self.rederived.rounds):
            raise ValueError("the two loops have different numbers of rounds")
        ids = [claim.id for claim in self.originals]
        for held in (*self.naive.rounds, *self.rederived.rounds):
            if [match.id for match in held.matches] != ids:
                raise ValueError("a round does not list the original claims")
        if min(self.naive.claims[0], self.rederived.claims[0]) < len(ids):
            raise ValueError("round 0 does not hold every claim")
        return self

    @property
    def loops(self) -> dict[str, SummaryLoop]:
        return {"Naive": self.naive, "Re-derived": self.rederived}

    @property
    def last_round(self) -> int:
        return len(self.naive.rounds) - 1

    @property
    def caveat(self) -> str:
        if self.judge is None:
            return "This result was estimated by matching words, without a judge. Run it again for verdicts."
        return judged_by(self.judge)

    @property
    def sentence(self) -> str:
        lasts = self.naive.rounds[-1], self.rederived.rounds[-1]
        naive, again = (outcome(last.verdicts, last.invented) for last in lasts)
        return (
            f"After {count(self.last_round, 'round')}, naive summarising has {naive}. "
            f"Re-derived from the originals, it has {again}."
        )

    @property
    def idempotence(self) -> str:
        return " ".join(
            f"{name} is idempotent: a second run changed no verdict."
            if loop.idempotent
            else f"{name} is not idempotent: a second run changed the verdicts."
            for name, loop in self.loops.items()
        )

    def claim_table(self, held: SummaryRound) -> pl.DataFrame:
        """Each claim beside its evidence, with those that are kept last."""
        rows = [
            (claim.content, match.verdict, match.sentence)
            for claim, match in zip(self.originals, held.matches, strict=True)
        ]
        table = pl.DataFrame(rows, dict.fromkeys(("claim", "verdict", "evidence"), pl.String), orient="row")
        return table.sort(pl.col("verdict") == "kept", maintain_order=True)


def read_run(source: File) -> SummariserRun:
    """The command in the file is text to show. It is never run."""
    mend = "Save one with: whyforget drift STORE --summariser CMD -o result.json"
    document = source.json()
    if not isinstance(document, dict) or document.get("kind") != "summariser-run":
        raise InputError(source.name, "it is not a saved summariser result", mend)
    try:
        return SummariserRun.model_validate(document)
    except ValidationError as error:
        raise InputError(source.name, describe_invalid(error), mend) from None


def summariser_drift(
    ranking: Ranking,
    command: str,
    *,
    grading: Grading | None,
    judge: Judge,
    rounds: int,
    timeout: float,
    progress: Progress | None,
) -> SummariserRun:
    claims = claims_to_compact(ranking, rounds)
    ids, contents = claims["id"].to_list(), claims["content"].to_list()

    def round_of(text: str, judged: list[Judged], invented: list[str]) -> SummaryRound:
        pairs = zip(ids, judged, strict=True)
        matches = [SavedVerdict(id=id, verdict=one.verdict, sentence=one.evidence) for id, one in pairs]
        failing = _failing(grading, claims["row"], judged) if grading else None
        return SummaryRound(text=text, matches=matches, invented=invented, failing=failing)

    @cache
    def judged(text: str) -> SummaryRound:
        return round_of(text, judge.judge(contents, text), judge.invented(text, contents))

    def summary_of(held: SummaryRound) -> SummaryRound:
        return judged(output_of(command, f"{held.text}\n", timeout, "`summariser`", _CONTRACT))

    whole = [Judged(text, "kept", text) for text in contents]
    # Each claim is one line with a full stop, since a model may not see line ends.
    lines = (" ".join(claim.split()) for claim in contents)
    sentences = (line if line.endswith(tuple(".!?。！？")) else f"{line}." for line in lines)
    start = round_of("\n".join(sentences), whole, [])
    naive, rederived = [start], [start]
    runs = max(rounds, 2)  # idempotence needs two, however few rounds are shown
    for number in range(1, runs + 1):
        if progress:
            progress((number - 1) / runs, f"Summarising, round {number} of {runs}")
        try:
            rederived.append(summary_of(start))
            naive.append(summary_of(naive[-1]) if number > 1 else rederived[1])  # the first job is the same
        except InputError as error:
            place = f"{error.place}, round {number}" if number > 1 else error.place
            raise InputError(place, error.problem, error.mend) from None

    def loop(held: list[SummaryRound]) -> SummaryLoop:
        return SummaryLoop(idempotent=held[1].verdicts == held[2].verdicts, rounds=held[: rounds + 1])

    return SummariserRun(
        kind="summariser-run",
        store=ranking.store.name,
        command=without_arguments(command),
        originals=claims["id", "content"].to_dicts(),
        naive=loop(naive),
        rederived=loop(rederived),
        judge=judge.name if judge.name in OWN_JUDGES else "command",
    )


def _failing(grading: Grading, rows: pl.Series, judged: list[Judged]) -> list[str]:
    """The ids of the user's questions that fail whichever way the unsure claims fall."""
    questions = grading.evidence.questions.filter(scope=grading.ranking.scope)
    for held in ({"kept"}, {"kept", "unsure"}):
        failed = failed_groups(grading, rows.filter([one.verdict in held for one in judged]))
        questions = questions.join(failed, on="question", how="semi")
    return questions.sort("question")["id"].to_list()
