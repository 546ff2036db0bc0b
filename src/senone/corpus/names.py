"""Recordings that a list names: where they are, and what they are called."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

_SUFFIXES = ("", ".wav", ".flac", ".sph", ".mp3", ".opus", ".ogg", ".WAV", ".nist")


def find_recording(name: str, folders: Sequence[Path]) -> tuple[Path, str | None]:
    """The file, whose name may lack its extension; and the problem, if it is in no folder."""
    for folder in folders:
        # macOS stores the accents of file names decomposed.
        for spelling in dict.fromkeys([name, unicodedata.normalize("NFD", name)]):
            for suffix in _SUFFIXES:
                if (path := folder / (spelling + suffix)).is_file():
                    return path, None
    return folders[0] / name, f"the recording {name} was not found in {folders[0]}"


def safe_id(name: str) -> str:
    """The path as an id that, as a file name, cannot lead out of the output folder."""
    path = PureWindowsPath(name)
    parts = [" ".join(part.split()) for part in path.parts if part not in (path.anchor, "..")]
    return "/".join(parts) or "unnamed"
