"""The workspace and its ledger: the only part of the engine that writes state."""
