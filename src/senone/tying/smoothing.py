"""What each context of a language sounds like, from minutes of its speech and a source model.

A context's mean is its root's; plus a linear map of how the source hears that context and of how
its neighbours sound; plus a Gaussian process over the root's contexts, in which two are alike if
their neighbours sound alike.
"""

from __future__ import annotations

import numpy as np

from senone.arrays import Floats, Ints, sum_by
from senone.hmm import Window
from senone.parallel import each
from senone.tying.statistics import ContextStats

_HALF_TRUSTED = 30.0  # frames
_RIDGE = 100.0
_FRAMES_A_SAMPLE = 2.0  # since neighbouring frames are not independent
_MOST_SEEN = 300  # contexts of a root that the process is fitted to
# The left neighbour's share of the influence on a phone's first, middle and later states.
_LEFT_SHARES = (0.8, 0.5, 0.2)


def predict_means(
    stats: ContextStats,
    roots: Ints,
    source_states: Ints,
    sources: Floats,
    window: Window,
    jobs: int | None = None,
) -> tuple[Floats, Floats]:
    """Each context's mean (n, dim), and the variance (dim) of frames about their contexts' means.

    Most contexts may have a count of 0, but no root's may all. roots and source_states (n) are
    theirs, and sources (states, dim) the source's means.
    """
    counts, contexts, (sums, squares) = stats.counts, stats.contexts, np.split(stats.rows, 2, 1)
    observed, total = sums / np.maximum(counts, 1e-9)[:, None], counts.sum()
    scatter = (squares - observed * sums).sum(0)
    variance = np.maximum(scatter / max(total - 2 * (counts > 0).sum(), total / 2), 1e-6)
    deviation = np.sqrt(variance)
    observed /= deviation

    starts, ends = _edges(stats, observed, window)
    sides = {window.centre - 1: ends, window.centre + 1: starts}
    sides = {column: sounds for column, sounds in sides.items() if 0 <= column < window.width}
    clues = [(sources / deviation, source_states)]
    clues += [(own, contexts[:, at].clip(0)) for at, own in sides.items()]
    means = _regress(clues, observed, counts, roots, contexts[:, window.width])

    noise, solid = _FRAMES_A_SAMPLE / np.maximum(counts, 1e-9), counts >= min(20, counts.max())
    errors = (observed[solid] - means[solid]) ** 2
    signal = np.maximum((errors - noise[solid, None]).mean(0), 0.01)
    bands = [dims for dims in np.array_split(np.argsort(signal), 3) if len(dims)]
    likeness = {column: _likeness(sounds) for column, sounds in sides.items()}

    def refine(members: Ints) -> None:
        own = contexts[members]
        known = np.argsort(-counts[members], kind="stable")[
            : min(_MOST_SEEN, (counts[members] > 0).sum())
        ]
        if not likeness or own.min() < 0:
            return
        alike = [table[:, own[known, at]][own[:, at]] for at, table in likeness.items()]
        share = _LEFT_SHARES[min(own[0, window.width], 2)]
        kernel = share * alike[0] + (1 - share + 0.5 * alike[0]) * alike[-1]
        kernel *= 0.75 + 0.25 * (own[:, window.width + 1, None] == own[known, window.width + 1])
        weights = observed[members[known]] - means[members[known]]
        for dims in bands:
            spread = kernel[known] + np.diag(noise[members[known]] / signal[dims].mean())
            weights[:, dims] = np.linalg.solve(spread, weights[:, dims])
        means[members] += kernel @ weights

    groups = np.split(np.argsort(roots, kind="stable"), np.cumsum(np.bincount(roots)))
    each(refine, [members for members in groups if len(members)], jobs)
    return means * deviation, variance


def _regress(
    clues: list[tuple[Floats, Ints]], observed: Floats, counts: Floats, roots: Ints, states: Ints
) -> Floats:
    """The roots' means, plus a ridge regression on the clues for each HMM state.

    A clue is a table (any, dim), and each context's row of it.
    """
    seen, size = np.flatnonzero(counts > 0), roots.max() + 1
    trust, given = counts[seen, None] / (counts[seen, None] + _HALF_TRUSTED), observed[seen]
    known = np.hstack([table[rows[seen]] for table, rows in clues])
    weights = np.maximum(sum_by(roots[seen], trust, size), 1e-30)
    usual, centres = (sum_by(roots[seen], own * trust, size) / weights for own in (given, known))
    known, given = known - centres[roots[seen]], given - usual[roots[seen]]
    means = np.empty_like(observed)
    for state in np.unique(states):
        own, heard = np.flatnonzero(states == state), states[seen] == state
        weighted = known[heard] * trust[heard]
        curvature = weighted.T @ known[heard] + _RIDGE * np.eye(known.shape[1])
        slopes = np.linalg.solve(curvature, weighted.T @ given[heard])
        predicted = (usual - centres @ slopes)[roots[own]]
        for (table, rows), part in zip(clues, np.split(slopes, len(clues)), strict=True):
            predicted += (table @ part)[rows[own]]
        means[own] = predicted
    return means


def _edges(stats: ContextStats, observed: Floats, window: Window) -> list[Floats]:
    """How each phone starts and ends (phones, dim). The outside is like silence, number 1."""
    phones, states = stats.contexts[:, window.centre], stats.contexts[:, window.width]
    size, edges = max(stats.contexts[:, : window.width].max(), 1) + 1, []
    for state in (0, 2):
        own = (states == state) & (stats.counts > 0)
        totals = sum_by(phones[own], stats.counts[own, None] * observed[own], size)
        edges.append(totals / (sum_by(phones[own], stats.counts[own], size) + 1)[:, None])
        edges[-1][0] = edges[-1][1]
    return edges


def _likeness(sounds: Floats) -> Floats:
    """(n, n), from 0 to 1."""
    squares = (sounds**2).sum(1)
    apart = np.maximum(squares[:, None] + squares - 2 * sounds @ sounds.T, 0)
    return np.asarray(
        0.75 * np.exp(-2 * apart / (apart.mean() + 1e-9)) + 0.25 * np.eye(len(sounds))
    )
