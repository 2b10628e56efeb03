"""Explore and audit how an AI agent's memory forgets.

The names in `__all__` are the public interface. Everything else is private and may change.
"""

from typing import TYPE_CHECKING

from whyforget.analysis.duplicates import find_restated
from whyforget.api.loading import load_exam, load_policy, load_store, store_from_records
from whyforget.api.study import Study
from whyforget.compaction.loops import Drift, drift
from whyforget.exam.gate import Check, check
from whyforget.exam.grading import Grading, grade
from whyforget.exam.sweep import Sweep, sweep
from whyforget.formats.reader import Reader
from whyforget.formats.text.file import File
from whyforget.model.errors import InputError
from whyforget.model.events import Event
from whyforget.model.exam import Exam, Question
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions
from whyforget.model.store import Store
from whyforget.policy.explain import Explanation, explain
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import Ranking, rank
from whyforget.policy.scorer import Scorer
from whyforget.recall.search import Cue, Searcher, fetch

if TYPE_CHECKING:
    from whyforget.audit.workspace import Workspace
else:

    def __getattr__(name: str) -> object:
        # The database libraries are slow to import, and most programs never open a workspace.
        if name == "Workspace":
            from whyforget.audit.workspace import Workspace

            return Workspace
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Check",
    "Cue",
    "Drift",
    "Event",
    "Exam",
    "Explanation",
    "File",
    "Grading",
    "InputError",
    "Plan",
    "Policy",
    "Question",
    "Ranking",
    "ReadOptions",
    "Reader",
    "Scorer",
    "Searcher",
    "Store",
    "Study",
    "Sweep",
    "Workspace",
    "check",
    "cut",
    "drift",
    "explain",
    "fetch",
    "find_restated",
    "grade",
    "load_exam",
    "load_policy",
    "load_store",
    "rank",
    "store_from_records",
    "sweep",
]
