"""What people see: the redactor, charts and documents. Nothing here decides anything."""

__all__ = ["answer", "charts", "redactor", "report", "sentences"]
