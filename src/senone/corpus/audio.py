"""Reading recordings."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import cast

import soundfile

from senone.arrays import Frames
from senone.errors import InputError, require

MOST_HOURS = 24


def _open(path: Path) -> soundfile.SoundFile:
    require(path.stat().st_size, "the recording is empty")
    try:
        # By descriptor, the format goes by content and never by the name.
        return soundfile.SoundFile(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)))
    except soundfile.LibsndfileError as error:
        command = shlex.join(["ffmpeg", "-i", f"./{path.name}", f"./{path.stem}.converted.wav"])
        raise InputError(
            f"the recording cannot be read ({error.error_string.rstrip('.')}); "
            f"if it is audio, convert it: {command}"
        ) from None


def sample_rate(path: Path) -> int:
    with _open(path) as sound:
        return int(sound.samplerate)


def read_audio(path: Path) -> tuple[Frames, int]:
    """Samples (count) or (count, channels) from -1 to 1, and their rate in hertz."""
    with _open(path) as sound:
        require(
            sound.frames <= MOST_HOURS * 3600 * sound.samplerate,
            f"the recording's header gives no length, or one over {MOST_HOURS} hours",
        )
        try:
            return cast(Frames, sound.read(sound.frames, "float32")), sound.samplerate
        except soundfile.LibsndfileError as error:
            raise InputError(f"the recording is damaged ({error.error_string})") from None
