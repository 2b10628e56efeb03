"""Putting a study on the record and into effect: saving, signing off, the pass and taking it back."""

__all__ = ["passes", "remains", "restoring", "saving", "signing", "status"]
