"""Where a corpus's features live."""

from __future__ import annotations

import os
import threading
from pathlib import Path

import numpy as np

from senone.arrays import Frames

_MEMORY_BUDGET = 1 << 30
_CHUNK = 1 << 28


class FeatureStore:
    """Hands out arrays: in memory up to a budget in bytes, and beyond it mapped from files.

    The files, under SENONE_CACHE or the temporary folder, have no names, so none is left behind.
    """

    def __init__(self, budget: int = _MEMORY_BUDGET) -> None:
        self._budget = budget
        self._spare: Frames = np.empty(0, np.float32)
        self._lock = threading.Lock()

    def allocate(self, size: int) -> Frames:
        """Room for `size` floats."""
        with self._lock:
            if 4 * size <= self._budget:
                self._budget -= 4 * size
                return np.empty(size, np.float32)
            if size > len(self._spare):
                self._spare = _mapped(max(4 * size, _CHUNK))
            room, self._spare = self._spare[:size], self._spare[size:]
            return room

    def keep(self, frames: Frames) -> Frames:
        kept = self.allocate(frames.size).reshape(frames.shape)
        kept[:] = frames
        return kept


def _mapped(size: int) -> Frames:
    import mmap
    import tempfile

    if folder := os.environ.get("SENONE_CACHE") or None:
        Path(folder).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as file:
        # Claiming the space now turns a full disk into an error, where a later write would crash.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        file.truncate(size)
        return np.frombuffer(mmap.mmap(file.fileno(), size), np.float32)
