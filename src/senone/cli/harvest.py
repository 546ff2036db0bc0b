"""senone harvest"""

from __future__ import annotations

from argparse import Namespace
from collections import Counter

from senone.cli.common import given, guessing, open_corpus, open_model
from senone.cli.console import Console
from senone.cli.outputs import account, check_folder
from senone.errors import require
from senone.formats.arpa import LanguageModel
from senone.formats.tables import write_table
from senone.recipes.harvest import harvest


def run(args: Namespace) -> int:
    corpus, console, review = open_corpus(args), Console(), args.output / "review.tsv"
    model = open_model(args, corpus)
    check_folder(args.output)
    require(
        not (args.output.is_dir() and any(args.output.iterdir())),
        f"{args.output} is not empty, and its files would join the harvest; choose a new folder",
    )
    language_model = args.lm and LanguageModel.load(args.lm, args.encoding)
    options = given(args, "min_confidence", "jobs", "scheduler") | guessing(args)
    verdicts = harvest(model, corpus, args.output, language_model, progress=console, **options)
    kept = {v.id: round(sum(end - start for start, end, _ in v.stretches), 2) for v in verdicts}
    write_table(
        review,
        ("id", "verdict", "agreement", "seconds kept", "caption", "heard"),
        (
            (v.id, v.verdict, v.agreement, kept[v.id], v.caption, v.heard)
            for v in sorted(verdicts, key=lambda verdict: -verdict.agreement)
        ),
    )
    counts = Counter(verdict.verdict for verdict in verdicts)
    sorted_into = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("pass", "correct", "discard"))
    console.note(
        f"Kept {sum(kept.values()) / 60:,.1f} minutes. To review: {sorted_into}; see {review}"
    )
    return account(corpus, console, args, in_folder=True)
