"""senone demo: the other commands, run on the speech that comes with the package."""

from __future__ import annotations

import shlex
import time
from argparse import Namespace
from pathlib import Path

from senone.cli import main

DATA = Path(__file__).parents[1] / "demo_data"


def run(args: Namespace) -> int:
    model, heard, grids = (args.output / name for name in ("demo.senone", "test.hyp", "aligned"))
    jobs = ("--jobs", args.jobs) if args.jobs else ()
    commands = [
        ("train", DATA / "train", DATA / "lexicon.txt", "-o", model, *jobs),
        ("decode", model, DATA / "test", "--lm", DATA / "lm.arpa", "-o", heard, *jobs),
        ("score", DATA / "test", heard),
        ("align", model, DATA / "test", "-o", grids, *jobs),
        ("report", model, "-o", page := args.output / "report.html"),
    ]
    print("Speech: Asterisk's prompts, spoken by Allison Smith (CC BY-SA 3.0).")
    times = []
    for command in commands:
        words = [str(word) for word in command]
        print(f"\n$ senone {shlex.join(words)}", flush=True)
        started = time.perf_counter()
        if status := main(words):
            return status
        times.append(f"{words[0]} {time.perf_counter() - started:.1f} s")
    print(f"\nTimes: {', '.join(times)}.")
    print(f"Open the TextGrids in {grids} with Praat, and {page} in a browser.")
    return 0
