"""Work on a Dask cluster. Each part stays on its worker, and is made again if that is lost."""

from __future__ import annotations

import dataclasses
import io
import logging
import pickle
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache
from operator import add
from typing import Any, Self
from weakref import WeakKeyDictionary

from senone._kernels import isa
from senone.errors import InputError, require
from senone.recipes.workers import Part, Result, Shared, Workers, add_in_pairs
from senone.version import VERSION

try:
    import cloudpickle
    import distributed
except ImportError:
    raise InputError(
        "a scheduler needs Dask; install senone with its extra, senone[dask]"
    ) from None

# In seconds: for the scheduler to answer, and for a queue such as Slurm's to grant a worker.
_CONNECTING, _WAITING = 10, 3600
_MOST_LOSSES = 5  # in a row, before the work itself is taken to be what kills the workers
_DYING = "Dask's workers keep dying; start them with --memory-limit 0"
_PART_FRAMES = 1 << 19


class _LostWorkerError(Exception):
    pass


class Cluster(Workers):
    def __init__(self, address: str, jobs: int | None = None) -> None:
        super().__init__(jobs)
        try:
            self._client = distributed.Client(address, timeout=_CONNECTING, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address} ({error})") from None
        self._threads: dict[str, int] = {}
        self._homes: WeakKeyDictionary[Any, tuple[str, Any]] = WeakKeyDictionary()
        self._shared: tuple[object, Any] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def parts_for(self, frames: int) -> int:
        workers = len(self._muster())
        return workers * max(2, -(-frames // (workers * _PART_FRAMES)))

    def chain(
        self,
        work: Callable[[Part, Shared, int], Iterable[Result]],
        parts: Sequence[Part],
        shared: Shared,
    ) -> Iterator[Result]:
        done, losses = 0, Counter[int]()
        while done < len(parts):
            try:
                tasks = deque(self._submit(_listed, work, parts, shared, done))
                while tasks:
                    results = pickle.loads(self._result(tasks.popleft()[1]))
                    done += 1
                    yield from results
            except _LostWorkerError:
                losses[done] += 1
                require(losses[done] <= _MOST_LOSSES, _DYING)

    def total(
        self, work: Callable[[Part, Shared, int], Result], parts: Sequence[Part], shared: Shared
    ) -> Result:
        def plus(one: tuple[str, Any], other: tuple[str, Any]) -> tuple[str, Any]:
            # The sum comes before further terms, so that few of them wait in memory.
            return one[0], self._on(one[0], add, one[1], other[1], priority=1)

        for _ in range(_MOST_LOSSES + 1):
            with suppress(_LostWorkerError):
                tasks = self._submit(_called, work, parts, shared, 0)
                return self._result(add_in_pairs(tasks, plus)[1])  # type: ignore[no-any-return]
        raise InputError(_DYING)

    def _muster(self) -> dict[str, int]:
        """Each worker's threads, once there is a worker."""
        deadline = time.monotonic() + _WAITING
        while not (threads := dict(sorted(self._alive().items()))):
            require(time.monotonic() < deadline, "no worker joined the Dask scheduler in an hour")
            if deadline - time.monotonic() > _WAITING - 0.2:
                logging.getLogger("senone").warning("Waiting for a worker to join the scheduler")
            time.sleep(0.25)
        if new := [worker for worker in threads if worker not in self._threads]:
            for worker, answer in self._client.run(
                _introduce, workers=new, on_error="ignore"
            ).items():
                require(
                    answer == _introduce(),
                    "the worker at {} has senone {} on {}, and this machine {} on {}; the results "
                    "would differ (SENONE_ISA sets the second)".format(
                        worker, *answer, *_introduce()
                    ),
                )
        self._threads = threads
        return threads

    def _alive(self) -> dict[str, int]:
        require(self._client.status == "running", "the connection to the Dask scheduler was lost")
        return dict(self._client.nthreads())

    def _submit(
        self,
        call: Callable[..., object],
        work: object,
        parts: Sequence[Any],
        shared: object,
        first: int,
    ) -> Iterator[tuple[str, Any]]:
        """The worker and the future of each part from `first` on. Neighbours share a worker."""
        threads = self._muster()
        workers, places = list(threads), []
        for number, part in enumerate(parts):
            if number >= first and self._homes.get(part, ("",))[0] not in threads:
                worker = workers[number * len(workers) // len(parts)]
                self._homes[part] = worker, self._send(part, worker)
            places += [self._homes[part]] * (number >= first)
        loads = Counter(worker for worker, _ in places)
        if not self._shared or self._shared[0] is not shared:
            self._shared = shared, self._send(shared, places[0][0])
        task = self._send(work, places[0][0])
        for worker, part in places:
            jobs = max(1, threads[worker] // loads[worker])
            yield worker, self._on(worker, call, task, part, self._shared[1], jobs)

    def _send(self, value: object, worker: str) -> Any:
        """The value's future. Other workers fetch it from this one, and the scheduler keeps a copy
        in case that is lost.
        """
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(
                _Parcel, _dumps(value), workers=[worker], allow_other_workers=True, pure=False
            )

    def _on(
        self, worker: str, function: Callable[..., object], *arguments: Any, priority: int = 0
    ) -> Any:
        return self._client.submit(
            function, *arguments, workers=[worker], pure=False, priority=priority
        )

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=1)
            except (CancelledError, distributed.KilledWorker) as error:
                raise _LostWorkerError from error
            except TimeoutError:
                # A task that is tied to a lost worker would wait for ever.
                if not self._threads.keys() <= self._alive().keys():
                    raise _LostWorkerError from None


class _Parcel:
    """A value that travels, and is spilled, as it was sent, whatever is later kept in it."""

    def __init__(self, data: bytes) -> None:
        self._data, self._opened = data, list[Any]()

    def __reduce__(self) -> tuple[type, tuple[pickle.PickleBuffer]]:
        return _Parcel, (pickle.PickleBuffer(self._data),)

    @property
    def value(self) -> Any:
        if not self._opened:
            self._opened.append(pickle.loads(self._data))
        return self._opened[0]


def _called(work: _Parcel, part: _Parcel, shared: _Parcel, jobs: int) -> Any:
    return work.value(part.value, shared.value, jobs)


def _listed(work: _Parcel, part: _Parcel, shared: _Parcel, jobs: int) -> bytes:
    return _dumps(list(_called(work, part, shared, jobs)))


@cache
def _introduce() -> tuple[str, str]:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")
    return VERSION, isa.current()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Our values leave behind what they have compiled and cached."""
        if dataclasses.is_dataclass(kind := type(value)) and kind.__module__.startswith("senone."):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
            return object.__new__, (kind,), fields
        return super().reducer_override(value)


def _dumps(value: object) -> bytes:
    data = io.BytesIO()
    _Pickler(data, pickle.HIGHEST_PROTOCOL).dump(value)
    return data.getvalue()
