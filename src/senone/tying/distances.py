"""Distances between rows of statistics, one pair at a time or all at once."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from senone._kernels.criteria import Criterion
from senone._kernels.distances import Compiled, Entropy, Loss, Shares, Space
from senone.arrays import Floats, offsets_of
from senone.errors import InputError, require
from senone.parallel import over_ranges
from senone.tying.compiled import RowDistance, custom_distance

Metric = str | Criterion | RowDistance
METRICS = ("entropy", "weighted-entropy", "kullback-leibler", "overlap", "gaussian")

_BINS_A_THREAD = 1 << 22
# A matrix that takes fewer bins than this is worked out wholly in double precision.
_SMALL = 1 << 23
# Of the variance of all the rows together.
_VARIANCE_FLOOR = 1e-6


def pairwise(
    rows: ArrayLike,
    metric: Metric = "weighted-entropy",
    *,
    counts: ArrayLike | None = None,
    jobs: int | None = None,
) -> Floats:
    """The distances between all the rows (n, width), condensed as by SciPy's `pdist`.

    For histograms f and g, with H the entropy in bits and n their totals:
    "entropy" is H((f + g) / 2) - H(f) / 2 - H(g) / 2, once each is scaled to a total of 1;
    "weighted-entropy" is (nf + ng) H(f + g) - nf H(f) - ng H(g);
    "kullback-leibler" is KL(f, g) + KL(g, f), which is infinite if only one has some bin;
    "overlap" is 1 less the sum of min(f, g), scaled likewise.

    "gaussian" is the log-likelihood lost, in nats, by pooling rows of sums and then sums of squares
    of `counts` (n) frames. The metric can also be any `Criterion`'s loss, or a function of two
    rows that Numba can compile. In a large matrix, the entropies are right to four digits or more.
    """
    space = space_of(rows, metric, counts, bytes_a_pair=8)
    return fill_matrix(space, np.float64, jobs, exactly=space.size**2 * space.width < _SMALL)


def space_of(
    rows: ArrayLike, metric: Metric, counts: ArrayLike | None = None, bytes_a_pair: int = 0
) -> Space:
    """The checked rows with their metric, if a matrix of their pairs would fit in memory."""
    shape = np.shape(rows)
    require(len(shape) == 2 and shape[1], f"give a table of rows, not an array of shape {shape}")
    _require_memory(shape[0], bytes_a_pair)
    table = np.asarray(rows, float)
    require(np.isfinite(table).all(), "a count or a statistic is NaN or infinite")
    if isinstance(metric, str) and metric != "gaussian":
        return _histograms(table, metric)
    if counts is None:
        require(metric != "gaussian", "Gaussian statistics need their counts")
        counts = table.sum(1) if isinstance(metric, Criterion) else np.ones(len(table))
    totals = checked_counts(counts, len(table))
    if isinstance(metric, str):
        require(shape[1] % 2 == 0, "a Gaussian row holds sums and then as many sums of squares")
        means, squares = np.split(table.sum(0) / max(totals.sum(), 1e-300), 2)
        metric = Criterion.gaussian(np.maximum(_VARIANCE_FLOOR * (squares - means**2), 1e-30))
    if isinstance(metric, Criterion):
        return Loss(totals, table, metric)
    return Compiled(totals, table, custom_distance(metric, shape[1]))


def checked_counts(counts: ArrayLike, rows: int) -> Floats:
    totals = np.asarray(counts, float)
    require(totals.shape == (rows,), "give one count for each row")
    require((np.isfinite(totals) & (totals >= 0)).all(), "a count is negative, infinite or NaN")
    return totals


def _histograms(table: Floats, metric: str) -> Space:
    require(metric in METRICS, f"the distances are {', '.join(METRICS)}, not {metric!r}")
    if (negative := np.flatnonzero((table < 0).any(1))).size:
        raise InputError(f"row {negative[0]} has a negative count")
    totals = table.sum(1)
    if metric != "weighted-entropy" and not totals.all():
        raise InputError(f"row {totals.argmin()} has no counts, so it has no {metric} distance")
    if metric.endswith("entropy"):
        return Entropy(totals, table, metric == "weighted-entropy")
    return Shares(totals, table, metric == "kullback-leibler")


def _require_memory(size: int, bytes_a_pair: int) -> None:
    needed = size * (size - 1) // 2 * bytes_a_pair
    if needed > 1 << 28:
        import psutil

        free = psutil.virtual_memory().available
        require(
            needed <= free,
            f"the distance matrix of {size:,} rows needs {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free; cluster the rows in groups",
        )


def fill_matrix(space: Space, kind: type, jobs: int | None, exactly: bool = False) -> NDArray[Any]:
    before = offsets_of(np.arange(space.size)[::-1])
    matrix: NDArray[Any] = np.empty(before[-1], kind)
    over_ranges(
        lambda first, last: space.fill(first, last, matrix, exactly),
        before * space.width,
        jobs,
        _BINS_A_THREAD,
    )
    return matrix
