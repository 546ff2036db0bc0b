"""Bytes to plain arrays and records, and back."""
