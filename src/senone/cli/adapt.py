"""senone adapt"""

from __future__ import annotations

from argparse import Namespace

from senone.cli.common import check_output_file, given, open_corpus, open_model, write_model
from senone.formats.arpa import LanguageModel
from senone.recipes.adapt import adapt


def run(args: Namespace) -> int:
    model, corpus = open_model(args), open_corpus(args)
    check_output_file(args, corpus)
    language_model = args.lm and LanguageModel.load(args.lm, args.encoding)
    options = given(args, "method", "jobs")
    return write_model(
        lambda console: adapt(
            model, corpus, language_model=language_model, progress=console, **options
        ),
        corpus,
        args.output,
    )
