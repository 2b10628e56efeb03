"""What `whyforget serve` and the dashboard share: how it is launched, and who may sign in."""

__all__ = ["launch", "team"]
