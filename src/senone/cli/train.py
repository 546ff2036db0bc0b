"""senone train"""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from senone.cli.common import (
    given,
    guessing,
    load_corpus,
    open_corpus,
    open_lexicon,
    subset_ids,
    write_model,
)
from senone.cli.outputs import check_output_file
from senone.corpus import Corpus
from senone.errors import require
from senone.formats.files import composed
from senone.phonology import Lexicon
from senone.recipes.sgmm import SubspaceOptions
from senone.recipes.state_tying import Tying
from senone.recipes.train import train


def run(args: Namespace) -> int:
    require(
        not args.corpus if args.languages else args.lexicon,
        "give a CORPUS and a LEXICON, or --language CODE CORPUS LEXICON for each language",
    )
    options = given(args, "until", "states", "gaussians", "context_width", "emissions", "sharing")
    options |= given(args, "front_end", "hlda", "vtln", "eigenvoices", "speaker_adaptation")
    options |= given(args, "seed", "output", "jobs", "scheduler") | guessing(args)
    tying = given(
        args, "distance", "questions", "stop", "min_gain", "min_count", "randomize", "back_off"
    )
    options["tying"] = Tying(args.tying, **tying, encoding=args.encoding)
    if subspace := given(args, "background", "substates", "speaker_dimensions", "start"):
        options["subspace_options"] = SubspaceOptions(**subspace)
    if args.languages:
        options["corpus"], options["lexicon"] = _languages(args)
        corpus = Corpus.joined(options["corpus"])
    else:
        corpus = options["corpus"] = open_corpus(args)
        options["lexicon"] = open_lexicon(args, args.lexicon, corpus)
    check_output_file(args, corpus)
    return write_model(lambda console: train(progress=console, **options), corpus, args)


def _languages(args: Namespace) -> tuple[dict[str, Corpus], dict[str, Lexicon]]:
    """In a subset, an id may have its language's code and a slash before it."""
    require(not args.pronunciations, "with several languages, add the words to their lexicons")
    corpora, lexicons = {}, {}
    unmatched = set(map(composed, subset_ids(args))) if args.subset else set()
    wanted = set(unmatched)
    for code, folder, lexicon in args.languages:
        require(code not in corpora, f"the language {code} is given twice")
        corpus = load_corpus(args, Path(folder))
        if args.subset:
            names = {
                composed(p + name): name
                for u in corpus
                for name in (u.id, u.input)
                for p in ("", f"{code}/")
            }
            require(wanted & names.keys(), f"{args.subset} lists no utterance of {code}")
            corpus, unmatched = (
                corpus.subset(names[name] for name in wanted & names.keys()),
                unmatched - names.keys(),
            )
        corpora[code], lexicons[code] = corpus, open_lexicon(args, Path(lexicon), corpus)
    require(
        not unmatched,
        f"{len(unmatched)} ids are in no corpus, such as {min(unmatched, default='')!r}",
    )
    return corpora, lexicons
