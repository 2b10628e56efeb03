"""Explore and audit how an AI agent's memory forgets.

The names in `__all__` are the public interface. Everything else is private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

# Each name is imported on first use, so that a command can start, and be stopped, at once.
_NAMES_IN = {
    "health.duplicates": "find_restated",
    "sources.opening": "load_exam load_policy load_store store_from_records",
    "study": "Study",
    "enforcement.passes": "sync",
    "enforcement.restoring": "restore",
    "enforcement.status": "status",
    "caps.service": "Status",
    "workspace.workspace": "Workspace",
    "compaction.loops": "Drift drift",
    "compaction.transcripts": "follow_transcript",
    "caps.gate": "Check check",
    "caps.grading": "Grading grade",
    "caps.sweep": "Sweep sweep",
    "read.reader": "Reader",
    "read.files": "File",
    "model.errors": "InputError",
    "model.record": "Event",
    "model.exam": "Exam Question",
    "model.enforcement": "Pass",
    "model.policy": "Policy",
    "model.reading": "ReadOptions",
    "model.store": "Store",
    "policy.explain": "Explanation explain",
    "policy.plan": "Plan cut",
    "policy.ranking": "Ranking rank",
    "policy.scorer": "Scorer",
    "recall.search": "Cue Searcher fetch",
}

if TYPE_CHECKING:
    from whyforget.caps.gate import Check as Check
    from whyforget.caps.gate import check as check
    from whyforget.caps.grading import Grading as Grading
    from whyforget.caps.grading import grade as grade
    from whyforget.caps.service import Status as Status
    from whyforget.caps.sweep import Sweep as Sweep
    from whyforget.caps.sweep import sweep as sweep
    from whyforget.compaction.loops import Drift as Drift
    from whyforget.compaction.loops import drift as drift
    from whyforget.compaction.transcripts import follow_transcript as follow_transcript
    from whyforget.enforcement.passes import sync as sync
    from whyforget.enforcement.restoring import restore as restore
    from whyforget.enforcement.status import status as status
    from whyforget.health.duplicates import find_restated as find_restated
    from whyforget.model.enforcement import Pass as Pass
    from whyforget.model.errors import InputError as InputError
    from whyforget.model.exam import Exam as Exam
    from whyforget.model.exam import Question as Question
    from whyforget.model.policy import Policy as Policy
    from whyforget.model.reading import ReadOptions as ReadOptions
    from whyforget.model.record import Event as Event
    from whyforget.model.store import Store as Store
    from whyforget.policy.explain import Explanation as Explanation
    from whyforget.policy.explain import explain as explain
    from whyforget.policy.plan import Plan as Plan
    from whyforget.policy.plan import cut as cut
    from whyforget.policy.ranking import Ranking as Ranking
    from whyforget.policy.ranking import rank as rank
    from whyforget.policy.scorer import Scorer as Scorer
    from whyforget.read.files import File as File
    from whyforget.read.reader import Reader as Reader
    from whyforget.recall.search import Cue as Cue
    from whyforget.recall.search import Searcher as Searcher
    from whyforget.recall.search import fetch as fetch
    from whyforget.sources.opening import load_exam as load_exam
    from whyforget.sources.opening import load_policy as load_policy
    from whyforget.sources.opening import load_store as load_store
    from whyforget.sources.opening import store_from_records as store_from_records
    from whyforget.study import Study as Study
    from whyforget.workspace.workspace import Workspace as Workspace
else:
    __all__ = sorted(name for names in _NAMES_IN.values() for name in names.split())

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_IN.items():
            if name in names.split():
                return globals().setdefault(name, getattr(import_module(f"whyforget.{module}"), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
