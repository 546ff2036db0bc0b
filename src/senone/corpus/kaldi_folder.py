"""Kaldi's data folders: wav.scp, and optionally text, utt2spk and segments."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from senone.corpus.utterance import Utterance
from senone.errors import InputError, require
from senone.formats.files import read_text


def _table(path: Path, encoding: str) -> dict[str, str]:
    table: dict[str, str] = {}
    lines = read_text(path, encoding).split("\n") if path.exists() else []
    for number, line in enumerate(lines, 1):
        if fields := line.strip().split(None, 1):
            require(fields[0] not in table, f"{path}, line {number}: {fields[0]} is listed twice")
            table[fields[0]] = "".join(fields[1:])
    return table


def _segment(path: Path, name: str, row: str) -> tuple[str, tuple[float, float] | None]:
    try:
        recording, start, end = row.split()[:3]
        # An end of -1 is the end of the recording.
        return recording, (float(start), math.inf if float(end) == -1 else float(end))
    except ValueError:
        raise InputError(f"{path}: expected RECORDING START END after {name}") from None


def read_kaldi_folder(folder: Path, encoding: str, allow_commands: bool) -> Iterator[Utterance]:
    """Relative paths are relative to the working folder, as they are for Kaldi."""
    places, texts, speakers, segments = (
        _table(folder / name, encoding) for name in ("wav.scp", "text", "utt2spk", "segments")
    )
    for name, place in places.items():
        require(
            allow_commands or not place.endswith("|"),
            f"{folder / 'wav.scp'}: {name} is a command, and runs only with --allow-commands",
        )
    for name in (segments or places).keys() | texts:
        recording, span = (
            _segment(folder / "segments", name, segments[name])
            if name in segments
            else (name, None)
        )
        place, problem = places.get(recording, ""), None
        if not place:
            problem = f"wav.scp has no recording {recording}"
        elif PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            problem = "as a file name, the id would lead out of the output folder"
        command = place[:-1] if place.endswith("|") else None
        yield Utterance(
            name,
            speakers.get(name, recording),
            Path(recording if command else place),
            problem=problem,
            words=texts.get(name),
            span=span,
            command=command,
        )
