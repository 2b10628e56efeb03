"""The record: the ledger, snapshots, erasure and the pass."""
