"""Readers for other memory systems' exports."""

from whyforget.formats.reader import Reader

# Tried in order, so the most particular come first.
BEFORE_NATIVE: tuple[Reader, ...] = ()
"""Formats that would otherwise pass for plain JSON or a plain table."""
BEFORE_TABLES: tuple[Reader, ...] = ()
"""Text formats that are neither JSON nor a table."""
