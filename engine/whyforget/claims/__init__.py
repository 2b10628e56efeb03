"""Whether a text still says a claim."""

__all__ = ["entailment", "judge", "programs", "sentences", "verdicts"]
