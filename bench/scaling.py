"""Ten times the speech, two threads against one, Dask against threads, and start-up."""

from __future__ import annotations

import hashlib
import json
import shutil
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import soundfile
import soxr

import senone
from comparison import Comparison, arguments, run_parts
from senone.corpus import Utterance
from senone.parallel import each
from senone.recipes.sizes import size_for
from workspace import SENONE, timed

SIZE = ("--states", 2750, "--gaussians", 28_000)


def tenfold(run: Comparison) -> Path:
    """Each copy is a speaker of its own, at another speed."""
    folder = run.folder / "tenfold"

    def perturb(utterance: Utterance) -> None:
        samples = utterance.sound()[0]
        for copy, speed in enumerate(np.linspace(0.91, 1.09, 10)):
            (path := folder / f"{copy}-{utterance.id}.wav").parent.mkdir(
                parents=True, exist_ok=True
            )
            soundfile.write(
                path, soxr.resample(samples, 16000 * speed, 16000, "LQ").clip(-1, 1), 16000
            )
            shutil.copyfile(utterance.transcript, path.with_suffix(".lab"))

    if not folder.exists():
        each(perturb, senone.Corpus.load(run.wav("train")).utterances, None)
    # Otherwise only the first run to be timed would wait for the disk.
    for path in folder.rglob("*.wav"):
        path.read_bytes()
    return folder


def train(run: Comparison, corpus: Path, *options: object, kill_after: float = 1e9) -> float:
    """Prints the time, the most memory that is not mapped from files, and the model's digest."""
    model, started, peak = run.folder / "scaled.senone", time.perf_counter(), 0
    command = [
        str(word) for word in (SENONE, "train", corpus, run.lexicon, "-o", model, *SIZE, *options)
    ]
    model.unlink(missing_ok=True)
    with (run.folder / "senone.log").open("a") as log, psutil.Popen(command, stderr=log) as process:
        while process.poll() is None:
            memory = process.memory_info()
            peak = max(peak, memory.rss - memory.shared)
            if time.perf_counter() - started > kill_after:
                process.kill()
            time.sleep(0.05)
    taken = time.perf_counter() - started
    digest = hashlib.sha256(model.read_bytes()).hexdigest()[:12] if model.exists() else "killed"
    print(f"{corpus.name} {options}: {taken:.1f} s, {peak / 1e6:.0f} MB, {digest}", flush=True)
    return taken


@contextmanager
def two_workers(folder: Path) -> Iterator[str]:
    (note := folder / "scheduler.json").unlink(missing_ok=True)
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        note,
    ]
    worker = ["worker", "--nthreads", "1", "--memory-limit", "0", "--no-nanny"]
    with (folder / "dask.log").open("w") as log:
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", "dask", *words, *common], stderr=log, cwd=folder
            )
            for words in (["scheduler", "--port", "0"], worker, worker)
        ]
    try:
        while (folder / "dask.log").read_text().count("Registered to") < 2:
            time.sleep(0.2)
        yield json.loads(note.read_text())["address"]
    finally:
        for process in processes:
            process.kill()


def ways(run: Comparison, corpus: Path) -> float:
    two = train(run, corpus, "--jobs", 2)
    with two_workers(run.folder) as address:
        print(f"  Dask takes {train(run, corpus, '--scheduler', address) / two:.2f} times as long")
    print(f"  two threads are {train(run, corpus, '--jobs', 1) / two:.2f} times as fast as one")
    return two


def five_hours(args: Namespace) -> None:
    run = Comparison(args, "librispeech")
    train(run, run.wav("train"), kill_after=0.7 * ways(run, run.wav("train")))
    train(run, run.wav("train"))


def fifty_hours(args: Namespace) -> None:
    run = Comparison(args, "librispeech")
    corpus, small = tenfold(run), train(run, run.wav("train"))
    print(f"  ten times the speech takes {ways(run, corpus) / small:.1f} times as long")


def largest_model(args: Namespace) -> None:
    """The rate at the size that a hundred hours or more get by default."""
    run, size = Comparison(args, "librispeech"), size_for(10**10)
    options = "--stop", "size", "--states", size.states, "--gaussians", size.gaussians
    train(run, tenfold(run), *options)


def start_up(args: Namespace) -> None:
    run = Comparison(args, "librispeech")
    model, first = run.train("sat")[1], senone.Corpus.load(run.wav("test")).utterances[1]
    (folder := run.folder / "one").mkdir(exist_ok=True)
    for path in (first.audio, first.transcript):
        shutil.copy(path, folder)
    for command in (
        [sys.executable, "-c", "import numpy"],
        [SENONE, "--help"],
        [SENONE, "align", model, folder, "-o", run.folder / "one-aligned"],
    ):
        times = [timed(command, run.folder / "senone.log").wall for _ in range(15)]
        print(f"{command[1]}: {1000 * np.median(times):.0f} ms")


if __name__ == "__main__":
    run_parts(arguments(__doc__).parse_args(), start_up, five_hours, fifty_hours, largest_model)
