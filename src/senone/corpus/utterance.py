"""One stretch of one speaker's speech, and where its sound and its text are."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from senone.arrays import Frames
from senone.corpus.audio import read_audio
from senone.errors import InputError
from senone.formats.files import read_text


@dataclass(frozen=True)
class Utterance:
    """The text is `words`, or else in the file `transcript`. The sound is what the shell `command`
    writes, or else in the file `audio`; `span` picks a part of it, in seconds. A `problem` rules
    out any use.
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

    def text(self) -> str:
        if self.words is not None:
            return self.words
        if self.transcript is None:
            raise InputError("no transcript was found for the recording")
        return read_text(self.transcript, self.encoding)

    def sound(self) -> tuple[Frames, int]:
        """Samples (count) or (count, channels) from -1 to 1, and their rate in hertz."""
        if self.command is None:
            return read_audio(self.audio, self.span)
        import subprocess

        done = subprocess.run(
            self.command, shell=True, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())[-200:]
            raise InputError(f"its command exited with {done.returncode}: {said}")
        return read_audio(done.stdout, self.span)
