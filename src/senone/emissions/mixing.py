"""Changing how many Gaussians each state has."""

from __future__ import annotations

import numpy as np

from senone.arrays import Floats, Ints, offsets_of, owners, ranges
from senone.emissions.diagonal import DiagonalGmms


def apportion(occupancy: Floats, total: int, power: float = 0.25, min_count: float = 20) -> Ints:
    """Share out `total` parts in proportion to occupancy (states) ** power.

    Each state gets one, and no more unless each of its parts would have over `min_count` frames.
    """
    claims = np.maximum(occupancy, 0) ** power
    most = np.clip(np.ceil(occupancy / max(min_count, 1e-9)) - 1, 1, total).astype(int)
    # The k-th extra part of a state is worth claims / k. Find a price that about sells them all.
    low, high = 0.0, float(claims.max()) + 1
    for _ in range(40):
        price = (low + high) / 2
        enough = np.minimum(1 + claims // price, most).sum() >= total
        low, high = (price, high) if enough else (low, price)
    sizes: Ints = np.minimum(1 + claims // high, most).astype(int)
    wanting = np.flatnonzero(sizes < most)
    ranked = wanting[np.argsort(-claims[wanting] / sizes[wanting], kind="stable")]
    sizes[ranked[: max(0, total - sizes.sum())]] += 1
    return sizes


def heaviest(offsets: Ints, weights: Floats, sizes: Ints) -> Ints:
    """Which components to halve next, for each mixture to approach its size."""
    mixture, present = owners(offsets), np.diff(offsets)
    order = np.lexsort((-weights, mixture))
    chosen = order[ranges(offsets[:-1], np.clip(sizes - present, 0, present))]
    # A component waits if the halves of its mixture's heaviest would still outweigh it.
    return chosen[2 * weights[chosen] >= weights[order[offsets[:-1]]][mixture[chosen]]]


def split(
    gmms: DiagonalGmms, sizes: Ints, random: np.random.Generator, distance: float = 0.2
) -> DiagonalGmms:
    """Halve the heaviest Gaussians until each state has at least its size.

    The halves' means move `distance` deviations apart from the middle, in each dimension.
    """
    while (sizes > np.diff(gmms.offsets)).any():
        chosen, copies = (
            heaviest(gmms.offsets, gmms.weights, sizes),
            np.ones(len(gmms.weights), int),
        )
        copies[chosen] = 2
        places = offsets_of(copies)
        means = gmms.means.repeat(copies, 0)
        signs = random.integers(0, 2, (len(chosen), gmms.dim), np.int8) * 2 - 1
        steps = distance * np.sqrt(gmms.variances[chosen]) * signs
        means[places[chosen]] += steps
        means[places[chosen] + 1] -= steps
        weights = (gmms.weights / copies).repeat(copies)
        gmms = DiagonalGmms(places[gmms.offsets], weights, means, gmms.variances.repeat(copies, 0))
    return gmms


def prune(gmms: DiagonalGmms, occupancy: Floats, min_occupancy: float | Floats) -> DiagonalGmms:
    """Drop the Gaussians whose occupancy (gaussians) is too low, but never a state's best."""
    state = owners(gmms.offsets)
    kept = occupancy >= min_occupancy
    if kept.all():
        return gmms
    kept[np.lexsort((-occupancy, state))[gmms.offsets[:-1]]] = True
    weights = gmms.weights / gmms.per_state(gmms.weights * kept)[state]
    offsets = offsets_of(kept)[gmms.offsets]
    return DiagonalGmms(offsets, weights[kept], gmms.means[kept], gmms.variances[kept])
