"""Questions about a whole store or ranking."""
