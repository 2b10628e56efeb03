"""What is wrong with a store."""

__all__ = ["duplicates", "finding", "findings", "fitting", "holds", "inspection", "mends", "ranking"]
