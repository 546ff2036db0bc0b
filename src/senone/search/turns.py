"""A long recording by its sound alone: where it pauses, and which parts share a voice."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from senone.arrays import Frames, Ints
from senone.tying import agglomerate
from senone.tying.clustering import flat_clusters

_PAUSE = 25  # frames
# What pooling two speakers' cepstra into one Gaussian loses, in nats, at the least.
_APART = 1500.0
_MOST_AT_ONCE = 4000


def quiet_places(cepstra: Frames, shortest: int, longest: int) -> list[int]:
    """The frames, 0 and the end among them, that cut it into parts of about these lengths."""
    loudness = np.convolve(cepstra[:, 0], np.hanning(_PAUSE), "same")
    cuts = [0]
    while len(cepstra) - cuts[-1] > longest:
        first, last = cuts[-1] + shortest, min(cuts[-1] + longest, len(cepstra) - shortest // 2)
        cuts.append(first + int(loudness[first:last].argmin()))
    return [*cuts, len(cepstra)]


def speakers_of(parts: Sequence[Frames]) -> Ints:
    """A speaker's number for each part's cepstra: bottom-up clusters of their louder frames."""
    counts, rows = np.zeros(len(parts)), np.zeros((len(parts), 2 * parts[0].shape[1]))
    for place, cepstra in enumerate(parts):
        loud = cepstra[cepstra[:, 0] >= np.sort(cepstra[:, 0])[len(cepstra) // 4]].astype(float)
        counts[place], rows[place] = len(loud), np.append(loud.sum(0), (loud**2).sum(0))
    clusters = []
    for first in range(0, len(parts), _MOST_AT_ONCE):
        own = slice(first, first + _MOST_AT_ONCE)
        linkage = agglomerate(rows[own], "gaussian", counts=counts[own], max_loss=_APART, jobs=1)
        clusters.append(first + flat_clusters(linkage, len(counts[own])))
    return np.unique(np.concatenate(clusters), return_inverse=True)[1]
