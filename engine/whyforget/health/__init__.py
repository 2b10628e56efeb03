"""What is wrong with a store."""

__all__ = ["conflicts", "duplicates", "finding", "findings", "inspection", "mends", "ranking", "terms"]
