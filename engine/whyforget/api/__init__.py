"""From the names that people type to stores, policies and exams."""
