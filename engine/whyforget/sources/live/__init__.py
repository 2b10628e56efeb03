"""Stores that an agent is using, read where they are."""
