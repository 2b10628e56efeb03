"""Answering "why did you forget that?" from exports and the ledger."""
