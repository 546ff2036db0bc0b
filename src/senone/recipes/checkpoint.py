"""Keeping the state of training, so that a run that is killed loses little."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from senone.errors import InputError
from senone.features.store import cache_folder
from senone.formats.files import PathLike, is_stream
from senone.model import file
from senone.recipes import setup

# A state is written after this many seconds, or as seldom as takes this share of the time.
SOONEST = 1.0
_SHARE = 0.01


class Checkpoint:
    """`key` must change with anything that the training depends on.

    The file is in SENONE_CACHE, or else beside `output`. With neither, nothing is kept.
    """

    def __init__(self, key: str = "", output: PathLike | None = None) -> None:
        self._key, self.path = key, None
        if key and (folder := cache_folder("checkpoints")):
            self.path = folder / key
        elif output and not is_stream(Path(output)):
            self.path = Path(f"{output}.checkpoint")
        self._due = time.monotonic() + SOONEST

    def load(self) -> dict[str, Any]:
        """The state that was kept, if it is whole and of this very training."""
        types = (*file.TYPES, setup.Setup, setup.Features, setup.Labels, setup.Alignment)
        with suppress(InputError):
            kept = file.load_value(self.path, types) if self.path else None
            if isinstance(kept, dict) and kept.pop("key", None) == self._key:
                return kept
        return {}

    def offer(self, state: dict[str, Any]) -> None:
        if self.path and (started := time.monotonic()) >= self._due:
            file.save({"key": self._key, **state}, self.path)
            now = time.monotonic()
            self._due = now + max(SOONEST, (now - started) / _SHARE if SOONEST else 0)

    def discard(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)
