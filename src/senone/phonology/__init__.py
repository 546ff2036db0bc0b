"""Lexicons and phone sets."""

from senone.phonology.lexicon import Lexicon, Token
from senone.phonology.phones import PhoneSet

__all__ = ["Lexicon", "PhoneSet", "Token"]
