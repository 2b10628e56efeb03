"""Whether a text still says a claim."""
