"""One answer on one page, fit to hand to the user who asked."""

from importlib.metadata import version
from typing import TYPE_CHECKING

import polars as pl

from whyforget.model.text import quote
from whyforget.model.times import DAY_LAYOUT
from whyforget.present.charts.time import memory_timeline
from whyforget.present.report.document import Table, render

if TYPE_CHECKING:
    from whyforget.present.answer import Answer, Dossier

MOST_EVENTS = 6
MOST_RELATED = 3


def dossier(answer: "Answer", reasons: bool, unowned_text: bool) -> bytes:
    """Candidates are left out: none is known to be what was asked about, and some may be another user's."""
    case, complaint, fate = answer.inquiry.audit.case, answer.inquiry.complaint, answer.inquiry.fate
    memory, events, head = fate.memory if fate else None, answer.events(reasons=reasons), answer.head
    withheld = answer.is_unowned and not unowned_text
    provenance = {"Evidence": case.basis, "whyforget": version("whyforget")}
    if memory and not withheld:
        provenance["Memory"] = memory["id"]
    for number, export in list(enumerate(case.exports, start=1))[-3:]:
        provenance[f"Export {number}"] = export.store.fingerprint
    user = memory["scope"] if memory and complaint.scope is None else complaint.scope
    asked = quote(complaint.text, 120) + (f" for {complaint.period}" if complaint.period else "")
    return render(
        "dossier.html",
        {"timeline": memory_timeline(answer.inquiry, answer.course, 190)} if answer.course.height else {},
        subject=f"User {user or '(not named)'} · {asked}",
        answer=answer.reply,
        cause=answer.why.cause_label if answer.why else "",
        withheld=withheld,
        text=memory and not withheld and memory["matched"] and quote(memory["matched"], 240),
        facts=Table.of((events.drop("Detail") if withheld else events).tail(MOST_EVENTS)),
        earlier=max(0, events.height - MOST_EVENTS),
        related=answer.reply.related[:MOST_RELATED],
        provenance=provenance | {"Ledger head": head},
        command=f"With the same files, ask {asked} on the Audit page or with whyforget ask."
        + (f"\nwhyforget verify --head {head}" if head else ""),
    )


_STATES = {
    "held": "These are stored, and nothing hides them from the agent.",
    "hidden": "These are stored, and hidden from the agent's searches.",
    "lost": "The agent no longer has these. An earlier export or the source's history holds the text.",
    "erased": "Only the id of each is left.",
}


def user_dossier(held: "Dossier") -> bytes:
    user, questions = held.user, held.questions
    told = held.memories.select(
        "state",
        Memory="content",
        Id="id",
        Created=pl.col("created_at").dt.strftime(DAY_LAYOUT),
        Status=pl.format("{} ({})", "status", "cause"),
        Other=pl.concat_str("type", "topic", "metadata", separator=" · ", ignore_nulls=True),
    )
    sections = [
        (state.capitalize(), meaning, Table.whole(rows.drop("state")))
        for state, meaning in _STATES.items()
        if (rows := told.filter(state=state)).height
    ]
    if questions.height:
        asked = questions.select(Question="question", Asked=pl.col("at").dt.strftime(f"{DAY_LAYOUT} %H:%M"))
        sections.append(("Questions", "These are in the search log or the exam.", Table.whole(asked)))
    return render(
        "user_dossier.html",
        {},
        subject=f"All that is held of {f'user {user}' if user else 'its user'}",
        headline=held.sentence,
        sections=sections,
        provenance={"Evidence": held.basis, "whyforget": version("whyforget"), "Ledger head": held.head},
        command="With the same files, run whyforget ask with this user's --scope and no complaint.",
    )
