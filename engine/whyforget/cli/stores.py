"""Commands about what a store holds and what a policy does to it."""

from typing import Annotated

import polars as pl
import typer

from whyforget.cli.options import AsJson, Clustered, ExamFile, Shared, StoreName, command
from whyforget.cli.output import (
    fitting,
    is_brief,
    print_json,
    print_table,
    say,
    say_notices,
    say_rest,
    say_setting,
)
from whyforget.health.findings import TITLES, Health
from whyforget.model.errors import InputError, choose_from
from whyforget.model.secrets import without_secrets
from whyforget.model.text import count, one_line
from whyforget.policy.explain import Explanation
from whyforget.present.sentences import Figures, signed
from whyforget.read.writing import write_file
from whyforget.study import Study

_LONGEST = 1_000


@command("inspect priya", brief=True)
def inspect(shared: Clustered, store: StoreName, as_json: AsJson = False) -> None:
    found = shared.spread_study(store).inspect()
    if as_json:
        return print_json(found)
    say(f"{found.held} (format {found.format}).", "bold")
    if len(found.scopes) > 1:
        users = pl.DataFrame({"scope": list(found.scopes), "memories": list(found.scopes.values())})
        print_table(users.sort("memories", descending=True, maintain_order=True), 5)
    print_table(pl.DataFrame([{"signal": name, **vars(cover)} for name, cover in found.signals.items()]))
    return say_notices(found.problems)


@command("plan priya --cap 16", brief=True)
def plan(shared: Shared, store: StoreName, exam: ExamFile = None, as_json: AsJson = False) -> None:
    study = shared.study(store, exam)
    planned, ranking = study.plan(), study.ranking
    if as_json:
        return print_json(planned)
    verdict = study.verdict()
    say(verdict.headline, "bold")
    say(verdict.detail)
    say_setting(ranking)
    listed = study.memories()
    forgotten = listed.filter(pl.col("status").is_in(["evicted", "faded"])).sort("rank", maintain_order=True)
    if is_brief() and listed.height > 16 and forgotten.height:
        say("The forgotten memories, nearest to the cut first; --details lists every memory:")
        listed = forgotten
    print_table(listed, 17)
    return say_notices(planned.notices)


@command('why priya "eat meat" --cap 16', brief=True)
def why(
    shared: Shared,
    store: StoreName,
    memory: Annotated[
        str, typer.Argument(metavar="ID-OR-WORDS", help="A memory's id, or words of its text.")
    ],
    as_json: AsJson = False,
) -> None:
    study = shared.study(store)
    found = study.why(memory)
    if as_json:
        return print_json(found)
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
    is_cut = is_brief() and len(content) > _LONGEST
    say(f"{explanation.id}: {content[:_LONGEST] + '…' if is_cut else content}", "bold")
    if is_cut:
        say(f"It has {len(content):,} characters; --details gives them all.", "dim")
    sentences = (explanation.sentence, explanation.tie_break, explanation.fade_sentence)
    for sentence in filter(None, (*sentences, explanation.remedy_sentence)):
        say(sentence)
    if explanation.status == "erased":
        return say(cause)
    shown = Figures(explanation)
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
    print_table(pl.DataFrame(rows, schema=["signal", "value", "because"], orient="row"), None)
    return say(cause)


@command("convert export.json -o memories.jsonl")
def convert(
    store: StoreName,
    output: Annotated[str, typer.Option("--output", "-o", metavar="OUT.jsonl", help="The file to write.")],
    shared: Shared,
) -> None:
    shared.check_output(output, store)
    study = shared.study(store)
    loaded = study.store
    write_file(output, study.native_records(), shared.files_read(store))
    written = len(loaded) if shared.scope is None else loaded.scopes[shared.scope]
    say(f"Wrote {count(written, 'memory', 'memories')} to {output}.")
    say_notices(loaded.notices)
    if loaded.exam is not None:
        say("Note: Records do not carry the store's own exam. Give one with --exam.", "yellow")
    if loaded.default_as_of != "latest":
        say(f"Note: Records do not carry the as-of date. Add --as-of {loaded.default_as_of}.", "yellow")
    if not loaded.events.is_empty():
        say("Note: Dated uses became access_count and last_used_at, so they count on every date.", "yellow")


MOST_FINDINGS = 3
MOST_IDS = 8


@command("health priya", brief=True)
def health(
    shared: Shared,
    store: StoreName,
    exam: ExamFile = None,
    fail_on: Annotated[
        list[str] | None, typer.Option("--fail-on", metavar="KIND", help="Exit 1 on such a finding.")
    ] = None,
    hybrid: Annotated[bool, typer.Option("--hybrid", help="Let a model suggest more safety facts.")] = False,
    as_json: AsJson = False,
) -> None:
    """It needs no exam."""
    fatal = {kind.strip() for kinds in fail_on or [] for kind in kinds.split(",")}
    for kind in sorted(fatal - TITLES.keys()):
        raise InputError("--fail-on", f"there is no kind {kind!r}", choose_from(kind, TITLES))
    study = shared.study(store, exam)
    checked = study.health(hybrid=True) if hybrid else study.health()
    if as_json:
        print_json(checked, mends=study.effect_of_mends() or None, problems=study.plan().notices)
    else:
        _print(study, checked)
    if any(finding.kind in fatal for finding in checked.findings):
        raise typer.Exit(1)


def _print(study: Study, checked: Health) -> None:
    if checked.findings:
        say(f"{count(len(checked.findings), 'finding')}, the most serious first.", "bold")
    else:
        say("No findings.", "bold")
    if checked.not_covered:
        say(checked.not_covered, "yellow")
    say_setting(study.ranking)
    every_kind = list(checked.by_kind())
    kinds, left = fitting(every_kind, MOST_FINDINGS), len(checked.findings)
    for kind, title, found in kinds:
        shown = fitting(found, MOST_FINDINGS // len(kinds))
        left -= len(shown)
        say(f"\n{title}", "bold")
        for finding in shown:
            say(f"- {finding.message}")
            say(f"  {finding.mend}")
            if finding.ids and finding.scope is not None:
                scope = f"user {one_line(finding.scope, 40)}, " if len(study.store.scopes) > 1 else ""
                more = ", …" if len(finding.ids) > MOST_IDS else ""
                say(f"  {scope}ids {', '.join(finding.ids[:MOST_IDS])}{more}", "dim")
        if kind == "duplicate" and checked.merge:
            say(checked.merge)
    if others := [title for _, title, _ in every_kind[len(kinds) :]]:
        say(f"\nAlso: {' · '.join(others)}", "bold")
    say_rest(left)
    if effect := study.effect_of_mends():
        say(f"\nWhat if every sure finding were mended? {effect}", "bold")
    say_notices(study.plan().notices)
