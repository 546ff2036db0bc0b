"""Reading recordings."""

from __future__ import annotations

import io
import os
import shlex
from pathlib import Path
from typing import cast

import soundfile

from senone.arrays import Frames
from senone.errors import InputError, require

MOST_HOURS = 24


def _open(source: Path | bytes) -> soundfile.SoundFile:
    require(source.stat().st_size if isinstance(source, Path) else source, "the recording is empty")
    try:
        if isinstance(source, bytes):
            return soundfile.SoundFile(io.BytesIO(source))
        # By descriptor, the format goes by content and never by the name.
        return soundfile.SoundFile(os.open(source, os.O_RDONLY | getattr(os, "O_BINARY", 0)))
    except soundfile.LibsndfileError as error:
        problem = f"the recording cannot be read ({error.error_string.rstrip('.')})"
        if isinstance(source, Path):
            words = ["ffmpeg", "-i", f"./{source.name}", f"./{source.stem}.converted.wav"]
            problem += f"; if it is audio, convert it: {shlex.join(words)}"
        raise InputError(problem) from None


def sample_rate(path: Path) -> int:
    with _open(path) as sound:
        return int(sound.samplerate)


def is_plain_wav(path: Path, rate: int) -> bool:
    with _open(path) as sound:
        return (sound.format, sound.subtype, sound.channels, sound.samplerate) == (
            "WAV",
            "PCM_16",
            1,
            rate,
        )


def read_audio(source: Path | bytes, span: tuple[float, float] | None = None) -> tuple[Frames, int]:
    """The samples and their rate. `span` is in seconds, and may run past the end."""
    with _open(source) as sound:
        rate, first, last = sound.samplerate, 0, sound.frames
        if span:
            inside = 0 <= span[0] < min(span[1], last / rate)
            require(inside, f"the segment from {span[0]} to {span[1]} s is not in the recording")
            first, last = round(span[0] * rate), round(min(span[1] * rate, last))
        require(
            last - first <= MOST_HOURS * 3600 * rate,
            f"the recording's header gives no length, or one over {MOST_HOURS} hours",
        )
        try:
            if first:
                sound.seek(first)
            return cast(Frames, sound.read(last - first, "float32")), rate
        except soundfile.LibsndfileError as error:
            raise InputError(f"the recording is damaged ({error.error_string})") from None
