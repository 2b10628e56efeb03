"""What is wrong with a store."""

__all__ = ["checks", "duplicates", "findings", "fitting", "holds", "inspection", "mends", "ranking"]
