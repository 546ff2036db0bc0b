"""One stretch of one speaker's speech, and where its sound and its text are."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from senone.arrays import Frames
from senone.corpus.audio import Audio
from senone.errors import InputError
from senone.formats.files import read_text


@dataclass(frozen=True)
class Utterance:
    """The text is `words`, from `line` of the file `transcript`, or else all of that file. The
    sound is what the shell `command` writes, or else in the file `audio`; `span` picks a part of
    it, in seconds, and `channel` one channel, from 0. A `problem` rules out any use.

    Utterances that share a `document` are written to one file of that id, on the recording's time
    line and each under its `tier`. `grid` is the user's own TextGrid of the recording.
    """

    id: str
    speaker: str
    audio: Path
    transcript: Path | None = None
    encoding: str = "utf-8"
    problem: str | None = None
    words: str | None = None
    span: tuple[float, float] | None = None
    command: str | None = None
    channel: int | None = None
    line: int | None = None
    document: str | None = None
    tier: str = ""
    grid: Path | None = None
    language: str | None = None

    @property
    def input(self) -> str:
        """The id that it is accounted for under."""
        return self.document or self.id

    def text(self) -> str:
        if self.words is not None:
            return self.words
        if self.transcript is None:
            raise InputError("no transcript was found for the recording")
        return read_text(self.transcript, self.encoding)

    @contextmanager
    def opened(self) -> Iterator[Audio]:
        with Audio(
            self._output() if self.command else self.audio, self.span, self.channel
        ) as audio:
            yield audio

    def sound(self) -> tuple[Frames, int]:
        """Samples (count) or (count, channels) from -1 to 1, and their rate in hertz."""
        with self.opened() as audio:
            return audio.read(), audio.rate

    def _output(self) -> bytes:
        import subprocess

        done = subprocess.run(
            str(self.command), shell=True, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())[-200:]
            raise InputError(f"its command exited with {done.returncode}: {said}")
        return done.stdout
