"""Measurements that a user can repeat with `make benchmark`. Speed is a ratio within one run."""
