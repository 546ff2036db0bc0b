"""Pronunciations for the words that a lexicon lacks."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from senone.errors import require
from senone.formats.lexicon import Entry
from senone.model.letters import LetterRules
from senone.phonology import Lexicon, Token
from senone.phonology.spelling import fold, graphemes, is_note

Guess = str | Callable[[str], Sequence[str] | None] | None


class Guesser:
    """`how` is "letters", for letter-to-sound trees; None, to leave the words to the filler; or a
    function from a word to its phones, or to None. `rules` save learning the trees.
    """

    def __init__(self, lexicon: Lexicon, how: Guess, rules: LetterRules | None = None) -> None:
        require(how in ("letters", None) or callable(how), f"{how!r} is no way to guess words")
        self.lexicon, self._how = lexicon, how
        self._rules: dict[str | None, LetterRules | None] = {None: rules} if rules else {}

    def rules(self, language: str | None = None) -> LetterRules | None:
        if self._how != "letters" or self.lexicon.alphabet == "graphemes":
            return None
        if language not in self._rules:
            from senone.model.letter_learning import learn_rules

            self._rules[language] = learn_rules(
                self.lexicon.only(language) if language else self.lexicon
            )
        return self._rules[language]

    def complete(
        self, transcripts: Iterable[tuple[list[Token], str | None]]
    ) -> tuple[Lexicon, dict[str, tuple[str, ...]]]:
        """Number the unknown tokens of transcripts in these languages, where they can be guessed.

        Returns the lexicon with those words at its end, and their phones by their folded spelling.
        """
        unknown: dict[str | None, list[tuple[list[Token], int]]] = {}
        for tokens, language in transcripts if self._how else ():
            if places := [(tokens, at) for at, token in enumerate(tokens) if token.word is None]:
                unknown.setdefault(language or self._likeliest(tokens), []).extend(places)
        lexicon, guessed = self.lexicon, dict[str, tuple[str, ...]]()
        for language, places in unknown.items():
            typed = {fold(tokens[at].text): tokens[at].text for tokens, at in reversed(places)}
            words = sorted(word for word in typed if not is_note(word))
            said = self._pronounce([typed[word] for word in words], language)
            found = {word: phones for word, phones in zip(words, said, strict=True) if phones}
            numbers = {word: number for number, word in enumerate(found, len(lexicon.words))}
            lexicon = lexicon.plus((Entry(*pair) for pair in found.items()), language)
            for tokens, at in places:
                tokens[at] = Token(tokens[at].text, numbers.get(fold(tokens[at].text)))
            guessed |= found
        return lexicon, guessed

    def _likeliest(self, tokens: list[Token]) -> str | None:
        votes = Counter[str | None]()
        for code in self.lexicon.languages:
            votes[code] = sum(self.lexicon.find(token.text, code) is not None for token in tokens)
        return votes.most_common(1)[0][0] if votes else None

    def _pronounce(self, words: list[str], language: str | None) -> list[tuple[str, ...]]:
        if callable(self._how):
            given = [self._how(word) or () for word in words]
            return [
                tuple(phones.split() if isinstance(phones, str) else phones) for phones in given
            ]
        if self.lexicon.alphabet == "graphemes":
            known = set(self.lexicon.symbols)
            spelt = (
                [g if g in known else unicodedata.normalize("NFD", g)[0] for g in graphemes(w)]
                for w in words
            )
            return [tuple(letters) if known.issuperset(letters) else () for letters in spelt]
        rules = self.rules(language) if words else None
        return rules.pronounce(words) if rules else [()] * len(words)
