"""Mapping phones by ear: which of a source model's phones the target's speech is taken for."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from senone.arrays import Floats, Ints, owners, sum_by
from senone.emissions import DiagonalGmms
from senone.emissions.background import pieces
from senone.emissions.subspace.model import softmax
from senone.model import Model
from senone.parallel import each
from senone.phonology.mapping import StandIn
from senone.phonology.phones import POSITIONS
from senone.recipes.shard import Shard
from senone.recipes.trainer import Trainer

_FRAMES = 600  # of each phone, at most
_LEAST_FRAMES = 40
# A rival must be heard this many times as often as the present choice, which aligned the speech.
_CLEARLY = 1.2


def confusions(trainer: Trainer, source: Model, gmms: DiagonalGmms, places: Ints) -> Floats:
    """(target symbols, source symbols): the frames of each that are heard as each.

    Every source phone is tried in each frame's own context, in which target symbols are the
    source's at `places`. `gmms` are the source's, for the trainer's frames.
    """
    window, target, hmms = source.window, trainer.model.phones, trainer.model.hmms
    numbers = np.zeros(target.numbers.max() + 1, int)
    numbers[target.numbers] = source.phones.numbers[places]
    rivals, most = (
        source.phones.units().reshape(-1, POSITIONS, 2 + (source.phones.tags is not None))[2:],
        _FRAMES // len(trainer.data.shards) + 1,
    )

    def accumulate(shard: Shard) -> Floats:
        paths, sizes = shard.paths, (len(target.symbols), len(source.phones.symbols))
        stay = np.arange(len(paths.states)).repeat(paths.lengths)
        units = paths.units[owners(paths.phone_offsets)][stay]
        own = (np.flatnonzero(units // POSITIONS == symbol) for symbol in range(2, sizes[0]))
        chosen = np.concatenate([frames[:: len(frames) // most + 1] for frames in own])
        contexts = paths.contexts(target, hmms, window)[stay[chosen]]
        contexts[:, : window.width] = numbers[contexts[:, : window.width]]

        def judge(piece: slice) -> Floats:
            frames, (symbols, positions) = chosen[piece], np.divmod(units[chosen[piece]], POSITIONS)
            described = rivals[:, positions].swapaxes(0, 1)
            around = contexts[piece, None, : window.width + 1].repeat(len(rivals), 1)
            around[..., window.centre] = described[..., 0]
            tried = np.concatenate([around, described[..., 1:]], 2)
            states = source.state_map(tried.reshape(-1, tried.shape[2])).reshape(
                len(frames), len(rivals)
            )
            scores = np.take_along_axis(gmms.log_likelihoods(shard.frames[frames], 1), states, 1)
            return sum_by(
                symbols, np.pad(softmax(0.5 * scores.astype(float)), ((0, 0), (2, 0))), sizes[0]
            )

        return sum(
            each(judge, pieces(len(chosen), 1024) if len(chosen) else [], shard.jobs),
            np.zeros(sizes),
        )

    return trainer.total(accumulate)


def mapped_by_ear(
    chosen: Mapping[str, StandIn], symbols: tuple[str, ...], heard: Floats
) -> dict[str, StandIn]:
    """What the user gave stays, and so does the choice for a phone with too little speech."""
    result = dict(chosen)
    for symbol, row in zip(symbols[2:], heard[2:], strict=True):
        place, reason = chosen[symbol]
        if reason != "given" and row.sum() >= _LEAST_FRAMES and row.max() > _CLEARLY * row[place]:
            result[symbol] = StandIn(int(row.argmax()), "acoustics")
    return result
