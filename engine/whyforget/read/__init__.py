"""Reading files: stores, logs and exams, in every format."""
