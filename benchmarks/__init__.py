"""Measurements that a user can repeat with `whyforget benchmark`. Speed is a ratio within one run."""
