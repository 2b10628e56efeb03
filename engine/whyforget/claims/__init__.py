"""Whether a text still says a claim."""

__all__ = ["entailment", "judge", "sentences", "verdicts"]
