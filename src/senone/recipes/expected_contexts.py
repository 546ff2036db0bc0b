"""The contexts that a language has, beyond those in a few minutes of its speech."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from senone.arrays import Ints, ranges
from senone.model import Model
from senone.phonology.phones import POSITIONS
from senone.search.recording import Recording

_WORDS = 12_000
# Of those: the words drawn from the transcripts, the rest being from the lexicon; and the pauses.
_SPOKEN_SHARE, _PAUSE_SHARE = 0.6, 0.1


def expected_contexts(model: Model, recordings: Sequence[Recording]) -> Ints:
    """(n, columns): the context of each HMM state along a random string of words."""
    lexicon, random = model.compiler.pronunciations, np.random.default_rng(0)
    said = np.concatenate([lexicon.word_numbers(recording.tokens) for recording in recordings])
    listed = random.integers(lexicon.filler_word, size=_WORDS)
    words = np.where(random.random(_WORDS) < _SPOKEN_SHARE, random.choice(said, _WORDS), listed)
    spoken = random.integers(lexicon.word_offsets[words], lexicon.word_offsets[words + 1])
    spoken[random.random(_WORDS) < _PAUSE_SHARE] = lexicon.silence
    units = lexicon.units[ranges(lexicon.offsets[spoken], np.diff(lexicon.offsets)[spoken])]
    described = model.phones.units()[units]
    around = model.window.around(described[:, 0], 0 * units, units // POSITIONS < 2)
    classes = model.hmms.classes[described[:, 0]]
    phone, state = np.nonzero(classes >= 0)
    return np.column_stack([around[phone], classes[phone, state], described[phone, 1:]])
