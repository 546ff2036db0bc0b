"""State vectors for a new language, in a subspace that other languages made."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from senone.arrays import Floats, Ints, offsets_of, owners
from senone.emissions.subspace.update import Update
from senone.recipes import sgmm
from senone.recipes.trainer import Trainer

# In frames: what holds a root's vector to the average, and a state's to its root's.
_ROOT_PRIOR, _STATE_PRIOR = 2.0, 5.0
_ROOT_PASSES, _STATE_PASSES = 6, 4


def learn_vectors(trainer: Trainer, roots: Ints, shifts: Floats) -> None:
    """Learn a vector for each root, and then one for each state that is held to it.

    The trainer's `final` has the source's states, and those whose root (states) is -1 stay so.
    shifts (states, dim) are how far each state's mean is expected to lie from its root's.
    """
    source, heard = sgmm.subspace_of(trainer), roots >= 0
    # The source's own vectors favour the Gaussians of its speakers, and EM would not leave those.
    sizes = np.where(heard, 1, np.diff(source.group_offsets))
    kept = (
        np.diff(owners(source.group_offsets), prepend=-1).astype(bool)
        | ~heard[owners(source.group_offsets)]
    )
    learned = heard.repeat(sizes)
    start = replace(
        source,
        vectors=np.where(learned[:, None], source.vectors.mean(0), source.vectors[kept]),
        group_offsets=offsets_of(sizes),
        substate_weights=np.where(learned, 1, source.substate_weights[kept]),
    )
    _, firsts, groups = np.unique(
        np.where(heard, roots, ~np.arange(len(roots))), return_index=True, return_inverse=True
    )
    tied = start.take(firsts)
    trainer.final = replace(tied, groups=groups, substate_weights=start.substate_weights)
    for _ in range(_ROOT_PASSES):
        sgmm.improve(
            trainer, Update("v", vector_prior=_ROOT_PRIOR, renormalise=False, anchors=tied.vectors)
        )
    if source.speaker_size:
        sgmm.locate_speakers(trainer)
    model = sgmm.subspace_of(trainer).take(np.arange(len(roots)))
    pulls = np.tensordot(source.background.gmm.weights, source.precisions @ source.projections, 1)
    anchors = model.vectors + np.linalg.solve(source.average_metric, (shifts @ pulls).T).T.repeat(
        sizes, 0
    )
    trainer.final = replace(model, vectors=anchors)
    for _ in range(_STATE_PASSES):
        sgmm.improve(
            trainer, Update("v", vector_prior=_STATE_PRIOR, renormalise=False, anchors=anchors)
        )
    trainer.final = replace(
        model, vectors=np.where(learned[:, None], sgmm.subspace_of(trainer).vectors, start.vectors)
    )
