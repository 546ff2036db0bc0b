"""senone train"""

from __future__ import annotations

from argparse import Namespace

from senone.cli.common import check_output_file, given, open_corpus, write_model
from senone.phonology import Lexicon
from senone.recipes.sgmm import SubspaceOptions
from senone.recipes.train import train


def run(args: Namespace) -> int:
    corpus, lexicon = open_corpus(args), Lexicon.load(args.lexicon, args.encoding)
    check_output_file(args, corpus)
    options = given(args, "until", "states", "gaussians", "context_width", "front_end")
    options |= given(args, "hlda", "vtln", "eigenvoices", "speaker_adaptation", "seed", "jobs")
    if subspace := given(args, "background", "substates", "speaker_dimensions", "start"):
        options["subspace_options"] = SubspaceOptions(**subspace)
    return write_model(
        lambda console: train(corpus, lexicon, progress=console, **options), corpus, args.output
    )
