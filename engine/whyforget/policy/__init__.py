"""Policies: from a store to a ranking, a plan and an explanation."""

__all__ = [
    "demand",
    "explain",
    "file_cut",
    "files",
    "plan",
    "ranking",
    "registry",
    "remedies",
    "scorer",
    "scorers",
]
