"""Kaldi's data folders: wav.scp, and optionally text, utt2spk and segments."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from senone.corpus.utterance import Utterance
from senone.errors import InputError, require
from senone.formats.files import numbered_lines


def _table(path: Path, encoding: str) -> dict[str, tuple[int, str]]:
    """The line of each id, and the rest of that line."""
    table: dict[str, tuple[int, str]] = {}
    for number, line in numbered_lines(path, encoding) if path.exists() else []:
        name, *rest = line.split(None, 1)
        require(name not in table, f"{path}, line {number}: {name} is listed twice")
        table[name] = number, "".join(rest)
    return table


def _segment(path: Path, line: int, row: str) -> tuple[str, tuple[float, float] | None, int | None]:
    try:
        recording, start, end, *channel = row.split()
        # An end of -1 is the end of the recording.
        span = float(start), math.inf if float(end) == -1 else float(end)
        return recording, span, abs(int(channel[0])) if channel else None
    except ValueError:
        raise InputError(f"{path}, line {line}: expected ID RECORDING START END") from None


def read_kaldi_folder(folder: Path, encoding: str, allow_commands: bool) -> Iterator[Utterance]:
    """Relative paths are relative to the working folder, as they are for Kaldi."""
    places, texts, speakers, segments = (
        _table(folder / name, encoding) for name in ("wav.scp", "text", "utt2spk", "segments")
    )
    for name, (_, place) in places.items():
        require(
            allow_commands or not place.endswith("|"),
            f"{folder / 'wav.scp'}: {name} is a command, and runs only with --allow-commands",
        )
    for name in (segments or places).keys() | texts:
        recording, span, channel = (
            _segment(folder / "segments", *segments[name])
            if name in segments
            else (name, None, None)
        )
        place, problem = places.get(recording, (0, ""))[1], None
        line, words = texts.get(name, (None, None))
        if not place:
            problem = f"wav.scp has no recording {recording}"
        elif PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            problem = "as a file name, the id would lead out of the output folder"
        command = place[:-1] if place.endswith("|") else None
        yield Utterance(
            name,
            speakers.get(name, (0, recording))[1],
            Path(recording if command else place),
            folder / "text" if line else None,
            encoding,
            problem,
            words,
            span,
            command,
            channel,
            line,
        )
