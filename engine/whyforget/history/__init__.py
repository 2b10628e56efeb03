"""A store over time: its exports, what changed between them, and why a memory went."""
