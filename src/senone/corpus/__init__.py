"""Recordings and their transcripts."""

from senone.corpus.corpus import Corpus, Utterance

__all__ = ["Corpus", "Utterance"]
