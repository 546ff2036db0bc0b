"""The mixtures of a Sphinx model, which are more than its tied states and all of one size."""

from __future__ import annotations

import numpy as np

from senone.arrays import Floats, Ints, offsets_of, owners, ranges, sum_by
from senone.emissions import DiagonalGmms
from senone.model import Model

# PocketSphinx picks a senone's best few Gaussians before it looks at their weights, so the padding
# has to be unlikely everywhere.
_PADDING_VARIANCE = 1e20

_Mixture = tuple[Floats, Floats, Floats]


class Senones:
    """First come `first_tied` for the phones with no context, then the tied states, then pools."""

    def __init__(self, model: Model, gmms: DiagonalGmms, first_tied: int) -> None:
        self.first_tied, self._gmms = first_tied, gmms
        self._size = int(np.diff(gmms.offsets).max())
        self._occupancy = model.training.occupancy + 1 if model.training else np.ones(gmms.states)
        self._context_free: list[_Mixture] = []
        self._pools: dict[tuple[int, ...], int] = {}

    def shares(self, states: Ints) -> Floats:
        """Each state's part of their frames in training."""
        return np.asarray(self._occupancy[states] / self._occupancy[states].sum())

    def add_context_free(self, states: Ints) -> None:
        """PocketSphinx scores silence with these, and looks ahead with them to prune its search."""
        self._context_free.append(self._merged(states))

    def pool(self, states: Ints) -> int:
        """A number, counted like the tied states, for the senone that stands for all of these."""
        if len(states) == 1:
            return int(states[0])
        return self._pools.setdefault(tuple(states.tolist()), self._gmms.states + len(self._pools))

    def padded(self) -> list[Floats]:
        """Weights (senones, size), means and variances (senones, size, dim)."""
        tied = (np.array([state]) for state in range(self._gmms.states))
        rest = map(self._merged, [*tied, *map(np.array, self._pools)])
        mixtures = [*self._context_free, *rest]
        offsets = offsets_of([len(weights) for weights, _, _ in mixtures])
        senones = owners(offsets)
        arrays = []
        for parts, padding in zip(
            zip(*mixtures, strict=True), (0, 0, _PADDING_VARIANCE), strict=True
        ):
            values = np.concatenate(parts)
            array = np.full((len(mixtures), self._size, *values.shape[1:]), padding, float)
            array[senones, np.arange(len(values)) - offsets[senones]] = values
            arrays.append(array)
        return arrays

    def _merged(self, states: Ints) -> _Mixture:
        """The states as one mixture, no larger than the model's largest."""
        gmms = self._gmms
        sizes = gmms.offsets[states + 1] - gmms.offsets[states]
        chosen = ranges(gmms.offsets[states], sizes)
        weights = gmms.weights[chosen] * self.shares(states).repeat(sizes) + 1e-30
        means, variances = gmms.means[chosen], gmms.variances[chosen]
        if len(chosen) <= self._size:
            return weights, means, variances
        # Each Gaussian joins the nearest of the heaviest, and a group keeps its first two moments.
        scaled = means / np.sqrt(weights @ variances)
        centres = scaled[np.argsort(-weights, kind="stable")[: self._size]]
        nearest = ((centres**2).sum(1) - 2 * scaled @ centres.T).argmin(1)
        used, groups = np.unique(nearest, return_inverse=True)
        totals = sum_by(groups, weights, len(used))
        parts = (weights / totals[groups])[:, None]
        merged = sum_by(groups, parts * means, len(used))
        spread = sum_by(groups, parts * (variances + (means - merged[groups]) ** 2), len(used))
        return totals, merged, spread
