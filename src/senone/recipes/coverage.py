"""How many of a target language's polyphones the source languages have."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from senone.corpus import Corpus
from senone.errors import InputError
from senone.model import Model
from senone.phonology import Lexicon
from senone.phonology.ipa import parse
from senone.phonology.polyphones import Coverage, Polyphones


def polyphone_coverage(
    target: tuple[Corpus, Lexicon], sources: Model | Iterable[tuple[Corpus, Lexicon]]
) -> tuple[Coverage, ...]:
    """At each width from 1 to 5, across words, from transcripts and first pronunciations.

    Phones match if they are one sound in IPA, stress and tone aside. The sources may be a model's.
    """
    numbers: dict[str, int] = {}
    own = _written(*target, numbers)
    if isinstance(sources, Model):
        return own.coverage(_heard(sources, numbers))
    return own.coverage(sum((_written(*source, numbers) for source in sources), Polyphones.of([])))


def source_coverage(ported: Model, source: Model) -> tuple[Coverage, ...]:
    """Of the speech that a model was ported on, by the source's, if both are on record."""
    numbers: dict[str, int] = {}
    return _heard(ported, numbers).coverage(_heard(source, numbers)) if source.training else ()


def mutual_coverage(model: Model) -> dict[str, tuple[Coverage, ...]]:
    """Of each of a model's languages by its others, if it has several."""
    codes, numbers = model.phones.languages, dict[str, int]()
    if len(codes) < 2 or not model.training:
        return {}
    return {
        code: _heard(model, numbers, [code]).coverage(
            _heard(model, numbers, list(set(codes) - {code}))
        )
        for code in codes
    }


def _numbered(names: Sequence[str], numbers: dict[str, int]) -> list[int]:
    return [numbers.setdefault(name, len(numbers) + 1) if name else 0 for name in names]


def _heard(model: Model, numbers: dict[str, int], languages: Sequence[str] = ()) -> Polyphones:
    if not model.training:
        raise InputError("the model has no record of its training speech")
    sounds = zip(model.phones.ipa()[2:], model.phones.symbols[2:], strict=True)
    names = ["", "", *(sound.plain if sound else symbol for sound, symbol in sounds)]
    polyphones = model.training.polyphones
    if languages:
        polyphones = polyphones.centred_on(np.isin(model.phones.symbol_languages, languages))
    return polyphones.renumbered(np.array(_numbered(names, numbers)))


def _written(corpus: Corpus, lexicon: Lexicon, numbers: dict[str, int]) -> Polyphones:
    """An unknown word is a break."""
    names = [sound and parse(sound).plain for sound in lexicon.sounds()]
    phones, tokenize = (
        np.array(_numbered(names, numbers))[lexicon.phones].tolist(),
        lexicon.tokenizer(),
    )
    firsts = lexicon.word_offsets[:-1]
    spans = list(
        map(
            slice,
            lexicon.phone_offsets[firsts].tolist(),
            lexicon.phone_offsets[firsts + 1].tolist(),
        )
    )
    return Polyphones.of(
        [
            phone
            for _, word in tokenize(u.text())
            for phone in ([0, 0] if word is None else phones[spans[word]])
        ]
        for u in corpus
    )
