"""Kaldi's models to and from ours, and stand-ins for its programs."""
