"""The built-in ways of ordering memories."""
