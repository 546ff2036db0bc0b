"""Lexicons, phone sets and the alphabets that they are written in."""

from senone.phonology.lexicon import Lexicon, Token
from senone.phonology.phones import PhoneSet

__all__ = ["Lexicon", "PhoneSet", "Token"]
