"""Judging a ranking by an exam. It checks that evidence is within reach; it runs no language model."""
