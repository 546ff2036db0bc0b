"""Distances beside NumPy and SciPy, the growth of clustering's cost, and a criterion in Numba."""

from __future__ import annotations

import resource
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from comparison import arguments, run_parts
from senone.tying import ContextStats, Criterion, agglomerate, custom_criterion, grow_tree, pairwise
from workspace import CORES, seconds

BINS = 256


def histograms(count: int) -> np.ndarray:
    """Fifty sounds, in states that were seen from ten to ten thousand times."""
    random = np.random.default_rng(0)
    shares = random.dirichlet(np.full(BINS, 0.3), 50)[random.integers(50, size=count)]
    return random.poisson(shares * 10 ** random.uniform(1, 4, (count, 1)) + 1e-2) + np.eye(1, BINS)


def blocked_numpy(rows: np.ndarray, others: np.ndarray, kind: type = float) -> np.ndarray:
    """In blocks that fit the cache. Only the pooled entropy is per pair, so only that is timed."""
    rows, others = (rows + 1e-20).astype(kind), (others + 1e-20).astype(kind)
    sums, logs = np.empty((2, 256, BINS), kind)
    out = np.empty((len(rows), len(others)), kind)
    for first in range(0, len(others) - 255, 256):
        for place, row in enumerate(rows):
            np.log2(np.add(row, others[first : first + 256], out=sums), out=logs)
            out[place, first : first + 256] = np.einsum("ij,ij->i", sums, logs)
    return out


def distances(_: Namespace) -> None:
    """The peers do some rows on every core, and their times are scaled to all the pairs."""
    rows = histograms(10_000)
    ours, pairs = min(seconds(pairwise, rows) for _ in range(2)), len(rows) * (len(rows) - 1) / 2
    full = min(seconds(pairwise, rows + 1) for _ in range(2))
    print(
        f"senone: {ours:.2f} s with {(rows == 0).mean():.0%} of bins empty, {full:.2f} s with none"
    )
    for name, work, count in (
        ("NumPy", blocked_numpy, 400),
        ("NumPy in single precision", partial(blocked_numpy, kind=np.float32), 400),
        ("SciPy", lambda a, b: cdist(a, b, "jensenshannon"), 50),
    ):
        parts, others = np.split(rows[: count * CORES], CORES), rows[:9984]
        with ThreadPoolExecutor(CORES) as pool:
            threaded = seconds(list, pool.map(work, parts, [others] * CORES))
        # Threads may lose time to the GIL, so the peer is also credited with perfect scaling.
        peer = (
            min(threaded, seconds(work, parts[0], others)) * pairs / (count * CORES * len(others))
        )
        print(f"{name}: {peer:.1f} s, {peer / ours:.1f} times as long")


def clustering(_: Namespace) -> None:
    for count in (5000, 10_000, 20_000):
        taken = seconds(agglomerate, histograms(count))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{count} states: {taken:.2f} s, {taken / count**2 * 1e9:.1f} ns / n^2, {peak:.0f} MB",
            flush=True,
        )


def gaussian(count: float, row: np.ndarray) -> float:
    dim, product = len(row) // 2, 1.0
    for d in range(dim):
        product *= max(row[dim + d] / count - (row[d] / count) ** 2, 0.01)
    return -0.5 * count * np.log(product)


def plain_gaussian(count: float, row: np.ndarray) -> float:
    dim, total = len(row) // 2, 0.0
    for d in range(dim):
        total += np.log(max(row[dim + d] / count - (row[d] / count) ** 2, 0.01))
    return -0.5 * count * total


def criteria(_: Namespace) -> None:
    random = np.random.default_rng(0)
    contexts = random.integers(40, size=(200_000, 3))
    frames = random.normal(size=(3, 40, 39))[np.arange(3), contexts].sum(1) + random.normal(
        size=(200_000, 39)
    )
    stats = ContextStats.accumulate(frames, contexts, np.arange(200_000), np.ones(200_000))
    questions = [random.random((100, 40)) < 0.25] * 3
    for name, criterion in {
        "built in": Criterion.gaussian([0.01] * 39),
        "Numba, one logarithm": custom_criterion(gaussian, 78),
        "Numba, a logarithm a dimension": custom_criterion(plain_gaussian, 78),
    }.items():
        taken = min(
            seconds(grow_tree, stats, questions, criterion, 3000, merge=False) for _ in range(2)
        )
        print(f"{name}: {taken:.3f} s")


if __name__ == "__main__":
    run_parts(arguments(__doc__).parse_args(), clustering, distances, criteria)
