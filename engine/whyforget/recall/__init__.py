"""What a question recalls. Recall never changes what is kept."""
