"""Policies: from a store to a ranking, a plan and an explanation."""
