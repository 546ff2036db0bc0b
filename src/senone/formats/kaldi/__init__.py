"""Kaldi's files, in binary and in text."""
