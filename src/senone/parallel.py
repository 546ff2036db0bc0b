"""Threads. Work is split by its output, so that results never depend on how many there are."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from senone.errors import require

Item = TypeVar("Item")
Result = TypeVar("Result")

# Pieces of work per thread: enough that the last piece keeps no thread waiting long.
_PIECES = 16
_MOST_GRAINS = 256

# On a thread of a pool: the event that is set once nobody waits for its results.
_this_thread = threading.local()


def stop_if_abandoned() -> None:
    """Long work calls this now and then, since only the main thread hears Ctrl-C."""
    if (abandoned := getattr(_this_thread, "abandoned", None)) and abandoned.is_set():
        raise KeyboardInterrupt


def thread_count(jobs: int | None) -> int:
    """`jobs`, or for None the cores that this process may use."""
    if jobs is None:
        has_affinity = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    require(jobs >= 1, f"jobs must be at least 1, not {jobs}")
    return jobs


def stream(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int | None,
    ahead: int = _PIECES,
) -> Iterator[Result]:
    """work(item) for each item, in order, running about `ahead` pieces a thread early."""
    threads = min(thread_count(jobs), len(items))
    if threads <= 1:
        yield from map(work, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    size = max(1, min(ahead, len(items) // (threads * _PIECES)))
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(threads, "senone", setattr, (_this_thread, "abandoned", abandoned))

    def run(batch: Sequence[Item]) -> list[Result]:
        results = []
        for item in batch:
            stop_if_abandoned()
            results.append(work(item))
        return results

    running: deque[Future[list[Result]]] = deque()
    try:
        for first in range(0, len(items), size):
            running.append(pool.submit(run, items[first : first + size]))
            if len(running) > threads * (ahead + 1):
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def each(work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None) -> list[Result]:
    return list(stream(work, items, jobs))


def over_ranges(
    work: Callable[[int, int], object], offsets: ArrayLike, jobs: int | None, grain: int
) -> None:
    """Call work(first, last) on ranges of items that cost alike, and at least about `grain`.

    `offsets` (items + 1) is the cost of all the items before each.
    """
    costs = np.asarray(offsets)
    grains = int(costs[-1] // grain)
    # No piece is so long that Ctrl-C has to wait for it.
    pieces = max(1, min(thread_count(jobs) * _PIECES, grains), grains // _MOST_GRAINS)
    cuts = np.searchsorted(costs, np.arange(1, pieces) * (costs[-1] / pieces))
    bounds = sorted({0, *cuts.tolist(), len(costs) - 1})
    each(lambda pair: work(*pair), list(pairwise(bounds)), jobs)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would compete with ours, and change the order of its sums."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield
