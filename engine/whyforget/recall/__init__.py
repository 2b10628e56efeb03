"""What a question recalls. Recall never changes what is kept."""

__all__ = ["embedding", "hybrid", "lexical", "misses", "models", "search", "vectors"]
