"""Fitting the mixtures themselves to new speech: MAP, and MLLR over a tree of classes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from senone.adaptation.scatter import diagonals, scatter, stable_inverses
from senone.arrays import Floats, Ints, owners
from senone.emissions import DiagonalGmms, GmmStats


def map_update(gmms: DiagonalGmms, stats: GmmStats, prior_count: float = 15.0) -> DiagonalGmms:
    """Each mean counts as `prior_count` frames, and each weight as that many for each Gaussian."""
    state = owners(gmms.offsets)
    means = (stats.sums + prior_count * gmms.means) / (stats.occupancy + prior_count)[:, None]
    shares = stats.occupancy + prior_count * np.diff(gmms.offsets)[state] * gmms.weights
    return replace(gmms, means=means, weights=shares / gmms.per_state(shares)[state])


def bisect(points: Floats, members: Ints) -> tuple[Ints, Ints]:
    """Two-means on points[members], starting from their principal axis. One side may be empty."""
    centred = points[members] - points[members].mean(0)
    side = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
    for _ in range(4):
        if side.all() or not side.any():
            break
        a, b = centred[side].mean(0), centred[~side].mean(0)
        side = centred @ (a - b) > (a @ a - b @ b) / 2
    return members[side], members[~side]


def state_means(gmms: DiagonalGmms) -> Floats:
    """(states, dim), in standard deviations."""
    return np.asarray(gmms.state_means() / np.sqrt(gmms.variances.mean(0)))


def state_classes(gmms: DiagonalGmms, most: int) -> Ints:
    """Groups of at most `most` states that sound alike."""
    points, classes, waiting = (
        state_means(gmms),
        np.zeros(gmms.states, int),
        [np.arange(gmms.states)],
    )
    while waiting:
        members = waiting.pop()
        classes[members] = members[0]
        if len(members) > most and all(map(len, halves := bisect(points, members))):
            waiting += halves
    return np.unique(classes, return_inverse=True)[1]


def mllr_update(
    gmms: DiagonalGmms, stats: GmmStats, min_count: float = 500.0, prior_count: float = 300.0
) -> DiagonalGmms:
    """Move the means by an affine map for each regression class.

    Classes are halved while a half has `min_count` frames. Each map is held to its parent's, and
    the first to the identity, by `prior_count` frames' worth of evidence for each element.
    """
    points, means = gmms.means / np.sqrt(gmms.variances.mean(0)), gmms.means.copy()
    waiting = [np.arange(len(means))] if stats.occupancy.sum() > 0 else []
    while waiting:
        members = waiting.pop()
        occupancy, variances = stats.occupancy[members, None], gmms.variances[members]
        centred = points[members] - occupancy.T @ points[members] / occupancy.sum()
        extended = np.column_stack([centred, np.ones(len(members))])
        quadratic = scatter(centred, occupancy / variances)
        diagonals(quadratic)[:] *= 1 + prior_count / occupancy.sum()
        errors = (stats.sums[members] - occupancy * means[members]) / variances
        change = np.einsum("ijk,ik->ij", stable_inverses(quadratic), errors.T @ extended)
        means[members] += extended @ change.T
        # Fewer Gaussians than this cannot determine a map.
        if occupancy.sum() >= 2 * min_count and len(members) >= 4 * gmms.dim:
            halves = bisect(points, members)
            if all(map(len, halves)):
                waiting += [half for half in halves if stats.occupancy[half].sum() >= min_count]
    return replace(gmms, means=means)
