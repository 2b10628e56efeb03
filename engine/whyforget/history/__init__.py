"""A store over time: its exports, what changed between them, and why a memory went."""

__all__ = ["ask", "case", "complaint", "diff", "dossier", "exports", "fate"]
