"""Files in, stores and exams out. Nothing here writes to a source."""
