"""Who is using the page, and what they may do."""

from whyforget.audit.location import local_actor


def actor() -> str:
    """The name that the ledger records."""
    return local_actor()


def may_change() -> bool:
    return True
