"""When two spellings are the same word."""

from __future__ import annotations

import unicodedata

_PLAIN = str.maketrans(
    dict.fromkeys("’‘ʼ`´", "'")
    | dict.fromkeys("‐‑", "-")
    # Invisible: soft hyphen, zero-width space, direction marks, word joiner, byte-order mark.
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", "")
)
_BRACKETS = ("[]", "<>", "{}")
# Unicode calls these punctuation, but they are read aloud.
_SPOKEN = "&%#@§"


def fold(word: str) -> str:
    """The word without regard to case, the form of its accents or the shape of its apostrophes."""
    if word.isascii():
        return word.lower().replace("`", "'")
    return unicodedata.normalize("NFC", word.translate(_PLAIN).casefold())


def is_punctuation(character: str) -> bool:
    category = unicodedata.category(character)
    return (category[0] == "P" and character not in _SPOKEN) or category == "Cf"


def trim(word: str, keep: str = "") -> str:
    """The word without the punctuation around it. A note such as [noise] keeps its brackets."""
    start, end = 0, len(word)
    while start < end and word[start] not in keep + "[{" and is_punctuation(word[start]):
        start += 1
    while start < end and word[end - 1] not in keep + "]}" and is_punctuation(word[end - 1]):
        end -= 1
    word = word[start:end]
    return word if is_note(word) else word.strip("[]{}")


def is_note(word: str) -> bool:
    """Whether it is in brackets, as transcribers put noises."""
    return word[:1] + word[-1:] in _BRACKETS


def graphemes(word: str) -> tuple[str, ...]:
    """Its letters without regard to case, each with its accents and any raised letters after it.

    A word with a digit has none.
    """
    letters: list[str] = []
    for character in fold(word):
        category = unicodedata.category(character)
        if category[0] == "N":
            return ()
        if letters and category in ("Mn", "Lm"):
            letters[-1] += character
        elif category[0] in "LM":
            letters.append(character)
    return tuple(letters)


def comparable_words(text: str) -> list[str]:
    """The words of a text as scoring compares them."""
    return [fold(word) for word in map(trim, text.split()) if word]
