"""Whether a source model knows the target's sounds better than minutes of speech could teach."""

from __future__ import annotations

import numpy as np

from senone._kernels.evidence import margins_over
from senone.arrays import Floats, Ints, Mask, int32, sum_by
from senone.emissions import DiagonalGmms
from senone.recipes.flat_start import STATES
from senone.recipes.shard import Shard
from senone.recipes.state_tying import context_stats
from senone.recipes.trainer import Trainer

# A Gaussian fits its own n frames too well, by about this many nats a dimension over n.
_OPTIMISM = 4.0


def roots_that_fit(trainer: Trainer, source: DiagonalGmms, roots: Ints, size: int) -> Mask:
    """(size): the roots whose frames the source's states fit better than a Gaussian of those very
    frames does; but none, unless the source is clearly the better on all the speech.

    roots (states) are those of the trainer's states. Silence is always learned again.
    """
    counts, rows = (sum_by(roots, own, size) for own in trainer.moments())
    both = source.followed_by(DiagonalGmms.from_moments(counts, rows, trainer.floor, 5))

    def measure(shard: Shard) -> Floats:
        paths, scorer = shard.paths, both.prepare(shard.frames)
        theirs, ours = (
            margins_over(scorer, int32(states), paths.lengths, source.states)
            for states in (paths.states, source.states + roots[paths.states])
        )
        owners = roots[paths.states].repeat(paths.lengths)
        return np.stack([np.bincount(owners, own, size) for own in (theirs - ours, None)])

    leads, frames = trainer.total(measure)
    leads[:STATES] = frames[:STATES] = 0
    # What the speech could add to that one Gaussian grows with how often each context is heard.
    heard = context_stats(trainer, trainer.model.window).counts
    if not leads.sum() > np.log(max(heard.mean(), np.e)) * frames.sum():
        return np.zeros(size, bool)
    return np.asarray((frames > 0) & (leads + _OPTIMISM * source.dim > 0))
