"""senone check"""

from __future__ import annotations

from argparse import Namespace

from senone.cli.common import is_graphemes, open_corpus, open_lexicon
from senone.cli.console import printable
from senone.compat.loading import load
from senone.recipes.check import check


def run(args: Namespace) -> int:
    """Returns 1 if there is an error. Warnings alone leave 0."""
    corpus = open_corpus(args)
    problems = check(
        corpus,
        open_lexicon(args, args.lexicon, corpus) if is_graphemes(args.lexicon) else args.lexicon,
        encoding=args.encoding,
        alphabet=args.phone_set,
        model=args.model and load(args.model),
        jobs=args.jobs,
    )
    for problem in problems:
        print(printable(str(problem)))
    errors, speakers = sum(p.severity == "error" for p in problems), {u.speaker for u in corpus}
    print(
        f"{len(corpus):,} utterances by {len(speakers):,} speakers: "
        f"{errors:,} errors, {len(problems) - errors:,} warnings"
    )
    return int(bool(errors))
