"""Cutting text, as people type it, into a lexicon's words."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from senone.phonology.spelling import trim

# A note in brackets is one token, spaces and all.
_TYPED = re.compile(r"[^\s\[<{]*(?:\[[^\[\]\n]{0,60}\]|<[^<>\n]{0,60}>|\{[^{}\n]{0,60}\})\S*|\S+")
# What joins two words with no space: dashes and ellipses always, the others if both are known.
_BREAKS = re.compile(r"[–—―…，。、！？；：]|--+|\.\.\.+")
_JOINERS = re.compile(r"[-‐‑/,;:.!?=]")
_APOSTROPHE = re.compile(r"(?<=\w)['’‘ʼ`´](?=\w)")
_HYPHEN = re.compile(r"(?<=\w)[-‐‑=](?=\w)")
_MOST_CLITICS = 8


class Token(NamedTuple):
    """A word as it was typed, and its number in the lexicon, or None if it is not there."""

    text: str
    word: int | None


class Tokenizer:
    """Each distinct token is made once, so that a corpus's text takes little memory."""

    def __init__(self, find: Callable[[str], int | None]) -> None:
        self._find = find
        self._known: dict[str, list[Token]] = {}

    def __call__(self, text: str) -> list[Token]:
        text, tokens = unicodedata.normalize("NFC", text), []
        for typed in _TYPED.findall(text) if re.search(r"[\[<{]", text) else text.split():
            if typed not in self._known:
                self._known[typed] = self._cut(typed)
            tokens += self._known[typed]
        return tokens

    def _cut(self, typed: str) -> list[Token]:
        if (number := self._find(typed)) is not None:
            return [Token(typed, number)]
        return [token for part in _BREAKS.split(typed) for token in self._loosely(part)]

    def _loosely(self, typed: str) -> list[Token]:
        for keep in ("'’‘.-", "'’‘", ""):
            if (number := self._find(word := trim(typed, keep))) is not None:
                return [Token(word, number)]
        if clitics := self._clitics(word):
            return clitics
        parts = [part for part in map(trim, _JOINERS.split(word)) if part]
        known = [self._clitics(part) for part in parts]
        return [token for part in known for token in part] if all(known) else [Token(word, None)]

    def _clitics(self, word: str, depth: int = 0) -> list[Token]:
        """Known words that keep the apostrophe or hyphen between them: l' homme, John 's."""
        if (number := self._find(word)) is not None:
            return [Token(word, number)]
        marks = [*_APOSTROPHE.finditer(word), *_HYPHEN.finditer(word)]
        for cut in (at for mark in marks for at in (mark.end(), mark.start())):
            if len(marks) + depth > _MOST_CLITICS or (number := self._find(word[:cut])) is None:
                continue
            if rest := self._clitics(word[cut:], depth + 1):
                return [Token(word[:cut], number), *rest]
        return []
