"""Vocal tract length normalisation: the warp of the frequency axis that fits a speaker best."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from senone.emissions import DiagonalGmms, Posteriors
from senone.features import FrontEnd, Mfcc

# Less speech than this says more about what was said than about who said it.
_LEAST_FRAMES = 100


@lru_cache(maxsize=128)
def warped(mfcc: Mfcc, warp: float) -> Mfcc:
    return replace(mfcc, warp=warp)


def best_warp(
    gmms: DiagonalGmms,
    front_end: FrontEnd,
    sounds: Sequence[tuple[np.ndarray, int]],
    posteriors: Posteriors,
    lengths: Sequence[int] | None = None,
) -> float:
    """From 0.78 to 1.22, for sounds (samples and rate) whose joined frames have these posteriors.

    `lengths` are their frames, if rounding has left any a frame longer or shorter than its sound.
    """
    if posteriors.total < _LEAST_FRAMES:
        return 1.0

    @lru_cache
    def fit(percent: int) -> float:
        cepstra = [warped(front_end.mfcc, percent / 100)(*sound) for sound in sounds]
        if lengths:
            cepstra = [
                c.take(range(n), 0, mode="clip") for c, n in zip(cepstra, lengths, strict=True)
            ]
        mean = front_end.mean(cepstra)
        frames = np.concatenate([front_end.projection(part, mean) for part in cepstra])
        stats = gmms.accumulate(frames, posteriors, 1)
        sums, squares = (moment.sum(0) / posteriors.total for moment in (stats.sums, stats.squares))
        # A warp that shrinks the features must not win for that alone: this is its Jacobian.
        return stats.per_frame + float(np.log(np.maximum(squares - sums**2, 1e-9)).sum()) / 2

    coarse = max(range(80, 121, 4), key=fit)
    return max((coarse, coarse - 2, coarse + 2), key=fit) / 100
