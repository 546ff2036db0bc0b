"""The first model, made with no alignment: speech is shared out evenly among its phones."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from senone.arrays import Floats, Ints, Mask, owners, ranges
from senone.emissions import DiagonalGmms
from senone.features import FrontEnd
from senone.hmm import Hmms, StateMap, Topology, Window
from senone.model import Model
from senone.phonology import Lexicon, PhoneSet
from senone.search.recording import Recording

STATES = 3
_SHORTEST_PAUSE = 15  # frames; a stop's closure is shorter


def default_hmms(phones: PhoneSet) -> Hmms:
    """Three states from left to right. Silence and the filler can also go back and round again."""
    speech = Topology.left_to_right(STATES)
    noise = Topology(
        speech.classes, np.array([[0.8, 0.2, 0, 0], [0, 0.8, 0.2, 0], [0.05, 0.05, 0.75, 0.15]])
    )
    return Hmms.of([None, noise, noise, *[speech] * (len(phones.symbols) - 2)])


def monophone_map(phones: PhoneSet, window: Window) -> StateMap:
    """A state for each HMM state of each family of phones. These are also the trees' roots."""
    rows = np.array(
        [
            (number, hmm_state, family * STATES + hmm_state)
            for family, numbers in enumerate(phones.families())
            for number in numbers
            for hmm_state in range(STATES)
        ]
    )
    return StateMap.from_table(rows[:, :2], rows[:, 2], [window.centre, window.width])


def blank_model(front_end: FrontEnd, lexicon: Lexicon, phones: PhoneSet) -> Model:
    """Monophones that have learned nothing."""
    monophones = monophone_map(phones, window := Window(1, 0))
    gmms = DiagonalGmms.standard(monophones.states, front_end.dim)
    hmms = default_hmms(phones)
    return Model("mono", "none", front_end, phones, hmms, window, monophones, gmms, lexicon)


def first_phones(recording: Recording, model: Model) -> Ints:
    """The units of its words' first pronunciations."""
    lexicon = model.compiler.pronunciations
    spoken = lexicon.word_offsets[lexicon.word_numbers(recording.tokens)]
    starts = lexicon.offsets[spoken]
    return lexicon.units[ranges(starts, lexicon.offsets[spoken + 1] - starts)]


def unit_states(model: Model) -> Ints:
    """(units, STATES), for monophones."""
    numbers = model.phones.numbers.ravel()
    return np.stack(
        [model.state_map(np.stack([numbers, 0 * numbers + k], 1)) for k in range(STATES)], 1
    )


def even_states(recordings: Sequence[Recording], model: Model) -> Ints:
    """Each frame's. Quiet stretches go to silence, and the rest in equal parts to the phones."""
    table, assigned = unit_states(model), []
    for recording in recordings:
        states = table[first_phones(recording, model)]
        quiet = pauses(recording.cepstra[:, 0].astype(float))
        if (~quiet).sum() < states.size:
            quiet[:] = False
        frames = np.empty(len(quiet), int)
        frames[quiet] = table[0, _thirds(quiet)[quiet]]
        speech = np.flatnonzero(~quiet)
        frames[speech] = states.ravel()[np.arange(len(speech)) * states.size // len(speech)]
        assigned.append(frames)
    return np.concatenate(assigned)


def _stretches(mask: Mask) -> Ints:
    """The offsets of the stretches over which the mask does not change."""
    return np.concatenate([[0], np.flatnonzero(np.diff(mask)) + 1, [len(mask)]])


def pauses(loudness: Floats) -> Mask:
    """The quiet frames that lie at either end or in a long stretch."""
    floor, peak = np.sort(loudness)[[len(loudness) // 20, len(loudness) * 19 // 20]]
    quiet = loudness < floor + 0.3 * (peak - floor)
    lengths = np.diff(_stretches(quiet))
    is_long = lengths >= _SHORTEST_PAUSE
    is_long[[0, -1]] = True
    return np.asarray(quiet & is_long.repeat(lengths))


def _thirds(mask: Mask) -> Ints:
    """Which third of its stretch each frame lies in."""
    offsets = _stretches(mask)
    stretch = owners(offsets)
    return (np.arange(len(mask)) - offsets[stretch]) * STATES // np.diff(offsets)[stretch]
