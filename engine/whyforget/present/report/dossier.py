"""One answer on one page, fit to hand to the user who asked."""

from importlib.metadata import version

import polars as pl

from whyforget.audit.inquiry.answer import Answer
from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.evidence import facts_table
from whyforget.model.text import quote
from whyforget.present.charts.timeline import memory_timeline
from whyforget.present.report.document import Listing, render

MOST_FACTS = 6
MOST_RELATED = 3


def dossier(
    case: Case, answer: Answer, course: pl.DataFrame, *, head: str | None = None, unowned_text: bool = False
) -> bytes:
    """The text of a memory that names no user may be anyone's, so it is left out unless `unowned_text`."""
    question, memory = answer.question, answer.memory
    withheld = answer.unowned and not unowned_text
    facts = facts_table(answer.facts[-MOST_FACTS:])
    provenance = {"Evidence": case.basis, "whyforget": version("whyforget")}
    if memory and not withheld:
        provenance["Memory"] = memory["id"]
    for number, export in list(enumerate(case.exports, start=1))[-3:]:
        provenance[f"Export {number}"] = export.store.fingerprint
    if head:
        provenance["Ledger head"] = head
    asked = f"Ask {quote(question.text or question.words, 120)}" + (
        f" for {question.period}" if question.period else ""
    )
    return render(
        "dossier.html",
        {} if course.is_empty() else {"timeline": memory_timeline(answer, course, 190)},
        subject=f"User {question.scope or '(not named)'} · {quote(question.text or question.words, 120)}",
        answer=answer,
        withheld=withheld,
        text=memory and not withheld and quote(memory["matched"], 240),
        facts=Listing.of(facts.drop("Detail") if withheld else facts),
        earlier=len(answer.facts) - facts.height,
        related=[] if withheld else answer.related[:MOST_RELATED],
        provenance=provenance,
        command=f"Open the same files on the Audit page. {asked}."
        + (f"\nwhyforget verify --head {head}" if head else ""),
        redacted=False,
    )
