"""Bottom-up clustering, and the questions that it learns from the acoustics."""

from __future__ import annotations

import numpy as np

from senone._kernels.criteria import Criterion
from senone._kernels.merging import merge_greedily
from senone.arrays import Floats, Ints, Mask
from senone.errors import require


def agglomerate(
    counts: Floats, rows: Floats, criterion: Criterion, max_loss: float = np.inf, extra: int = 0
) -> Floats:
    """Pool the two clusters that lose least, until one is left or the loss passes `max_loss`,
    and then `extra` times more.

    Takes counts (n) and rows (n, width). Returns a linkage (merges, 4) in SciPy's form: the two
    clusters, the loss, and the number of rows in cluster n + i, their union.
    """
    require(np.isfinite(rows).all() and (counts >= 0).all(), "a statistic is NaN or out of range")
    return merge_greedily(counts, rows, criterion, max_loss, extra)


def flat_clusters(linkage: Floats, size: int) -> Ints:
    """For each of `size` rows, the first row of the cluster that the merges leave it in."""
    tops = np.arange(size + len(linkage))
    for number, (a, b) in reversed(list(enumerate(linkage[:, :2].astype(int).tolist(), size))):
        tops[a] = tops[b] = tops[number]
    _, firsts, places = np.unique(tops[:size], return_index=True, return_inverse=True)
    return firsts[places]


def learn_questions(counts: Floats, rows: Floats, criterion: Criterion) -> Mask:
    """(questions, n): each of n classes alone, and each cluster on the way to their union.

    A class with no data is in no cluster.
    """
    seen = np.flatnonzero(counts > 0)
    alone = np.eye(len(counts), dtype=bool)
    clusters = list(alone[seen])
    for a, b in agglomerate(counts[seen], rows[seen], criterion)[:, :2].astype(int):
        clusters.append(clusters[a] | clusters[b])
    return np.vstack([alone, *clusters[len(seen) :]])
