"""Recordings and their transcripts."""

from senone.corpus.corpus import Corpus
from senone.corpus.utterance import Utterance

__all__ = ["Corpus", "Utterance"]
