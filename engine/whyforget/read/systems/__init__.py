"""Readers for other memory systems' exports."""
