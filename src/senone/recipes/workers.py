"""Where the work on a corpus's parts is done: on this machine's threads, or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import add
from typing import Any, TypeVar

from senone.parallel import one_blas_thread, stream, thread_count

Part = TypeVar("Part")
Shared = TypeVar("Shared")
Result = TypeVar("Result")


class Workers:
    """Calls work(part, shared, jobs) for each part, here.

    `work` may keep things in a part for next time, but its result must not depend on them.
    """

    def __init__(self, jobs: int | None = None) -> None:
        self.jobs = thread_count(jobs)

    def parts_for(self, frames: int) -> int:
        """How many parts to cut a job into, if its result does not depend on that."""
        return 1

    def chain(
        self,
        work: Callable[[Part, Shared, int], Iterable[Result]],
        parts: Sequence[Part],
        shared: Shared,
    ) -> Iterator[Result]:
        """The results of all the parts, in order."""
        # A thread for each part waits least; those left over are each shared among all threads.
        apart = len(parts) - len(parts) % self.jobs if self.jobs > 1 else 0
        for results in stream(
            lambda part: list(work(part, shared, 1)), parts[:apart], self.jobs, 1
        ):
            yield from results
        for part in parts[apart:]:
            yield from work(part, shared, self.jobs)

    def total(
        self, work: Callable[[Part, Shared, int], Result], parts: Sequence[Part], shared: Shared
    ) -> Result:
        terms: Iterator[Result] = self.chain(lambda *given: [work(*given)], parts, shared)
        total: Result = add_in_pairs(terms, add)
        return total


def add_in_pairs(terms: Iterable[Result], plus: Callable[[Any, Any], Result]) -> Result:
    """The sum in one fixed order, as a balanced tree, which machines can share out."""
    sums: list[Result] = []
    for number, term in enumerate(terms, 1):
        for _ in range((number & -number).bit_length() - 1):
            term = plus(sums.pop(), term)
        sums.append(term)
    while len(sums) > 1:
        sums[-2:] = [plus(*sums[-2:])]
    return sums[0]


@contextmanager
def working(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    with one_blas_thread():
        if scheduler is None:
            yield Workers(jobs)
            return
        from senone.recipes.cluster import Cluster

        with Cluster(scheduler, jobs) as cluster:
            yield cluster
