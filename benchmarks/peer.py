"""retainkit, run through its own API on the same turns and questions."""

import re
from importlib.util import find_spec
from typing import TYPE_CHECKING

import polars as pl

from benchmarks.retention import TOKENS, share_kept
from whyforget.model.store import Store

if TYPE_CHECKING:
    from retainkit import Case, Report

SEVEN_BUDGETS = (256, 512, 1024, 2048, 4096, 8192, 16384)
MISSING = "retainkit was not run, because it is not installed. Install it: pip install retainkit"


def is_available() -> bool:
    return find_spec("retainkit") is not None


def cases_of(turns: Store) -> list["Case"]:
    """A case for each conversation that has questions."""
    from retainkit import Case, Probe, Transcript, Turn

    assert turns.exam is not None
    cases = []
    for (scope,), records in turns.records.group_by("scope", maintain_order=True):
        # Our text of a turn already opens with its speaker.
        said = [Turn(name, _session(name), "", text) for name, text in records["id", "content"].iter_rows()]
        probes = tuple(
            Probe(question.id, question.text, tuple(str(group[0]) for group in question.needs))
            for question in turns.exam.questions
            if question.scope == scope
        )
        if probes:
            cases.append(Case(Transcript.from_turns(str(scope), said), probes))
    return cases


def _session(turn_id: str) -> int:
    found = re.search(r"\d+", turn_id)
    return int(found[0]) if found else 0


def peer_table(turns: Store, tokens: int = TOKENS) -> pl.DataFrame:
    """For each question-blind `policy`, the share of questions with every evidence turn kept `whole`.

    `in_part` is retainkit's own, more lenient rule: any one sentence of a turn stands for the turn.
    """
    from retainkit import DEFAULT_POLICIES, char4
    from retainkit.tokens import FRAGMENT_OVERHEAD

    def our_estimate(text: str) -> int:
        # retainkit adds a charge for the speaker's label, which our text already holds.
        return char4(text) - FRAGMENT_OVERHEAD

    cases = cases_of(turns)
    rows = []
    for policy in (policy for policy in DEFAULT_POLICIES if not policy.query_aware):
        # A question-blind policy keeps the same turns whichever question it is handed.
        pieces = pl.DataFrame(
            [
                (
                    case.transcript.id,
                    piece.source_id,
                    len(case.transcript.by_id(piece.source_id).sentences()),
                    piece.whole,
                )
                for case in cases
                for piece in policy.select(case.transcript, case.probes[0], tokens, our_estimate).fragments
            ],
            schema={"scope": pl.String, "id": pl.String, "sentences": pl.Int64, "whole": pl.Boolean},
            orient="row",
        )
        whole = pieces.filter(pl.col("whole") | (pl.len().over("scope", "id") == pl.col("sentences")))
        rows.append(
            {"policy": policy.name, "whole": share_kept(turns, whole), "in_part": share_kept(turns, pieces)}
        )
    return pl.DataFrame(rows)


def own_evaluation(cases: list["Case"]) -> "Report":
    """retainkit's own sweep of all its policies over seven budgets, as a yardstick for speed."""
    from retainkit import DEFAULT_POLICIES, run

    # Some policies cache an index by conversation id, so each run gets new ones.
    return run(cases, [type(policy)() for policy in DEFAULT_POLICIES], SEVEN_BUDGETS)
