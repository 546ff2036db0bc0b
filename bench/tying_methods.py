"""Every way of tying and every kind of emission on LibriSpeech; cross-validated sizes; ROVER."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

import senone
from comparison import QUICK, Comparison, arguments, run_parts, show_accuracy, show_row, wer
from senone.formats.hypotheses import read_hypotheses
from senone.search.scoring import WordErrors, word_errors
from workspace import timed

METHODS = [
    "",
    "--questions phonetic",
    "--questions random",
    "--questions FILE",
    "--distance weighted-entropy",
    "--context-width 2",
    "--tying senones",
    "--tying senones --back-off monophone",
    "--tying senones --distance weighted-entropy",
    "--tying senones --distance entropy",
    "--tying senones --distance kullback-leibler",
    "--tying senones --distance overlap",
    "--tying triphones",
    "--tying exhaustive",
    "--emissions semi-continuous",
    "--emissions discrete",
    "--until mono",
    "--until mono --emissions semi-continuous",
    "--until mono --emissions discrete",
    "--context-width 5",
]


def sphinx_questions(run: Comparison) -> Path:
    """SphinxTrain's questions, less the phones that this lexicon lacks."""
    known, path = senone.Lexicon.load(run.lexicon).symbols, run.folder / "questions.txt"
    rows = map(
        str.split, (run.args.data / "formats/sphinx/linguistic_questions").read_text().splitlines()
    )
    kept = ((name, [p for p in phones if p in known]) for name, *phones in filter(None, rows))
    path.write_text("".join(f"{name} {' '.join(phones)}\n" for name, phones in kept if phones))
    return path


def methods(args: Namespace) -> None:
    run = Comparison(args, "librispeech")
    questions = sphinx_questions(run)
    for options in METHODS:
        cost, model = run.train(
            "method", *(questions if word == "FILE" else word for word in options.split())
        )
        decoding, errors = run.decode(model, *QUICK)
        states = senone.load(model).emissions.states
        show_row(f"`{options}`", wer(errors), states, cost.wall, decoding.wall)


def sizes(args: Namespace) -> None:
    run = Comparison(args, "librispeech")
    for minutes, sweep in (
        (15, (200, 300, 450, 700, 1000)),
        (60, (500, 800, 1200, 1800)),
        (0, (1400, 2000, 2800, 4000)),
    ):
        subset, results = ["--subset", run.minutes(minutes)] if minutes else [], {}
        for size in sweep:
            model = run.train("sized", *subset, "--stop", "size", "--states", size)[1]
            results[size] = run.decode(model, *QUICK)[1]
        model = run.train("sized", *subset, "--stop", "cross-validation")[1]
        print({size: round(wer(errors), 2) for size, errors in results.items()})
        name = (
            f"{minutes or 'all'} minutes, cross-validated at {senone.load(model).emissions.states}"
        )
        show_accuracy(name, min(results.values(), key=wer), run.decode(model, *QUICK)[1])


def rover(args: Namespace) -> None:
    run = Comparison(args, "librispeech")
    single, paths = run.decode(run.train("sat")[1])[1], []
    for seed in range(5):
        model = run.train(f"random{seed}", "--randomize", 5, "--seed", seed)[1]
        paths.append(run.folder / f"random{seed}.ctm")
        print(f"seed {seed}: WER {wer(run.decode(model, name=paths[-1].name)[1]):.2f}", flush=True)
    cost, ours = (
        run.senone("rover", *paths, "-o", run.folder / "rover.ctm"),
        read_hypotheses(run.folder / "rover.ctm"),
    )
    show_accuracy(f"ROVER in {cost.wall:.2f} s", single, run.errors(ours))
    voting, inputs = senone.Voting(), [word for path in paths for word in ("-h", path, "ctm")]
    options = [
        "-m",
        "avgconf",
        "-a",
        voting.votes,
        "-c",
        voting.silence,
        "-s",
        "-o",
        run.folder / "nist.ctm",
    ]
    cost = timed(["sctk", "rover", *inputs, *options], run.folder / "nist.log")
    theirs = read_hypotheses(run.folder / "nist.ctm")
    apart = sum(
        (word_errors(theirs.get(name, ""), text) for name, text in ours.items()), WordErrors()
    )
    show_accuracy(f"NIST's rover in {cost.wall:.2f} s", single, run.errors(theirs))
    print(f"{apart.rate:.1f}% of the two results' words differ")


if __name__ == "__main__":
    run_parts(arguments(__doc__).parse_args(), methods, sizes, rover)
