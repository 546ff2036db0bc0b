"""Reading recordings."""

from __future__ import annotations

import io
import mmap
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from senone.arrays import Frames
from senone.errors import InputError, require

MOST_HOURS = 24

_BLOCK = 1 << 21  # samples
_BYTES = {"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_UNKNOWN_LENGTH = 2**63 - 1


class _Stream(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """soundfile seeks after each read, which fails at the end of a file of unknown length."""
        return bool(self.frames != _UNKNOWN_LENGTH and super().seekable())


class Audio:
    """An open recording, or a `span` of it in seconds that may run past its end.

    `duration` is in seconds, or None if the header does not tell.
    """

    def __init__(
        self,
        source: Path | bytes,
        span: tuple[float, float] | None = None,
        channel: int | None = None,
    ) -> None:
        self._file = file = _open(source)
        self.rate, self.channels, self._channel = int(file.samplerate), int(file.channels), channel
        first, last, most = 0, file.frames, MOST_HOURS * 3600 * self.rate
        try:
            require((channel or 0) < self.channels, f"the recording has {self.channels} channel(s)")
            if span:
                inside = 0 <= span[0] < min(span[1], last / self.rate)
                require(
                    inside, f"the segment from {span[0]} to {span[1]} s is not in the recording"
                )
                first, last = round(span[0] * self.rate), round(min(span[1] * self.rate, last))
            self.duration = None if last > 2**62 else (last - first) / self.rate
            require(last - first <= most or not self.duration, _TOO_LONG)
        except InputError:
            file.close()
            raise
        self._first, self._count, self._most = first, last - first, most
        self.samples_read = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def blocks(self, size: int = _BLOCK) -> Iterator[Frames]:
        """The samples, (count) or (count, channels), `size` at a time."""
        try:
            if self._first:
                self._file.seek(self._first)
            while True:
                wanted = min(self._count - self.samples_read, size)
                block = self._file.read(wanted, "float32")
                self.samples_read += len(block)
                require(self.samples_read <= self._most, _TOO_LONG)
                yield block if self._channel is None or block.ndim < 2 else block[:, self._channel]
                if len(block) < wanted or self.samples_read == self._count:
                    return
        except soundfile.LibsndfileError as error:
            raise InputError(f"the recording is damaged ({error.error_string})") from None

    def read(self) -> Frames:
        blocks = list(self.blocks())
        return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]

    def is_plain_wav(self, rate: int) -> bool:
        kind = self._file.format, self._file.subtype, self.channels, self.rate
        return kind == ("WAV", "PCM_16", 1, rate)


_TOO_LONG = f"the recording is over {MOST_HOURS} hours long; cut it into parts"


def _open(source: Path | bytes) -> _Stream:
    size = source.stat().st_size if isinstance(source, Path) else len(source)
    require(size, "the recording is empty")
    try:
        if isinstance(source, bytes):
            return _Stream(io.BytesIO(source))
        # By descriptor, the format goes by content and never by the name.
        file = _Stream(os.open(source, os.O_RDONLY | getattr(os, "O_BINARY", 0)))
        spare = size - file.frames * file.channels * _BYTES.get(file.subtype, 1)
        if file.format in ("WAV", "WAVEX") and spare > 200 and (whole := _mended(source)):
            file.close()
            return _Stream(whole)
        return file
    except soundfile.LibsndfileError as error:
        problem = f"the recording cannot be read ({error.error_string.rstrip('.')})"
        if isinstance(source, Path):
            kind, name = source.suffix[1:].upper(), os.path.join(".", source)
            words = ["ffmpeg", "-i", name, f"{os.path.splitext(name)[0]}.converted.wav"]
            problem += f"; if it is {kind} audio, convert it: {shlex.join(words)}"
        raise InputError(problem) from None


def _mended(path: Path) -> mmap.mmap | None:
    """A private view of a WAV file with its length put right, if sound follows its declared end.

    A recorder that lost power leaves such a file.
    """
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)

    def after(chunk: int) -> int:
        return chunk + 8 + int.from_bytes(data[chunk + 4 : chunk + 8], "little")

    at = 12
    while at < len(data) and data[at : at + 4] != b"data":
        at = after(at) + after(at) % 2
    end = after(at)
    if data[:4] != b"RIFF" or end + 8 >= len(data) or data[end : end + 3] in (b"ID3", b"TAG"):
        return None
    for chunk in (end, end + end % 2):
        if re.fullmatch(rb"[\w ]{4}", data[chunk : chunk + 4]) and after(chunk) <= len(data):
            return None
    data[4:8] = min(len(data) - 8, 2**32 - 1).to_bytes(4, "little")
    data[at + 4 : at + 8] = min(len(data) - at - 8, 2**32 - 1).to_bytes(4, "little")
    return data
