"""What a browser tab is looking at, and who is looking."""
