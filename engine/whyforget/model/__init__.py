"""The data that everything else works on: stores, events, exams and text."""

__all__ = [
    "enforcement",
    "errors",
    "exam",
    "language",
    "memo",
    "notebook",
    "plugins",
    "policy",
    "previews",
    "programs",
    "reading",
    "record",
    "safety",
    "secrets",
    "state",
    "store",
    "tallies",
    "text",
    "times",
]
