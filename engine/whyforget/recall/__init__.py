"""What a question recalls. Recall never changes what is kept."""

__all__ = ["embedding", "hybrid", "lexical", "models", "search", "vectors"]
