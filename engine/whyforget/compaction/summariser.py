"""Both compaction loops through the user's own summariser."""

from functools import cache

import polars as pl

from whyforget.compaction.loops import claims_to_compact
from whyforget.compaction.matching import match_claims
from whyforget.compaction.program import TIMEOUT, summarise_with, without_arguments
from whyforget.compaction.saved_run import Claim, ClaimEstimate, Round, SummariserRun, SummaryLoop
from whyforget.exam.evidence import FORBIDDEN
from whyforget.exam.grading import Grading
from whyforget.model.errors import InputError
from whyforget.model.progress import Progress
from whyforget.policy.ranking import Ranking


def summariser_drift(
    ranking: Ranking,
    command: str,
    *,
    grading: Grading | None = None,
    rounds: int = 4,
    timeout: float = TIMEOUT,
    progress: Progress | None = None,
) -> SummariserRun:
    claims = claims_to_compact(ranking, rounds)
    ids, contents = claims["id"].to_list(), claims["content"].to_list()
    scope = ranking.memories.join(claims, on="row", how="semi")["scope"][0]

    def round_of(text: str, findings: list[ClaimEstimate]) -> Round:
        rows = claims["row"].filter([finding.survived for finding in findings])
        failing = None if grading is None else _failing(grading, scope, rows)
        return Round(text=text, matches=findings, failing=failing)

    @cache
    def judged(text: str) -> Round:
        matches = zip(ids, match_claims(contents, text), strict=True)
        return round_of(
            text,
            [
                ClaimEstimate(id=id, survived=m.survived, sentence=m.sentence, score=m.score)
                for id, m in matches
            ],
        )

    originals = [Claim(id=id, content=content) for id, content in zip(ids, contents, strict=True)]
    start = round_of(
        "\n".join(map(_as_sentence, contents)),
        [ClaimEstimate(id=claim.id, survived=True, sentence=claim.content, score=1) for claim in originals],
    )
    naive, rederived = [start], [start]
    # Idempotence needs two runs, however few rounds are shown.
    runs = max(rounds, 2)
    for number in range(1, runs + 1):
        if progress:
            progress((number - 1) / runs, f"Summarising, round {number} of {runs}")
        try:
            rederived.append(judged(summarise_with(command, f"{start.text}\n", timeout)))
            # The first round is the same job in both loops.
            naive.append(
                judged(summarise_with(command, f"{naive[-1].text}\n", timeout))
                if number > 1
                else rederived[1]
            )
        except InputError as error:
            place = f"{error.place}, round {number}" if number > 1 else error.place
            raise InputError(place, error.problem, error.mend) from None

    def loop(held: list[Round]) -> SummaryLoop:
        return SummaryLoop(idempotent=held[1].survivors == held[2].survivors, rounds=held[: rounds + 1])

    return SummariserRun(
        kind="summariser-run",
        store=ranking.store.name,
        command=without_arguments(command),
        originals=originals,
        naive=loop(naive),
        rederived=loop(rederived),
    )


def _as_sentence(claim: str) -> str:
    """One line with a full stop, since a model may not see line ends."""
    line = " ".join(claim.split())
    return line if line.endswith(tuple(".!?。！？")) else f"{line}."


def _failing(grading: Grading, scope: str, rows: pl.Series) -> list[str]:
    groups = grading.evidence.links.group_by("question", "group").agg(
        held=pl.col("row").is_in(rows.implode()).any()
    )
    failed = groups.filter(pl.col("held") == (pl.col("group") == FORBIDDEN))
    questions = grading.evidence.questions.filter(pl.col("scope") == scope)
    return questions.join(failed, on="question", how="semi").sort("question")["id"].to_list()
