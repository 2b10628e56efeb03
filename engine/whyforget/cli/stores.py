"""Commands about what a store holds and what a policy does to it."""

from typing import TYPE_CHECKING, Annotated

import polars as pl
import typer

from whyforget.analysis import inspection
from whyforget.audit.inquiry.recorded import cause_label
from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, exam_for, with_shared
from whyforget.cli.output import print_json, print_table, say, say_notices, say_setting
from whyforget.exam.grading import grade
from whyforget.exam.verdict import Verdicts
from whyforget.model.text import count
from whyforget.policy.explain import Explanation, explain
from whyforget.policy.lookup import find_memory
from whyforget.policy.plan import Plan

if TYPE_CHECKING:
    from whyforget.audit.workspace import Workspace

app = typer.Typer()


@app.command(epilog="Example: whyforget inspect priya")
@with_shared
def inspect(shared: Shared, store: StoreName, as_json: AsJson = False) -> None:
    """Count a store's memories, and show which signals it has."""
    found = inspection.inspect(shared.plan(store))
    if as_json:
        return print_json(vars(found))
    held = f"{count(found.memories, 'memory')}, {found.live:,} live, in {count(len(found.scopes), 'scope')}"
    say(f"{held} (format {found.format}).", "bold")
    if len(found.scopes) > 1:
        print_table(pl.DataFrame({"scope": list(found.scopes), "memories": list(found.scopes.values())}), 20)
    print_table(pl.DataFrame([{"signal": name, **vars(cover)} for name, cover in found.signals.items()]))
    return say_notices(found.problems)


@app.command(epilog="Example: whyforget plan priya --cap 16")
@with_shared
def plan(shared: Shared, store: StoreName, exam: ExamFile = None, as_json: AsJson = False) -> None:
    """Give every memory its rank and status at the cap."""
    planned = shared.plan(store)
    ranking = planned.ranking
    questions = exam_for(ranking.store, exam)
    memories = planned.memories.select(
        "scope", "id", "content", "salience", "strength", "rank", "tier", "status"
    )
    if as_json:
        return print_json(
            {
                "as_of": ranking.as_of,
                "as_of_by_scope": ranking.as_of_by_scope,
                "cap": planned.cap,
                "unit": ranking.policy.unit,
                "counts": planned.counts,
                "problems": planned.notices,
                "memories": memories,
            }
        )
    verdict = Verdicts(ranking, grade(ranking, questions) if questions else None).at(planned.cap)
    say(verdict.headline, "bold")
    say(verdict.detail)
    say_setting(ranking)
    listed = memories.sort("scope", "rank", nulls_last=True, maintain_order=True)
    if listed.height > 200:
        say("The forgotten memories, nearest to the cut first:")
        listed = listed.filter(pl.col("status").is_in(["evicted", "faded"])).sort("rank", maintain_order=True)
    print_table(listed.select("scope", "rank", "status", "strength", "id", "content"), 200)
    return say_notices(planned.notices)


@app.command(epilog='Example: whyforget why priya "eat meat" --cap 16')
@with_shared
def why(
    shared: Shared,
    store: StoreName,
    memory: Annotated[
        str, typer.Argument(metavar="ID-OR-WORDS", help="A memory's id, or words of its text.")
    ],
    as_json: AsJson = False,
) -> None:
    """Explain one memory's status, and say what would save it."""
    study = shared.study(store)
    planned = study.plan()
    if study.saved:
        return _why_recorded(
            study.saved.workspace, store.removeprefix("workspace:"), planned, memory, shared, as_json
        )
    scope, id = find_memory(planned, memory)
    explanation = explain(planned, id, scope)
    if as_json:
        return print_json(vars(explanation))
    print_explanation(explanation)
    return say_setting(planned.ranking.within(scope))


def _why_recorded(
    workspace: "Workspace", store: str, planned: Plan, memory: str, shared: Shared, as_json: bool
) -> None:
    from whyforget.audit.inquiry.why import why_recorded

    name, _, number = store.partition("@")
    found = why_recorded(
        workspace,
        name,
        planned,
        memory,
        snapshot=int(number) if number else None,
        dated=shared.as_of is not None,
    )
    if as_json:
        return print_json(vars(found.explanation) | found.record | {"notes": found.notes})
    print_explanation(found.explanation)
    for note in found.notes:
        say(note)
    return None


def print_explanation(explanation: Explanation) -> None:
    say(f"{explanation.id}: {explanation.content}", "bold")
    sentences = (explanation.sentence, explanation.tie_break, explanation.fade_sentence)
    for sentence in filter(None, (*sentences, explanation.remedy_sentence)):
        say(sentence)
    rows = [
        (term.signal, "absent", "") if term.origin == "absent" else (term.signal, f"{term.value:+.3f}", note)
        for term in explanation.terms
        for note in ["; ".join(filter(None, (term.label, term.evidence)))]
    ]
    rows.append(("salience", f"{explanation.salience:.3f}", ""))
    if decay := explanation.decay:
        rows.append(("decay", f"{decay.value:+.3f}", "; ".join(filter(None, (decay.label, decay.evidence)))))
    rows.append(("strength", f"{explanation.strength:.3f}", ""))
    print_table(pl.DataFrame(rows, schema=["signal", "value", "because"], orient="row"))
    say(cause_label(explanation.cause, explanation.recorded_by))
