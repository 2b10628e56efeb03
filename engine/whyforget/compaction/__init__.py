"""What repeated summarising loses."""

__all__ = ["lineage", "loops", "summariser", "summary"]
