"""The record: the ledger, snapshots, erasure and the pass."""

__all__ = [
    "entries",
    "location",
    "log_erasure",
    "marking",
    "saved_case",
    "snapshots",
    "tables",
    "tombstones",
    "workspace",
]
