"""senone train"""

from __future__ import annotations

from argparse import Namespace

from senone.cli.common import account, beside, check_output_file, given, open_corpus
from senone.cli.console import Console
from senone.errors import InputError
from senone.phonology import Lexicon
from senone.recipes.train import train


def run(args: Namespace) -> int:
    corpus, lexicon = open_corpus(args), Lexicon.load(args.lexicon, args.encoding)
    check_output_file(args, corpus)
    console, ids = Console(), [utterance.id for utterance in corpus]
    options = given(
        args, "until", "states", "gaussians", "context_width", "front_end", "seed", "jobs"
    )
    try:
        model = train(corpus, lexicon, progress=console, **options)
    except InputError as error:
        if console.failures or console.unknown:
            console.failures = dict.fromkeys(ids, str(error)) | console.failures
            account(ids, console, beside(args.output))
        raise
    model.save(args.output)
    console.note(f"Wrote {args.output}")
    return account(ids, console, beside(args.output))
