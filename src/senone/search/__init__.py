"""Alignment, recognition and scoring."""
