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
    "workspace.workspace": "Workspace",
    "compaction.loops": "Drift drift",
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
    from whyforget.caps.gate import Check, check
    from whyforget.caps.grading import Grading, grade
    from whyforget.caps.sweep import Sweep, sweep
    from whyforget.compaction.loops import Drift, drift
    from whyforget.enforcement.passes import sync
    from whyforget.enforcement.restoring import restore
    from whyforget.health.duplicates import find_restated
    from whyforget.model.enforcement import Pass
    from whyforget.model.errors import InputError
    from whyforget.model.exam import Exam, Question
    from whyforget.model.policy import Policy
    from whyforget.model.reading import ReadOptions
    from whyforget.model.record import Event
    from whyforget.model.store import Store
    from whyforget.policy.explain import Explanation, explain
    from whyforget.policy.plan import Plan, cut
    from whyforget.policy.ranking import Ranking, rank
    from whyforget.policy.scorer import Scorer
    from whyforget.read.files import File
    from whyforget.read.reader import Reader
    from whyforget.recall.search import Cue, Searcher, fetch
    from whyforget.sources.opening import load_exam, load_policy, load_store, store_from_records
    from whyforget.study import Study
    from whyforget.workspace.workspace import Workspace
else:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_IN.items():
            if name in names.split():
                return globals().setdefault(name, getattr(import_module(f"whyforget.{module}"), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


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
    "Pass",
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
    "restore",
    "store_from_records",
    "sweep",
    "sync",
]
