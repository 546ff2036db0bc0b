"""senone adapt"""

from __future__ import annotations

from argparse import Namespace

from senone.cli.common import given, open_corpus, open_model, write_model
from senone.cli.console import Console
from senone.cli.outputs import check_output_file
from senone.formats.arpa import LanguageModel
from senone.recipes.adapt import adapt


def run(args: Namespace) -> int:
    corpus = open_corpus(args)
    model, options = open_model(args, corpus), given(args, "method", "jobs", "scheduler")
    check_output_file(args, corpus)
    options["language_model"] = args.lm and LanguageModel.load(args.lm, args.encoding)

    def make(console: Console) -> None:
        adapt(model, corpus, progress=console, **options).save(args.output)

    return write_model(make, corpus, args)
