"""The record: the ledger, snapshots, erasure and the pass."""

__all__ = [
    "following",
    "importing",
    "location",
    "log_erasure",
    "marking",
    "snapshots",
    "tables",
    "tombstones",
    "versions",
    "workspace",
]
