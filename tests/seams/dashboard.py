"""What a test of the pages cannot arrange from outside."""


def verify_at_once_up_to(monkeypatch, entries):
    """So that a ledger of a few entries counts as long."""
    monkeypatch.setattr("whyforget_dashboard.views.audit.ledger.MOST_TO_CHECK", entries)
