"""Where a corpus's features live."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

_CHUNK = 1 << 26


def cache_folder(name: str) -> Path | None:
    """Where things of this kind are kept from run to run, if SENONE_CACHE is set."""
    if not (top := os.environ.get("SENONE_CACHE")):
        return None
    Path(top, name).mkdir(parents=True, exist_ok=True)
    return Path(top, name)


class Budget:
    """Bytes of memory, which an array that is admitted uses up for as long as it lives."""

    def __init__(self, size: int) -> None:
        self.left = size
        # The collector can give memory back at any moment, even while this is held.
        self._lock = threading.RLock()

    def admits(self, array: NDArray[Any]) -> bool:
        with self._lock:
            if fits := array.nbytes <= self.left:
                self.left -= array.nbytes
                weakref.finalize(array, self._give_back, array.nbytes).atexit = False
        return fits

    def _give_back(self, size: int) -> None:
        with self._lock:
            self.left += size


class FeatureStore:
    """Keeps arrays: in memory up to a budget in bytes, and beyond it mapped from files.

    The files, under SENONE_CACHE or the temporary folder, have no names, so none is left behind.
    """

    def __init__(self, budget: int) -> None:
        self.budget, self._lock = Budget(budget), threading.Lock()
        self._chunk: _Chunk | None = None

    def keep(self, array: NDArray[Any]) -> NDArray[Any]:
        """An equal array, which must not be changed."""
        array = np.require(array, requirements=["C", "O"])
        if self.budget.admits(array):
            return array
        with self._lock:
            if not self._chunk or self._chunk.spare < array.nbytes:
                self._chunk = _Chunk(max(array.nbytes, _CHUNK))
            return self._chunk.add(array)


class _Chunk:
    """A file that is written to plainly, and read through a map. Writing through the map would
    fault on every page, and crash on a full disk.
    """

    def __init__(self, size: int) -> None:
        import mmap
        import tempfile

        self._file = tempfile.TemporaryFile(dir=cache_folder(""))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.truncate(size)
        self._map = mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_READ)
        self.spare = size

    def add(self, array: NDArray[Any]) -> NDArray[Any]:
        start = self._file.seek(len(self._map) - self.spare)
        self._file.write(array.data)
        self._file.flush()
        self.spare -= array.nbytes + -array.nbytes % 64
        return np.frombuffer(self._map, array.dtype, array.size, start).reshape(array.shape)


class Room:
    """Memory for frames that can be made again, which is quicker than a disk would be.

    Past the budget, an idle room's memory goes to the next that needs some, since the system is
    slow to give out fresh pages. `holds` says what is in it, and is cleared if that is lost.
    """

    _lenders: ClassVar[weakref.WeakSet[Room]] = weakref.WeakSet()
    _lock = threading.Lock()

    def __init__(self) -> None:
        self._floats, self.holds, self._is_kept = np.empty(0, np.float32), "", True

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._lock:
            self._lenders.discard(self)
        try:
            yield
        finally:
            with self._lock:
                if not self._is_kept:
                    self._lenders.add(self)

    def floats(self, count: int, spare: int) -> NDArray[np.float32]:
        if len(self._floats) < count:
            self._give_up()
            self._floats = np.empty(count + spare, np.float32)
            self._is_kept = FRAMES.admits(self._floats)
            with self._lock:
                if not self._is_kept and (lender := next(iter(self._lenders), None)):
                    self._lenders.discard(lender)
                    lent = lender._give_up()
                    self._floats = lent if len(lent) >= count else self._floats
        return self._floats[:count]

    def _give_up(self) -> NDArray[np.float32]:
        floats = self._floats
        self._floats, self.holds, self._is_kept = np.empty(0, np.float32), "", True
        return floats


# Cepstra and alignments, which are costly to make; and training's frames, which are not.
STORE, FRAMES = FeatureStore(1 << 28), Budget(1 << 30)
