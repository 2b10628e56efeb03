"""Whether a text still says a claim."""

__all__ = ["judge", "matching", "sentences"]
