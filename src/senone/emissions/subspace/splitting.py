"""Adding substates."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from senone.arrays import Floats, offsets_of, sum_by
from senone.emissions.full import floored, whitenings
from senone.emissions.mixing import apportion, heaviest
from senone.emissions.subspace.model import SubspaceGmm


def split_substates(
    model: SubspaceGmm,
    occupancy: Floats,
    total: int,
    random: np.random.Generator,
    power: float = 0.2,
    min_count: float = 40.0,
    distance: float = 0.01,
    condition: float = 100.0,
) -> SubspaceGmm:
    """Halve the heaviest until the groups have their shares of `total`, by the states' occupancy.

    The halves' means move about `distance` deviations from the middle in each direction.
    """
    groups = len(model.group_offsets) - 1
    sizes = apportion(sum_by(model.groups, occupancy, groups), total, power, min_count)
    whitening = whitenings(floored(model.average_metric, 0, condition))
    while (sizes > np.diff(model.group_offsets)).any():
        weights = sum_by(model.weighted_substates, model.substate_weights, len(model.vectors))
        copies = np.ones(len(weights), int)
        copies[chosen := heaviest(model.group_offsets, weights, sizes)] = 2
        places, vectors = offsets_of(copies), model.vectors.repeat(copies, 0)
        steps = distance * random.normal(size=(len(chosen), len(whitening))) @ whitening
        vectors[places[chosen]] += steps
        vectors[places[chosen] + 1] -= steps
        own = copies[model.weighted_substates]
        halved = (model.substate_weights / own).repeat(own)
        model = replace(
            model,
            vectors=vectors,
            group_offsets=places[model.group_offsets],
            substate_weights=halved,
        )
    return model
