"""senone identify"""

from __future__ import annotations

import sys
from argparse import Namespace

from senone.cli.common import open_corpus
from senone.cli.console import Console
from senone.cli.outputs import account, check_output_file
from senone.compat.loading import load
from senone.formats.files import write_text
from senone.formats.tables import format_rows
from senone.recipes.failures import successes
from senone.recipes.identify import identify_corpus
from senone.search.identifier import Identifier


def run(args: Namespace) -> int:
    identifier, corpus, console = Identifier(load(args.model)), open_corpus(args), Console()
    if args.output:
        check_output_file(args, corpus)
    results = identify_corpus(identifier, corpus, args.jobs, console, args.scheduler)
    best = sorted((name, *next(iter(odds.items()))) for name, odds in successes(results, console))
    text = format_rows((name, code, f"{chance:.3f}") for name, code, chance in best)
    if args.output:
        write_text(args.output, text)
    else:
        sys.stdout.write(text)
    return account(corpus, console, args)
