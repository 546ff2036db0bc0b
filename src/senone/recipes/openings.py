"""Utterances cut from the first minutes of long recordings, with no model to go by.

Sharing out an hour evenly would put every word in the wrong place. So the first minutes are
followed, softly and at the recording's average pace, with little more knowledge than that vowels
are loud; and each model that comes of it follows them better.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from senone._kernels.chains import follow
from senone.arrays import Floats, Frames, Ints, Mask, float32, int32
from senone.model import Model
from senone.parallel import each
from senone.phonology.articulation import classes_of
from senone.phonology.phones import ALONE, BEGIN, POSITIONS
from senone.recipes.flat_start import first_phones, pauses
from senone.search.recording import Recording
from senone.search.turns import quiet_places

_CEPSTRA, _STEP = 8, 2  # frames from one step to the next
_PRIOR_COUNT = 30.0
# For each pass: how many steps it follows, and how far it trusts the model. Trust that comes
# early locks in the first mistakes.
_LENGTHS = np.geomspace(7000, 15_000, 40).astype(int).tolist()
_TRUSTS = [0.2] * 30 + np.geomspace(0.2, 0.6, 10).tolist()
# In nats a step: how much worse speech that was truly followed fits its phones in reverse.
_LEAST_MARGIN = 0.15

# What each class of sound does to the first three cepstra, in standard deviations: its loudness,
# the tilt of its spectrum, and the dip in its middle.
_EXPECTED = {
    "vowel": (0.6, 0.3, -0.4),
    "sonorant consonant": (0.0, 0.6, 0.1),
    "nasal": (-0.2, 0.2, 0.5),
    "plosive": (-0.9, -0.3, 0.4),
    "frication": (-0.6, -0.6, 0.3),
    "sibilant": (0.5, -1.3, 0.5),
}


class _Opening(NamedTuple):
    """The speech without its pauses: features (n, dim), and the frame that each comes from; the
    phones, and where each word's begin; and the chance that a step begins a new one.
    """

    features: Floats
    frames: Ints
    phones: Ints
    word_offsets: Ints
    pace: float


def opening_parts(recordings: Sequence[Recording], blank: Model, jobs: int) -> list[Recording]:
    """None come from a recording whose speech does not follow its transcript."""
    openings = [_opening(recording, blank) for recording in recordings]
    prior = np.zeros((len(blank.phones.symbols), openings[0].features.shape[1]))
    prior[:, :3] = _expectations(blank, [opening.phones for opening in openings])
    means, variances = prior, np.ones(prior.shape[1])
    for length, trust in zip(_LENGTHS, _TRUSTS, strict=True):
        follow_with = partial(_follow, means, variances / trust, length)
        results = each(follow_with, openings, jobs)
        features = np.vstack([opening.features[:length] for opening in openings])
        posteriors = np.vstack([result[0] for result in results])
        counts, sums = posteriors.sum(0, float)[:, None], posteriors.T @ features
        means = (sums + _PRIOR_COUNT * prior) / (counts + _PRIOR_COUNT)
        scatter = (features**2).sum(0) - (means * (2 * sums - counts * means)).sum(0)
        variances = np.maximum(scatter / len(features), 0.05)
    parts = []
    for recording, opening, (_, places, fit) in zip(recordings, openings, results, strict=True):
        backwards = opening._replace(phones=opening.phones[round(places[-1] * 1.5) :: -1].copy())
        if fit - follow_with(backwards)[2] > _LEAST_MARGIN * len(places):
            parts += _parts(recording, opening, places, blank)
    return parts


def _opening(recording: Recording, blank: Model) -> _Opening:
    """The speakers are not known yet, so each stretch is normalised by itself."""
    cepstra, features, speech = recording.cepstra, list[Floats](), list[Mask]()
    for own in np.split(cepstra, quiet_places(cepstra, 1000, 2000)[1:-1]):
        speech.append(~pauses(own[:, 0].astype(float)))
        if sum(len(kept) for kept in features) < _STEP * _LENGTHS[-1] and speech[-1].any():
            kept = own[speech[-1], :_CEPSTRA].astype(float)
            features.append((kept - kept.mean(0)) / (kept.std(0) + 1e-6))
    frames, joined = np.flatnonzero(np.concatenate(speech)), np.vstack(features)
    units = first_phones(recording, blank)
    starts = np.flatnonzero(np.isin(units % POSITIONS, (BEGIN, ALONE)))
    pace = float(np.clip(_STEP * len(units) / len(frames), 0.02, 0.8))
    return _Opening(
        joined[::_STEP], frames[: len(joined) : _STEP], int32(units // POSITIONS), starts, pace
    )


def _expectations(blank: Model, phones: list[Ints]) -> Floats:
    """(symbols, 3): from the phones' names or, if those tell nothing, from their order.

    Vowels and consonants alternate, so the signs of one eigenvector of the counts of neighbours
    part them. The consonants are the commoner side.
    """
    sounds, size = blank.phones.ipa(), len(blank.phones.symbols)
    if sum(map(bool, sounds)) > size / 2:
        members = [[s is not None and name in classes_of(s) for name in _EXPECTED] for s in sounds]
        return np.asarray(np.dot(members, list(_EXPECTED.values())))
    spoken = np.concatenate(phones)
    pairs = np.bincount(spoken[:-1] * size + spoken[1:], None, size**2).reshape(size, -1)
    pairs = pairs + pairs.T
    scale = 1 / np.sqrt(np.maximum(pairs.sum(1), 1))
    side = np.linalg.eigh(pairs * scale * scale[:, None])[1][:, 0] > 0
    vowels = side if pairs[side].sum() < pairs[~side].sum() else ~side
    return np.outer(np.where(vowels, 1, -0.7), _EXPECTED["vowel"])


def _follow(
    means: Floats, variances: Floats, length: int, opening: _Opening
) -> tuple[Frames, Floats, float]:
    scaled = means / variances
    scores = opening.features[:length] @ scaled.T - (means * scaled).sum(1) / 2
    best = scores.max(1, keepdims=True)
    posteriors, places, fit = follow(
        float32(np.exp(np.maximum(scores - best, -20))), opening.phones, opening.pace
    )
    return posteriors, places, fit + best.sum()


def _parts(
    recording: Recording, opening: _Opening, places: Floats, blank: Model
) -> list[Recording]:
    """Cut every few seconds, where a pause or else a frame lies nearest to the start of a word."""
    frames, starts = opening.frames[: len(places)], opening.word_offsets
    between = (places[:-1] + places[1:]) / 2 + 0.5
    words = np.searchsorted((starts[:-1] + starts[1:]) / 2, between)
    merits = np.diff(frames).clip(0, 30) - 15 * abs(between - starts[words])
    parts, first, word = list[Recording](), 0, 0
    while (reach := np.searchsorted(frames, [first + 400, first + 1500]))[1] < len(merits):
        best = reach[0] + int(merits[reach[0] : reach[1] + 1].argmax())
        frame = int(frames[best] + frames[best + 1]) // 2
        part = recording.part(
            first, frame, recording.tokens[word : words[best]], blank.front_end.mfcc
        )
        parts.append(replace(part, speaker=f"{recording.id} {len(parts)}"))
        first, word = frame, max(word, int(words[best]))
    return parts
