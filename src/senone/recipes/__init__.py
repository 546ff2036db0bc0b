"""Whole jobs on whole corpora: their stages, in order."""
