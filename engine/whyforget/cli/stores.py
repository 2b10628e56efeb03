"""Commands about what a store holds and what a policy does to it."""

from typing import Annotated

import polars as pl
import typer

from whyforget.cli.cluster import Clustered
from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, with_shared
from whyforget.cli.output import print_json, print_table, say, say_notices, say_setting
from whyforget.model.secrets import without_secrets
from whyforget.policy.explain import Explanation
from whyforget.present.figures import figures, signed

app = typer.Typer()
_LONGEST = 1_000


@app.command(epilog="Example: whyforget inspect priya")
@with_shared
def inspect(shared: Clustered, store: StoreName, as_json: AsJson = False) -> None:
    """Count a store's memories, and show which signals it has."""
    found = shared.spread_study(store).inspect()
    if as_json:
        return print_json(vars(found))
    say(f"{found.held} (format {found.format}).", "bold")
    if len(found.scopes) > 1:
        print_table(pl.DataFrame({"scope": list(found.scopes), "memories": list(found.scopes.values())}), 20)
    print_table(pl.DataFrame([{"signal": name, **vars(cover)} for name, cover in found.signals.items()]))
    return say_notices(found.problems)


@app.command(epilog="Example: whyforget plan priya --cap 16")
@with_shared
def plan(shared: Shared, store: StoreName, exam: ExamFile = None, as_json: AsJson = False) -> None:
    """Give every memory its rank and status at the cap."""
    study = shared.study(store, exam)
    planned, ranking = study.plan(), study.ranking
    if as_json:
        return print_json(
            {
                "as_of": ranking.as_of,
                "as_of_by_scope": ranking.as_of_by_scope,
                "cap": planned.cap,
                "unit": ranking.policy.unit,
                "counts": planned.counts,
                "problems": planned.notices,
                "memories": planned.memories.select(
                    "scope", "id", "content", "salience", "strength", "rank", "tier", "status"
                ),
            }
        )
    verdict = study.verdict()
    say(verdict.headline, "bold")
    say(verdict.detail)
    say_setting(ranking)
    listed = study.memories()
    if listed.height > 200:
        say("The forgotten memories, nearest to the cut first:")
        listed = listed.filter(pl.col("status").is_in(["evicted", "faded"])).sort("rank", maintain_order=True)
    print_table(listed, 200)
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
    found = study.why(memory)
    if as_json:
        said = {name: part for name, part in vars(found).items() if name not in ("record", "cause_label")}
        return print_json(said | found.record)
    print_explanation(found, found.cause_label)
    for note in found.notes:
        say(note)
    return (
        None
        if found.record or found.scope not in study.store.scopes
        else say_setting(study.replace(scope=found.scope).ranking)
    )


def print_explanation(explanation: Explanation, cause: str) -> None:
    content = without_secrets(explanation.content)
    say(f"{explanation.id}: {content[:_LONGEST]}{'…' * (len(content) > _LONGEST)}", "bold")
    if len(content) > _LONGEST:
        say(f"It has {len(content):,} characters; --json gives them all.", "dim")
    sentences = (explanation.sentence, explanation.tie_break, explanation.fade_sentence)
    for sentence in filter(None, (*sentences, explanation.remedy_sentence)):
        say(sentence)
    if explanation.status == "erased":
        return say(cause)
    shown = figures(explanation)
    rows = [
        (term.signal, "absent", "")
        if term.origin == "absent"
        else (term.signal, signed(shown.steps[term.signal]), note)
        for term in explanation.terms
        for note in ["; ".join(filter(None, (term.label, term.evidence)))]
    ]
    rows.append(("salience", f"{shown.salience:f}", ""))
    if decay := explanation.decay:
        rows.append(
            ("decay", signed(shown.steps["decay"]), "; ".join(filter(None, (decay.label, decay.evidence))))
        )
    rows.append(("strength", shown.strength, ""))
    print_table(pl.DataFrame(rows, schema=["signal", "value", "because"], orient="row"))
    return say(cause)
