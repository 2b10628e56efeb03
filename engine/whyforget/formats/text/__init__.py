"""From bytes to text, tables and values, whatever they are about."""
