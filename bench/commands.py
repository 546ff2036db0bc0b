"""Every command and the public functions, on a small input and a large one, beside a floor.

A command's floor is the time to start Python with NumPy and to read the recordings that it needs.
"""

from __future__ import annotations

import shutil
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np

import senone
from comparison import Comparison, arguments, run_parts
from senone.adaptation import Fmllr, LdaStats, MlltStats
from senone.emissions import Codebook, DiagonalGmms, Posteriors
from senone.emissions.mixing import split
from senone.features import Mfcc, splice
from senone.parallel import each, one_blas_thread
from workspace import SENONE, seconds, timed


def command_times(run: Comparison, several: Path) -> dict[str, tuple[float, float]]:
    out, log, train, test = (
        run.folder / "commands",
        run.folder / "senone.log",
        run.wav("train"),
        run.wav("test"),
    )
    shutil.rmtree(out, ignore_errors=True)
    model, heard, lm = out / "model", out / "heard.ctm", ["--lm", run.lm]
    start = timed([sys.executable, "-c", "import numpy"], log).wall
    floors = {
        part: start
        + seconds(
            lambda part=part: each(lambda u: u.sound(), senone.Corpus.load(part).utterances, None)
        )
        for part in (train, test)
    }
    commands = [
        ["check", train, run.lexicon],
        ["train", train, run.lexicon, "-o", model],
        ["align", model, test, "-o", out / "aligned"],
        ["decode", model, test, *lm, "-o", heard],
        ["score", test, heard],
        ["adapt", model, test, "-o", out / "adapted"],
        ["assess", model, test, "-o", out / "assessed"],
        ["harvest", model, test, *lm, "-o", out / "harvested"],
        ["port", several, test, run.lexicon, "-o", out / "ported"],
        ["identify", several, test, "-o", out / "languages"],
        ["rover", heard, heard, heard, "-o", out / "voted.ctm"],
        ["info", model],
        ["explain", model, "--state", 10],
        ["report", model, "-o", out / "report.html"],
        ["export", model, "--to", "kaldi", "-o", out / "kaldi"],
    ]
    return {
        words[0]: (
            timed([SENONE, *words], log, allowed=(0, 1)).wall,
            next((floors[w] for w in words[1:3] if w in floors and words[0] != "score"), start),
        )
        for words in commands
    }


def commands(args: Namespace) -> None:
    """AN4 is the small input, and Czech, which nothing was tuned on, the large."""
    several = args.work / "seven.senone"
    columns = [
        command_times(Comparison(args, name), several) for name in ("an4", "multilingual/cs")
    ]
    for name in columns[0]:
        print(
            f"| `{name}` |",
            " | ".join(f"{own[name][0]:.2f} | {own[name][1]:.2f}" for own in columns),
            "|",
        )


def functions(args: Namespace) -> None:
    """On one thread. The floor is the arithmetic at the speed of NumPy's matrix product."""
    random = np.random.default_rng(0)
    square = random.random((1500, 1500), np.float32)
    rate = 2 * 1500**3 / min(seconds(lambda: square @ square) for _ in range(3))
    rows: dict[str, list[str]] = {}
    for count in (5000, 500_000):
        frames, posteriors = (
            random.normal(size=(count, 40)).astype("f"),
            Posteriors(200, random.integers(200, size=count)),
        )
        gmms = split(
            DiagonalGmms.from_moments(*posteriors.moments(frames), 0.01), np.full(200, 10), random
        )
        samples, codebook = (
            random.normal(size=160 * count).astype("f") / 9,
            Codebook.train(frames[:5000], 128, 8),
        )
        projection = splice(16, 3, 3).then(random.normal(size=(40, 112)))
        work = {
            "Mfcc": (partial(Mfcc(), samples, 16000), 15_000),
            "Projection": (partial(projection, frames[:, :16].copy()), 2 * 112 * 40),
            "DiagonalGmms.log_likelihoods": (partial(gmms.log_likelihoods, frames, 1), 2000 * 160),
            "DiagonalGmms.accumulate": (partial(gmms.accumulate, frames, posteriors, 1), 10 * 320),
            "Codebook.select": (partial(codebook.select, frames), 128 * 160),
            "LdaStats.accumulate": (
                partial(LdaStats.accumulate, frames, posteriors, False, 1),
                2 * 820,
            ),
            "MlltStats.accumulate": (
                partial(MlltStats.accumulate, gmms, frames, posteriors, 1),
                80 * 861,
            ),
            "Fmllr.fit": (partial(Fmllr().fit, gmms, frames, posteriors, 1), 80 * 861),
        }
        for name, (call, flops) in work.items():
            taken = min(seconds(call) for _ in range(2))
            rows.setdefault(name, []).append(
                f"{1000 * taken:.1f} | {1000 * count * flops / rate:.1f}"
            )
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    with one_blas_thread():
        run_parts(arguments(__doc__).parse_args(), commands, functions)
