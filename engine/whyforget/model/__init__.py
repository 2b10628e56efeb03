"""The data that everything else works on: stores, events, exams and text."""

__all__ = [
    "enforcement",
    "errors",
    "exam",
    "memo",
    "notebook",
    "policy",
    "previews",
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
