"""What every comparison needs: WAV copies of the corpora, and whole-process timing."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import soundfile

CORES = len(os.sched_getaffinity(0))
SENONE = str(Path(sys.executable).with_name("senone"))


@dataclass(frozen=True)
class Cost:
    """Wall and CPU seconds of a process with its children, and the largest one's memory in MB."""

    wall: float = 0.0
    cpu: float = 0.0
    peak_mb: float = 0.0

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.wall + other.wall, self.cpu + other.cpu, max(self.peak_mb, other.peak_mb))

    def __str__(self) -> str:
        return f"{self.wall:.2f} s wall, {self.cpu:.2f} s CPU, {self.peak_mb:.0f} MB"


def timed(
    command: Sequence[object],
    log: Path,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    allowed: Sequence[int] = (0,),
) -> Cost:
    """Run a command to its end, appending its output to `log`."""
    with log.open("a") as sink:
        started = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command], stdout=sink, stderr=sink, cwd=cwd, env=env
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in allowed:
        raise SystemExit(f"{command} exited with {process.returncode}; see {log}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def seconds(work: Callable[..., object], *given: object, **named: object) -> float:
    started = time.perf_counter()
    work(*given, **named)
    return time.perf_counter() - started


def wav_copy(corpus: Path, destination: Path) -> Path:
    """The corpus as 16-bit WAV, so that no side is timed on decoding Opus."""
    if destination.exists():
        return destination
    partial = destination.with_name(destination.name + ".partial")
    for transcript in sorted(corpus.glob("*/*.lab")):
        audio = next(p for p in transcript.parent.glob(transcript.stem + ".*") if p != transcript)
        copy = partial / transcript.relative_to(corpus)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(transcript, copy)
        samples, rate = soundfile.read(audio)
        soundfile.write(copy.with_suffix(".wav"), samples.clip(-1, 1), rate, subtype="PCM_16")
    return partial.rename(destination)
