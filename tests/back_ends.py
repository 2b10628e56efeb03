"""The databases that a workspace test runs on: SQLite, unless it asks for more."""

import pytest

on_both = pytest.mark.parametrize("location", ["sqlite", "postgresql"], indirect=True)
"""For a test whose SQL, types or locking can differ between the two."""
