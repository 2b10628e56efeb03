"""What is wrong with a store."""

__all__ = [
    "conflicts",
    "duplicates",
    "finding",
    "findings",
    "fitting",
    "inspection",
    "mends",
    "ranking",
    "terms",
]
