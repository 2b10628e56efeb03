"""The data that everything else works on: stores, events, exams and text."""
