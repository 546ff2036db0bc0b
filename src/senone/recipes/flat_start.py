"""The first model, made with no alignment: speech is shared out evenly among its phones."""

from __future__ import annotations

import numpy as np

from senone.arrays import Floats, Ints, Mask, owners, ranges
from senone.emissions import DiagonalGmms, Posteriors
from senone.features import FrontEnd
from senone.hmm import Hmms, Pauses, StateMap, Topology, Window
from senone.hmm.graphs import Pronunciations
from senone.model import Model
from senone.phonology import Lexicon, PhoneSet
from senone.recipes.shards import Shard, TrainingSet
from senone.search.two_pass import Recording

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


def frames_needed(recordings: list[Recording], lexicon: Pronunciations) -> list[int]:
    """How long each transcript lasts at the least."""
    shortest = np.minimum.reduceat(np.diff(lexicon.offsets)[:-1], lexicon.word_offsets[:-1])
    return [STATES * int(shortest[lexicon.word_numbers(r.tokens)].sum()) for r in recordings]


def flat_model(data: TrainingSet, front_end: FrontEnd, lexicon: Lexicon) -> tuple[Model, Floats]:
    """Monophones of one Gaussian each, and the variance (dim) of all the frames."""
    phones, window = PhoneSet.of(lexicon.symbols), Window(1, 0)
    monophones = monophone_map(phones, window)
    pronunciations = Pronunciations(lexicon, phones, Pauses())
    data.project(front_end.projection)
    for shard in data.shards:
        shard.posteriors = _even_posteriors(shard, pronunciations, phones, monophones)
    counts, rows = data.moments()
    gmms = DiagonalGmms.from_moments(counts, rows, 1e-4, prior_count=5)
    hmms = default_hmms(phones)
    model = Model("mono", "none", front_end, phones, hmms, window, monophones, gmms, lexicon)
    return model, overall_variance(counts, rows)


def overall_variance(counts: Floats, rows: Floats) -> Floats:
    """(dim), from each state's count and moments."""
    pooled = DiagonalGmms.from_moments(counts.sum(keepdims=True), rows.sum(0)[None], 1e-4)
    return pooled.variances.ravel()


def _even_posteriors(
    shard: Shard, lexicon: Pronunciations, phones: PhoneSet, monophones: StateMap
) -> Posteriors:
    """Quiet stretches go to silence, and the rest in equal parts to the first pronunciations."""
    numbers = phones.numbers.ravel()
    unit_states = np.stack(
        [monophones(np.stack([numbers, np.full(len(numbers), k)], 1)) for k in range(STATES)], 1
    )
    assigned = []
    for recording in shard.recordings:
        spoken = lexicon.word_offsets[lexicon.word_numbers(recording.tokens)]
        starts = lexicon.offsets[spoken]
        states = unit_states[lexicon.units[ranges(starts, lexicon.offsets[spoken + 1] - starts)]]
        quiet = _pauses(recording.cepstra[:, 0].astype(float))
        if (~quiet).sum() < states.size:
            quiet[:] = False
        frames = np.empty(len(quiet), int)
        frames[quiet] = unit_states[0, _thirds(quiet)[quiet]]
        speech = np.flatnonzero(~quiet)
        frames[speech] = states.ravel()[np.arange(len(speech)) * states.size // len(speech)]
        assigned.append(frames)
    return Posteriors(monophones.states, np.concatenate(assigned))


def _stretches(mask: Mask) -> Ints:
    """The offsets of the stretches over which the mask does not change."""
    return np.concatenate([[0], np.flatnonzero(np.diff(mask)) + 1, [len(mask)]])


def _pauses(loudness: Floats) -> Mask:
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
