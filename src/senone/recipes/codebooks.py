"""Semi-continuous and discrete emissions, on the trainer's tree, features and alignment."""

from __future__ import annotations

import numpy as np

from senone.emissions import Codebook, Discrete, SemiContinuous
from senone.model import Pass
from senone.recipes.flat_start import monophone_map
from senone.recipes.trainer import Trainer

KINDS = {"semi-continuous": SemiContinuous, "discrete": Discrete}

_STREAMS, _CODEWORDS, _BEST = 8, 128, 4
_FRAMES_A_CODEWORD = 800
_PRIOR_COUNT = 30.0
_PASSES, _REALIGNING = 6, (3,)


def train(trainer: Trainer, kind: str) -> None:
    trainer.do(_start, trainer, kind)
    for number in trainer.progress.track("Codebook weights", range(_PASSES), _PASSES):
        trainer.do(_improve, trainer, number in _REALIGNING)


def _start(trainer: Trainer, kind: str) -> None:
    size = int(np.clip(trainer.data.frames // _FRAMES_A_CODEWORD, 16, _CODEWORDS))
    best = 1 if kind == "discrete" else _BEST
    codebook = Codebook.train(trainer.sample(100_000), size, _STREAMS, best, trainer.data.jobs)
    trainer.final = KINDS[kind].flat(codebook, trainer.gmms.states)


def _improve(trainer: Trainer, realign: bool) -> None:
    model, emissions = trainer.model, trainer.final
    assert isinstance(emissions, SemiContinuous)
    if realign:
        trainer.align()
    stats = trainer.total(
        lambda s: emissions.accumulate(s.selection(emissions.codebook), s.posteriors, s.jobs)
    )
    # A state leans on all the states of its phone, or in a monophone model on all the speech.
    parents = np.zeros(emissions.states, int)
    if trainer.tying:
        seen = trainer.tying.contexts
        parents[model.state_map(seen)] = monophone_map(model.phones, model.window)(seen) + 1
    trainer.final = emissions.update(stats, parents, _PRIOR_COUNT)
    frames = stats.counts.sum() / emissions.codebook.streams
    trainer.curve += (Pass(emissions.kind, emissions.codebook.bins, stats.log_likelihood / frames),)
