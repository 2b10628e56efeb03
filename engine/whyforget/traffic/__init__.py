"""What a cap would have done to the searches that really happened."""
