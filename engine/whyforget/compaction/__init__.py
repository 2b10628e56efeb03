"""What repeated summarising loses."""

__all__ = ["lineage", "loops", "rounds", "summariser", "summary", "transcripts"]
