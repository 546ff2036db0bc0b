"""Where a corpus's features live."""

from __future__ import annotations

import os
import threading
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_CHUNK = 1 << 26


def cache_folder(name: str) -> Path | None:
    """Where things of this kind are kept from run to run, if SENONE_CACHE is set."""
    if not (top := os.environ.get("SENONE_CACHE")):
        return None
    Path(top, name).mkdir(parents=True, exist_ok=True)
    return Path(top, name)


class FeatureStore:
    """Hands out arrays: in memory up to a budget in bytes, and beyond it mapped from files.

    The files, under SENONE_CACHE or the temporary folder, have no names, so none is left behind.
    """

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._spare: NDArray[np.uint8] = np.empty(0, np.uint8)
        # The collector can give memory back at any moment, even while this is held.
        self._lock = threading.RLock()

    def allocate(self, shape: tuple[int, ...], kind: DTypeLike = np.float32) -> NDArray[Any]:
        size = int(np.prod(shape)) * np.dtype(kind).itemsize
        with self._lock:
            if size <= self.budget:
                return self._counted(np.empty(shape, kind))
            if size > len(self._spare):
                self._spare = _mapped(max(size, _CHUNK))
            room, self._spare = self._spare[:size], self._spare[size + -size % 64 :]
            return room.view(kind).reshape(shape)

    def _counted(self, array: NDArray[Any]) -> NDArray[Any]:
        self.budget -= array.nbytes
        weakref.finalize(array, self._give_back, array.nbytes).atexit = False
        return array

    def _give_back(self, size: int) -> None:
        with self._lock:
            self.budget += size

    def keep(self, array: NDArray[Any]) -> NDArray[Any]:
        """The array itself, if it fits the budget, or else a mapped copy."""
        with self._lock:
            if array.flags.owndata and array.nbytes <= self.budget:
                return self._counted(array)
        kept = self.allocate(array.shape, array.dtype)
        kept[...] = array
        return kept


STORE = FeatureStore(1 << 30)


def _mapped(size: int) -> NDArray[np.uint8]:
    import mmap
    import tempfile

    with tempfile.TemporaryFile(dir=cache_folder("")) as file:
        # Claiming the space now turns a full disk into an error, where a later write would crash.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        file.truncate(size)
        return np.frombuffer(mmap.mmap(file.fileno(), size), np.uint8)
