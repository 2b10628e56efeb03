"""Whether a cap is in effect, and what it hides and holds."""

from whyforget.caps.estimate import Correction as Correction
from whyforget.enforcement.guards import holds
from whyforget.model.enforcement import HOLD_REASONS
from whyforget.model.record import IDENTITY
from whyforget.model.text import count
from whyforget.study import Study
from whyforget.workspace.marking import MarkLedger


def effect_sentence(study: Study) -> str:
    """Whether a cap is in effect, and how many memories are hidden."""
    if (state := study.enforcement) is None:
        return ""
    hidden = study.memo("hidden", lambda: _hidden(study))
    return (
        f"{state.sentence} {count(hidden, 'memory is', 'memories are')} hidden." if hidden else state.sentence
    )


def held_sentence(study: Study, id: str | None = None) -> str:
    """Where a cap is in effect, what a pass holds visible beyond the cap in view: all, or one memory."""
    if study.enforcement is None or not study.enforcement.in_effect:
        return ""
    held = study.memo(("holds", study.key), lambda: holds(study.plan(), study.exam))
    held = held if id is None else held.filter(id=id)
    if held.is_empty():
        return ""
    if id is not None:
        return f"A pass holds it visible all the same, because {HOLD_REASONS[held['reason'][0]]}."
    return f"At this cap a pass holds {count(held.height, 'memory')} visible, besides those kept."


def _hidden(study: Study) -> int:
    assert study.saved is not None
    if study.store.live_marks and not study.store.is_partial:
        return int(study.store.live_marks.hidden.sum())
    hidden = MarkLedger(study.saved.workspace, study.saved.name, "", "").recorded().filter(mark="hidden")
    return (hidden if study.store.is_partial else hidden.join(study.store.records, IDENTITY, "semi")).height
