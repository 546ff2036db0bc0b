"""Bottom-up clustering, and the questions that it learns from the acoustics."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.criteria import Criterion
from senone._kernels.merging import merge_greedily
from senone._kernels.regrouping import move_rows
from senone.arrays import Floats, Ints, Mask
from senone.tying.distances import Metric, fill_matrix, space_of
from senone.tying.statistics import counted_rows

_MOST_PASSES = 20


def agglomerate(
    rows: ArrayLike,
    metric: Metric = "weighted-entropy",
    *,
    counts: ArrayLike | None = None,
    max_loss: float = np.inf,
    extra: int = 0,
    jobs: int | None = None,
) -> Floats:
    """Add up the two nearest clusters, until one is left or their distance passes `max_loss`,
    and then `extra` times more. The rows, metric and counts are as for `pairwise`.

    Returns a linkage (merges, 4) in SciPy's form: the two clusters, their distance, and the number
    of rows in cluster n + i, their union. A later merge may be nearer than an earlier one.
    """
    space = space_of(rows, metric, counts, bytes_a_pair=4)
    return merge_greedily(space, fill_matrix(space, np.float32, jobs), max_loss, extra)


def flat_clusters(linkage: Floats, size: int) -> Ints:
    """For each of `size` rows, the first row of the cluster that the merges leave it in."""
    tops = np.arange(size + len(linkage))
    for number, (a, b) in reversed(list(enumerate(linkage[:, :2].astype(int).tolist(), size))):
        tops[a] = tops[b] = tops[number]
    _, firsts, places = np.unique(tops[:size], return_index=True, return_inverse=True)
    return firsts[places]


def improve_classes(
    rows: ArrayLike,
    classes: ArrayLike,
    criterion: Criterion,
    *,
    counts: ArrayLike | None = None,
    min_count: float = 0.0,
) -> Ints:
    """Lee's step: each row's class once rows have moved between the classes while that gains.

    No class is emptied or left under `min_count`. The counts are by default the rows' sums.
    """
    names, places = np.unique(classes, return_inverse=True)
    moved = places.astype(np.int32)
    move_rows(counted_rows(rows, counts, criterion), moved, criterion, min_count, _MOST_PASSES)
    return np.asarray(names[moved])


def learn_questions(counts: Floats, rows: Floats, criterion: Criterion) -> Mask:
    """(questions, n): each of n classes alone, and each cluster on the way to their union.

    A class with no data is in no cluster.
    """
    seen = np.flatnonzero(counts > 0)
    alone = np.eye(len(counts), dtype=bool)
    clusters = list(alone[seen])
    for a, b in agglomerate(rows[seen], criterion, counts=counts[seen], jobs=1)[:, :2].astype(int):
        clusters.append(clusters[a] | clusters[b])
    return np.vstack([alone, *clusters[len(seen) :]])
