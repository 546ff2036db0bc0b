"""Top-down clustering with no questions: every two-way split is tried."""

from __future__ import annotations

import heapq

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.criteria import Criterion
from senone._kernels.regrouping import split_exhaustively
from senone.arrays import Floats, Mask
from senone.errors import require
from senone.tying.forest import Forest
from senone.tying.statistics import counted_rows

MOST_ROWS = 24
_GROUPS = 11


def best_split(
    rows: ArrayLike, criterion: Criterion, *, counts: ArrayLike | None = None, min_count: float = 0
) -> tuple[Mask, float]:
    """Which of 2 to 24 rows lie on one side of the best of all their splits, and its gain.

    If no split leaves `min_count` on both sides, none does, and the gain is minus infinity. The
    counts are by default the rows' sums.
    """
    size = len(np.asarray(rows))
    require(
        2 <= size <= MOST_ROWS,
        f"{size:,} contexts have 2^{size - 1} - 1 two-way splits, and an exhaustive search takes "
        f"2 to {MOST_ROWS} contexts; cluster them first, or grow a tree",
    )
    return _search(counted_rows(rows, counts, criterion), criterion, min_count)


def _search(table: Floats, criterion: Criterion, min_count: float) -> tuple[Mask, float]:
    bits, score = split_exhaustively(table, criterion, min_count)
    whole = table.sum(0, keepdims=True)
    side = (bits >> np.arange(len(table)) & 1).astype(bool)
    return side, score - float(criterion(whole[:, 0], whole[:, 1:])[0])


def divide(
    merged: Forest, table: Floats, criterion: Criterion, size: int, min_count: float
) -> Forest:
    """Split each root of a bottom-up forest exhaustively, best first, into `size` classes in all.

    table (leaves, 1 + width) is each leaf's count and row. A class of more than eleven rows is
    searched as the eleven groups that the forest has them in.
    """
    sums, below = merged.sums(table), merged.children.tolist()
    waiting: list[tuple[float, int, list[int], list[int]]] = []
    classes: list[list[int]] = []

    def add_class(groups: list[int]) -> int:
        while len(groups) < _GROUPS and (inner := [group for group in groups if group >= 0]):
            groups = [group for group in groups if group != min(inner)] + below[min(inner)]
        if len(groups) > 1:
            side, gain = _search(sums[groups], criterion, min_count)
            if gain > 0:
                halves = (np.array(groups)[half].tolist() for half in (~side, side))
                heapq.heappush(waiting, (-gain, len(classes), next(halves), next(halves)))
        classes.append(groups)
        return len(classes) - 1

    tops = [add_class([top]) for top in merged.tops.tolist()]
    made, gains, children = list[int](), [], []
    while waiting and len(tops) + len(made) < size:
        loss, number, *halves = heapq.heappop(waiting)
        made.append(number)
        gains.append(-loss)
        children.append([add_class(half) for half in halves])

    kept = np.setdiff1d(np.arange(len(classes)), made)
    places = np.empty(len(classes), int)
    places[made], places[kept] = np.arange(len(made)), ~np.arange(len(kept))
    labels = np.full(len(sums), -1)
    for leaf, number in enumerate(kept.tolist()):
        labels[classes[number]] = leaf
    leaf_of = merged.leaf_of.renumbered(merged.handed_down(labels))
    return Forest(
        places[tops], places[np.array(children, int).reshape(-1, 2)], np.array(gains), leaf_of
    )
