"""What repeated summarising loses."""
