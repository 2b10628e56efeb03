"""What a question recalls. Recall never changes what is kept."""

__all__ = ["embedding", "hybrid", "language", "lexical", "models", "search", "vectors"]
